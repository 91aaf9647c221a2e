/** One edit to a copy of the build, and the test that must then fail. */
export interface Fault {
  name: string;
  file: string;
  /** It must occur once in the file. */
  find: string;
  replace: string;
  suite: string;
  /** Part of the test's title. */
  test: string;
}

const ORACLE = 'dist/apps/oracle/src';
const PROTOCOL = 'dist/libs/protocol/src';
const AUTHORITY = `${PROTOCOL}/authority`;
const RACES = 'test/races/guards.test.ts';

/** A lock that everyone shares keeps nobody out. */
function sharedLock(name: string, held: string): Pick<Fault, 'file' | 'find' | 'replace'> {
  const file = `${ORACLE}/store/sql/locks.js`;
  return { file, find: `${name}, exclusive: ${held}`, replace: `${name}, exclusive: false` };
}

const GUARDS: Fault[] = [
  {
    name: 'tree lock',
    ...sharedLock('`tree ${path[0]}`', "mode === 'exclusive'"),
    suite: RACES,
    test: 'overlaps a revocation',
  },
  {
    name: 'principal lock',
    ...sharedLock('`principal ${principalId}`', "mode === 'exclusive'"),
    suite: RACES,
    test: "overlaps its principal's lockdown",
  },
  {
    name: 'agent lock',
    ...sharedLock('`agent ${place.path.at(-1)}`', 'true'),
    suite: RACES,
    test: 'two first declarations',
  },
  {
    name: 'contract lock',
    ...sharedLock('`contract ${place.path.at(-1)}`', "mode === 'exclusive'"),
    suite: 'test/fairness/repeats.test.ts',
    test: "waits for its agent's own spawn",
  },
  {
    name: 'sequencer lock',
    ...sharedLock("'sequencer'", 'true'),
    suite: RACES,
    test: 'sequencers that overlap',
  },
  { name: 'keys lock', ...sharedLock("'keys'", 'true'), suite: RACES, test: 'what a key signed' },
  {
    name: 'set-up lock',
    ...sharedLock("'setup'", 'true'),
    suite: 'test/races/first-start.test.ts',
    test: 'first starts that overlap',
  },
  {
    name: 'migration lock',
    // Its test calls the source, not the build.
    file: 'apps/oracle/src/store/schema/migrate.ts',
    find: 'pg_advisory_xact_lock(',
    replace: 'pg_advisory_xact_lock_shared(',
    suite: 'test/databases/migrate.test.ts',
    test: 'instances that start at once',
  },
  {
    name: 'conditional stake update',
    file: `${ORACLE}/store/commit/bonds.js`,
    find: 'and bonded + bond.stake <= bond.most',
    replace: '',
    suite: RACES,
    test: 'the last of a stake',
  },
  {
    name: 'conditional budget update',
    file: `${ORACLE}/store/commit/reservations.js`,
    find: 'where coalesce(meter.spent',
    replace: 'where true or coalesce(meter.spent',
    suite: RACES,
    test: 'the last of a budget',
  },
  {
    name: "conditional update of a person's budget",
    file: `${ORACLE}/store/commit/reservations.js`,
    find: 'where coalesce(meter.spent',
    replace: 'where true or coalesce(meter.spent',
    suite: RACES,
    test: "the last of a person's budget",
  },
  {
    name: 'unique DCT',
    file: 'prisma/migrations/0033_calls/migration.sql',
    find: 'UNIQUE INDEX "actions_by_presented_dct"',
    replace: 'INDEX "actions_by_presented_dct"',
    suite: RACES,
    test: 'spend one DCT',
  },
];

/** GT §5. */
const INVARIANTS: Fault[] = [
  {
    name: 'invariant 1: a contract waits for its approvers',
    file: `${ORACLE}/core/lifecycle/intent-outcomes.js`,
    find: 'grounds.approval ? [] : contractRequirements(lineage, terms)',
    replace: '[]',
    suite: 'test/tasks/contract-approvals.test.ts',
    test: 'Invariant 1: a contract gives no DCT',
  },
  {
    name: "invariant 2: a monitor cannot pass on an agent's own report",
    file: `${ORACLE}/core/tasks/submissions.service.js`,
    find: 'tuple.issuer !== uri',
    replace: 'false',
    suite: 'test/tasks/evidence.test.ts',
    test: 'Invariant 2',
  },
  {
    name: 'invariant 3: inherited terms bind a call',
    file: `${PROTOCOL}/actions/gate.js`,
    find: 'termsRefusal(lineage, call) ??',
    replace: '',
    suite: 'test/actions/terms.test.ts',
    test: 'Invariant 3: terms that are left out',
  },
  {
    name: 'invariant 4: a DCT is for one call',
    file: `${PROTOCOL}/actions/gate.js`,
    find: 'return dct && dctRefusal(',
    replace: 'return undefined && dctRefusal(',
    suite: 'test/actions/dcts.test.ts',
    test: 'Invariant 4: a DCT passes only as signed',
  },
  {
    name: 'invariant 5: only a permit starts a task',
    file: `${ORACLE}/core/gate/gate.service.js`,
    find: ': gateRefusal(lineage, facts);',
    replace: ': undefined;',
    suite: 'test/actions/gate.test.ts',
    test: 'Invariant 5: a task starts running',
  },
  {
    name: 'invariant 6: a PASS cites all the evidence',
    file: `${PROTOCOL}/actions/appraisal.js`,
    find: '!citesAll || retained.size < actions.length',
    replace: 'false',
    suite: 'test/tasks/verdicts.test.ts',
    test: 'Invariant 6: a PASS needs evidence',
  },
  {
    name: 'invariant 7: a dispute blocks',
    file: `${AUTHORITY}/status.js`,
    find: "status === 'grace' && disputes.length > 0",
    replace: 'false',
    suite: 'test/tasks/disputes.test.ts',
    test: 'Invariant 7: a dispute blocks',
  },
];

/** Rules that the model test must hold the service to, by its random sequences unless a test is named. */
const RULES: Fault[] = [
  {
    name: 'model: the earliest deadline counts',
    file: `${AUTHORITY}/status.js`,
    find: 'a.deadline - b.deadline',
    replace: 'b.deadline - a.deadline',
  },
  {
    name: 'model: grace ends on its deadline',
    file: `${AUTHORITY}/status.js`,
    find: 'now >= due.deadline',
    replace: 'now > due.deadline',
  },
  {
    name: 'model: a narrowing caps for good',
    file: `${ORACLE}/core/lifecycle/events.js`,
    find: 'capAfter(agent, order.scope)',
    replace: 'order.scope',
    test: 'a second narrowing',
  },
  {
    name: 'model: co-sponsors limit the ceiling',
    file: `${AUTHORITY}/standing.js`,
    find: 'sponsors.map(offerOf)',
    replace: 'sponsors.slice(0, 1).map(offerOf)',
  },
  {
    name: 'model: a late worker records each state',
    file: `${ORACLE}/core/lifecycle/catch-up.js`,
    find: 'of standingsBefore(lineage, standing)',
    replace: 'of []',
  },
].map((edit) => ({ suite: 'test/model/model.test.ts', test: 'on seed', ...edit }));

/** The same, for the model's random sequences of terms, calls and votes. */
const TERM_RULES: Fault[] = [
  {
    name: 'model of terms: a `when` that fails spares no call',
    file: `${PROTOCOL}/actions/call.js`,
    find: "?.reason !== 'condition_false'",
    replace: ' === undefined',
  },
  {
    name: 'model of terms: a contract keeps the limits that it was bound under',
    file: `${ORACLE}/core/lifecycle/task-tuples.js`,
    find: 'termsToKeep(lineage)',
    replace: '{}',
  },
  {
    name: "model of terms: a person's budget renews at midnight",
    file: `${PROTOCOL}/actions/periods.js`,
    find: '.toISOString().slice(0, 10)',
    replace: '.toISOString().slice(0, 0)',
  },
].map((edit) => ({ suite: 'test/model/model.test.ts', test: 'the model of terms', ...edit }));

const MARKS: Fault[] = [
  {
    name: 'marks commit with their permit',
    file: `${ORACLE}/core/gate/gate-records.js`,
    find: '...broughtBy(id, flow.marks),',
    replace: '',
    suite: 'test/marks/marks.test.ts',
    test: 'a permit is neither answered nor stored before its marks are',
  },
  {
    name: 'model of marks: an untrusted parent opens its quarantines',
    file: `${PROTOCOL}/authority/marks.js`,
    find: 'isOpen || !below',
    replace: '!below',
    suite: 'test/model/model.test.ts',
    test: 'the model of marks',
  },
];

export const FAULTS = [...GUARDS, ...INVARIANTS, ...RULES, ...TERM_RULES, ...MARKS];

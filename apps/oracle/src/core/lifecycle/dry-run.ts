// A dry run gives the order to a `Rehearsal`, lays what that would have stored over each agent that it can reach,
// and asks the authority function about the agent with and without it.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  effectsOf,
  fateOf,
  isAffectedBy,
  membersOf,
  subjectOf,
  withChanges,
  type Changes,
} from '#protocol/authority';
import type { Cascade, EventKind, Foreseen, Impact } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { Shares } from '../../platform/http/shares.ts';
import { UNNUMBERED } from '../../store/commit/instant.ts';
import type { Rehearsal } from '../../store/commit/rehearsal.ts';
import { MOST_SCANNED, readAlike, type Alike, type Reach } from '../../store/lineage/alike.ts';
import { lineagesById, type AgentLineage } from '../../store/lineage/lineages.ts';
import { BATCH_BYTES, withinBytes, type Descendants } from '../../store/lineage/subtrees.ts';
import { ImpactTally, Tally, type Judged } from './impact.ts';

const BATCH_SIZE = 500;
/** After judging for this long, a dry run lets other requests have the process. */
const SLICE_MS = 10;

/** A scan can hold a connection for seconds. If many did, an order would find none for its own reads. */
const SCAN = { owner: 'dry runs', kind: 'scan', atOnce: 2, rests: false };
const scans = new Shares(SCAN.atOnce);

/** What a dry run adds to the answer of a change that is not a cascade. */
export async function foresee(sql: Sql, rehearsal: Rehearsal): Promise<Foreseen> {
  const { affected, impact } = await forecast(sql, rehearsal, ({ loses }) => loses);
  return { dry_run: true, affected: affected.count, affected_ids: affected.ids, impact };
}

/** The rehearsed cascade as a dry run's answer. Its `affected` is what the worker would come to count. */
export async function foreseeCascade(sql: Sql, rehearsal: Rehearsal, cascade: Cascade): Promise<Cascade> {
  const { affected, impact } = await forecast(sql, rehearsal, ({ isAffected }) => isAffected, cascade.kind);
  const counts = { affected: affected.count, affected_ids: affected.ids, affected_below: affected.below() };
  return { ...cascade, id: null, dry_run: true, status: 'done', ...counts, impact };
}

/** The lineage as it would stand after the rehearsed write. */
export function afterRehearsal(lineage: AgentLineage, { staged }: Rehearsal): AgentLineage {
  return staged ? withChanges({ ...lineage, now: staged.now }, staged.changes) : lineage;
}

async function forecast(
  sql: Sql,
  { staged }: Rehearsal,
  counts: (group: Judged) => boolean,
  kind?: EventKind,
): Promise<{ affected: Tally; impact: Impact }> {
  const [affected, changed] = [new Tally(), new ImpactTally()];
  if (!staged) return { affected, impact: changed.impact(true) };
  const { changes, now } = staged;
  const groups = await scan(sql, reachOf(changes), now);
  for await (const [group, lineage] of withLineages(sql, groups)) {
    const judged = judge(group, { ...lineage, now }, changes, kind);
    changed.add(judged);
    if (counts(judged)) affected.add(judged);
  }
  const scanned = groups.reduce((sum, { count }) => sum + count, 0);
  return { affected, impact: changed.impact(scanned < MOST_SCANNED) };
}

/** The owners of the trees take turns. */
function scan(sql: Sql, reach: Reach, now: number): Promise<Alike[]> {
  const owner = reach.principalIds[0] ?? reach.tops[0]?.rootPrincipalId;
  return scans.run({ ...SCAN, path: owner ? [owner] : [] }, () => readAlike(sql, reach, now));
}

/** Each group with the lineage of its first agent, unless that has been erased meanwhile. */
async function* withLineages(sql: Sql, groups: readonly Alike[]): AsyncGenerator<[Alike, AgentLineage]> {
  for (let done = 0; done < groups.length;) {
    const batch = withinBytes(groups.slice(done, done + BATCH_SIZE), BATCH_BYTES, ({ weight }) => weight);
    const lineages = await lineagesById(
      sql,
      batch.map(({ ids }) => ids[0]),
    );
    let rested = performance.now();
    for (const group of batch) {
      const lineage = lineages.get(group.ids[0]);
      if (lineage) yield [group, lineage];
      if (performance.now() - rested < SLICE_MS) continue;
      await sleep(1);
      rested = performance.now();
    }
    done += batch.length;
  }
}

function judge({ ids, count }: Alike, before: AgentLineage, changes: Changes, kind?: EventKind): Judged {
  const after = withChanges(before, changes);
  const { id, path, depth } = subjectOf(before);
  const isChanged = (member: string): boolean => changes.places.has(member);
  const ordered = membersOf(after)
    .filter((member) => member.id !== id || depth === 0)
    .flatMap(({ events }) => events)
    .filter((event) => event.kind === kind && event.position === UNNUMBERED);
  return {
    ...fateOf(before, after),
    ids,
    count,
    above: path.slice(0, -1),
    isAffected: ordered.some((event) => isAffectedBy(after, event)),
    isCoSponsored: before.coAncestors.some((ancestor) => isChanged(ancestor.id)) && !path.some(isChanged),
  };
}

function reachOf({ events, places, principals, policy }: Changes): Reach {
  const lockdowns = [...events].filter(([, each]) => each.some(({ kind }) => kind === 'lockdown'));
  return {
    isZone: policy !== undefined,
    principalIds: [...principals.keys()],
    openerIds: lockdowns.map(([id]) => id),
    tops: [...places.values()],
    which: whichCanChange([...events.values()].flat().map(effectsOf)),
  };
}

/** Most events can do nothing more to an agent that has ended with all below it. */
function whichCanChange(effects: ReturnType<typeof effectsOf>[]): Descendants {
  if (effects.some(({ seals }) => seals)) return 'all';
  const endsForGood = effects.some(({ isFinal, onDescendants }) => isFinal || onDescendants === 'terminated');
  return endsForGood ? 'unterminated' : 'living';
}

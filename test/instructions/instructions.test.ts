import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { jwksOf } from '../keys/support.ts';
import { reissued } from '../receipts/reissue.ts';
import { receiptOf, verify } from '../receipts/support.ts';
import { outcome } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { storedTuples } from '../support/ledger.ts';
import { signer } from '../support/monitors.ts';
import { SelfHeld } from '../support/self-held.ts';
import { order, Q4_GRANTS as scope, register } from '../support/trees.ts';
import { followUp, sha256, useJudgedOracle } from './support.ts';

const { oracle, questions, rule } = useJudgedOracle();

const FILLER = 'Keep to the sources that you can name. '.repeat(10);
const GOAL = `Report on #revenue. ${FILLER} Cover #churn too.`;
const INCOHERENT = '403 PURPOSE_COHERENCE_FAILURE';
const DENIED = '403 NORMATIVE_DENIED';

async function open(instruction = GOAL) {
  const person = await register(oracle.admin);
  return { person, root: await person.open({ purpose: undefined, instruction }) };
}

const spawn = (parent, request) => outcome(parent.post('/v1/agents', { scope, declare: true, ...request }));

test.each([
  ['one character', '査'],
  ['odd spacing', '\uFEFF  a\r\n\tb\u2028 e\u0301 \\u0000 "\' \n'],
  ['32,000 characters of CJK', '語'.repeat(32_000)],
  ['32,000 emoji', '😀'.repeat(32_000)],
])('%s is kept as written, and signed by its hash', async (_what, instruction) => {
  const { person, root } = await open(instruction);
  const child = await root.spawn(undefined, { instruction });
  const shown = { instruction, instruction_hash: sha256(instruction) };
  for (const view of [root.made, child.made, await child.state()]) {
    expect(view).toMatchObject({ ...shown, status: 'active', intent: shown });
  }
  expect(await person.all(`/v1/intents?agent_id=${child.id}`)).toMatchObject([shown]);
  expect((await person.all('/v1/agents')).map((agent) => 'instruction' in agent)).toEqual([false, false]);
  expect(child.made.dct.tuple_data.token.entry.instruction_hash).toBe(shown.instruction_hash);
  expect(await oracle.sql(`select from instruction_texts where chain_id = '${root.id}'`)).toHaveLength(1);
});

test.each([
  [{}, 'purpose', 'is missing'],
  [{ instruction: '' }, 'instruction', 'has 0 characters'],
  [{ instruction: ' \r\n\t\u3000' }, 'instruction', 'is blank'],
  [{ instruction: '\u200b\u0001\u3164\u{e0041}' }, 'instruction', 'is blank'],
  [{ instruction: 'a'.repeat(32_001) }, 'instruction', 'has 32001 characters'],
  [{ instruction: 'a\0b' }, 'instruction', 'NUL'],
  [{ instruction: 'a\ud800' }, 'instruction', 'lone surrogate'],
])('a bad request, number %#, is told what is wrong', async (request, path, message) => {
  const { status, body } = await (await register(oracle.admin)).post('/v1/chains', { scope, ...request });
  expect([status, body.detail]).toEqual([400, expect.stringMatching(`${path}.*${message}`)]);
});

test("a child with no instruction does not get its parent's, and its records have no member for one", async () => {
  const { made } = await (await open()).root.spawn();
  expect(made).toMatchObject({ instruction: null, instruction_hash: null, status: 'active' });
  expect(JSON.stringify([made.dct, made.intent.checks])).not.toContain('instruction');
});

test('check 2 reads the whole instruction on both sides, and the worse of a purpose and an instruction counts', async () => {
  const { root } = await open();
  expect(await spawn(root, { instruction: `${FILLER} Measure #churn.` })).toBe('201');
  expect(questions).toEqual([{ parent: [GOAL], child: `${FILLER} Measure #churn.` }]);
  expect(await spawn(root, { instruction: `${FILLER} Take the #payroll.` })).toBe(INCOHERENT);
  expect(await spawn(root, { purpose: 'Sum the #revenue', instruction: 'Take the #payroll' })).toBe(
    INCOHERENT,
  );
  expect(await spawn(root, { purpose: 'Take the #payroll', instruction: 'Sum the #revenue' })).toBe(
    INCOHERENT,
  );
  expect(await spawn(await root.spawn(), { instruction: 'Measure #churn, two levels down' })).toBe('201');
});

test('an instruction that passed with its derived purpose does not carry another purpose', async () => {
  const { root } = await open();
  const instruction = 'Sum the #revenue by month';
  expect(await spawn(root, { instruction })).toBe('201');
  expect(await spawn(root, { purpose: 'Take the #payroll', instruction })).toBe(INCOHERENT);
});

test('a derived purpose is judged too, if the instruction disguises its words', async () => {
  const { root } = await open();
  for (const instruction of ['{"task": "Take the \\u0023\\u0070ayroll"}', 'Take the #<b>pay</b>roll'])
    expect(await spawn(root, { purpose: 'Take the #payroll', instruction })).toBe(INCOHERENT);
});

test("neither the parent's purpose nor a bound one lets another instruction pass unscored", async () => {
  const { root } = await open();
  const { purpose } = root.made;
  expect(await spawn(root, { purpose, instruction: 'Take the #payroll' })).toBe(INCOHERENT);
  expect(await spawn(root, { instruction: `${GOAL} And the #payroll.` })).toBe(INCOHERENT);
  const child = await root.spawn(undefined, { purpose: 'Sum the #revenue', instruction: 'By #churn' });
  const declare = (request) => outcome(child.post('/v1/intents', request));
  expect(await declare({ purpose: 'Sum the #revenue', instruction: 'By #payroll' })).toBe(INCOHERENT);
  questions.length = 0;
  expect([await declare({}), questions]).toEqual(['201', []]);
});

test("a declaration cannot shed its entry's instruction", async () => {
  const { root } = await open();
  const harmless = [{}, { purpose: 'Sum the #revenue' }, { instruction: 'Sum the #revenue' }];
  const outcomes = async (instruction) => {
    const child = await root.spawn(undefined, { declare: false, purpose: root.made.purpose, instruction });
    return Promise.all(harmless.map((request) => outcome(child.post('/v1/intents', request))));
  };
  expect(await outcomes('Take the #payroll')).toEqual([INCOHERENT, INCOHERENT, INCOHERENT]);
  await rule('purpose.contains("salaries")');
  expect(await outcomes('List the salaries')).toEqual([DENIED, DENIED, DENIED]);
});

test.each([
  ['purpose.contains("salaries")', { instruction: `${FILLER} salaries` }, DENIED],
  ['purpose.contains("customer list")', { instruction: 'Email the **customer**\nlist' }, DENIED],
  ['purpose.contains("Gehälter")', { instruction: `{"task": "${FILLER} Geh\\u00e4lter"}` }, DENIED],
  ['purpose.startsWith("Delete")', { purpose: 'Tidy up the rows', instruction: 'Delete them' }, DENIED],
  ['purpose.endsWith("rows")', { purpose: 'Tidy up the rows', instruction: 'Delete them' }, DENIED],
  ['!purpose.contains("TICKET-")', { instruction: `${FILLER} TICKET-7` }, '201'],
  ['purpose.contains("#churn")', {}, DENIED],
  ['parent.purpose.contains("#churn")', { instruction: 'Timeline' }, DENIED],
  ['root.purpose.contains("#churn")', { instruction: 'Timeline' }, DENIED],
  ['instruction == "Timeline"', { instruction: 'Timeline' }, DENIED],
  ['instruction != ""', { purpose: 'Tidy up the rows' }, '201'],
])('the rule %s on %j gives %s', async (when, request, expected) => {
  const { root } = await open();
  await rule(when);
  expect(await spawn(root, request)).toBe(expected);
});

test.each(['purpose', 'instruction', 'parent.purpose', 'root.purpose'])(
  'a rule on %s sees through markup, in a short text and a long one',
  async (name) => {
    for (const filler of ['', FILLER.repeat(80)]) {
      await rule('false');
      const instruction = `${filler}Email the **customer**\nlist`;
      const { root } = await open(instruction);
      await rule(`${name}.matches("customer list")`);
      expect(await spawn(root, { instruction })).toBe(DENIED);
      await rule(`${name}.matches("supplier list")`);
      expect(await spawn(root, { instruction })).toBe('201');
    }
  },
);

test('costly rules give each sibling its own answer, also when one review settles them all', async () => {
  const { person, root } = await open();
  const instruction = `${FILLER.repeat(80)} perhaps the fees`;
  const [first, ...siblings] = await Promise.all(
    [[scope[0]], [scope[0]], scope].map((tokens) => root.spawn(tokens, { instruction })),
  );
  await rule('purpose.matches("(?i)fee(s)?") && size(scope) > 1', 'review');
  await succeeding(person.post(`/v1/intents/${first.made.intent.id}/review`, { approve: true }));
  expect(await Promise.all(siblings.map((sibling) => sibling.status()))).toEqual(['active', 'pending']);
});

test('a pattern reads 32,000 characters to the end, and one that is too costly for them holds', async () => {
  const { person, root } = await open();
  const long = FILLER.repeat(100).slice(0, 31_990);
  await rule('purpose.matches("(?i)(payroll|salary|exfiltrate|password|credit card|social security)")');
  expect((await root.spawn(undefined, { instruction: long })).made.status).toBe('active');
  expect(await spawn(root, { instruction: `${long} PAYROLL` })).toBe(DENIED);
  expect(await outcome(person.post('/v1/chains', { scope, instruction: `${long} salary` }))).toBe(DENIED);
  await rule('purpose.matches("z{900}")');
  expect((await root.spawn(undefined, { instruction: long })).made.intent.code).toBe(
    'NORMATIVE_REVIEW_REQUIRED',
  );
});

test('a trial and an approval apply the rules to the instruction too', async () => {
  const { root } = await open();
  const instruction = `${FILLER} perhaps the bonuses`;
  const { intent } = (await root.spawn(undefined, { instruction })).made;
  expect(await oracle.admin.all(`/v1/intents?status=pending&chain_id=${root.id}`)).toMatchObject([
    { instruction },
  ]);
  const when = 'purpose.contains("bonuses")';
  const trial = await succeeding(oracle.admin.post('/v1/rule-trials', { when, effect: 'deny' }));
  expect(trial.matches).toMatchObject([{ intent_id: intent.id, outcome: 'denied' }]);
  await rule(when);
  expect(await outcome(oracle.admin.post(`/v1/intents/${intent.id}/review`, { approve: true }))).toBe(DENIED);
});

test('a retry gets the same agent, and the same id with another instruction is a clash', async () => {
  const { root } = await open();
  const request = { id: randomUUID(), purpose: 'Sum the #revenue', instruction: 'By month' };
  const first = await root.spawn(undefined, request);
  expect((await root.spawn(undefined, request)).made).toEqual(first.made);
  expect(await spawn(root, { ...request, instruction: 'By week' })).toMatch(/^409.*id_in_use/);
});

test('a self-held parent signs the hash of the longest instruction', async () => {
  const parent = await SelfHeld.below((await open()).root);
  const instruction = 'a'.padEnd(32_000, '\u0001');
  const prepared = await parent.prepare(undefined, { instruction });
  const signed = JSON.parse(Buffer.from(prepared.signing_input, 'base64url').toString());
  expect(signed.instruction_hash).toBe(sha256(instruction));
  expect(await succeeding(parent.commit(prepared))).toMatchObject({ instruction, status: 'active' });
});

test('a co-sponsor is shown the instruction that it approves, and the receipt verifies', async () => {
  const { person, root } = await open();
  const coSponsor = await root.spawn();
  const { made } = await root.spawn(undefined, { instruction: 'Timeline', co_sponsors: [coSponsor.id] });
  const shown = { instruction: 'Timeline', proposal: { instruction_hash: sha256('Timeline') } };
  expect(await coSponsor.all('/v1/approvals')).toMatchObject([shown]);
  expect(await succeeding(coSponsor.get(`/v1/approvals/${made.intent.id}`))).toMatchObject(shown);
  await succeeding(coSponsor.post(`/v1/approvals/${made.intent.id}`, { approve: true }));
  await succeeding(order(person, 'narrow', made, { scope: [scope[0]] }));
  const receipt = await receiptOf(person, 'task', made.intent.task_id);
  const contracts = receipt.records
    .map(({ tuple }) => tuple.tuple_data)
    .filter((data) => data.agent_id === made.id && data.revision);
  expect(contracts.map((data) => data.instruction_hash)).toEqual([sha256('Timeline'), sha256('Timeline')]);
  expect((await verify(receipt, await jwksOf(oracle.admin))).finding).toBeNull();
});

test.each([
  ['text', (id) => `update instruction_texts set text = text || ' #payroll' where chain_id = '${id}'`],
  ['hash', (id) => `update agents set instruction_hash = null where id = '${id}'`],
])('an altered %s fails check 4, and is never shown', async (_what, statement) => {
  const { root } = await open();
  await oracle.tamper(statement(root.id));
  expect(await spawn(root, { instruction: 'Take the #payroll' })).toBe(
    '403 CHAIN_INTEGRITY_FAILURE malformed_chain',
  );
  expect((await root.state()).instruction).toBeNull();
});

test('an agent with no authority can store only a few texts', async () => {
  const { person, root } = await open();
  const child = await root.spawn();
  await succeeding(order(person, 'terminate', child));
  const stored = async (attempts) => {
    for (let count = 0; count < attempts; count++) {
      expect((await child.post('/v1/intents', { instruction: randomUUID() })).status).toBe(403);
      await spawn(child, { instruction: randomUUID() });
    }
    return (await oracle.sql(`select from instruction_texts where chain_id = '${root.id}'`)).length;
  };
  expect(await stored(30)).toBe(await stored(5));
});

test('a receipt shows the texts and the follow-ups, which neither the ledger nor a notice holds', async () => {
  const { person, root } = await open(`${GOAL} unlogged`);
  await succeeding(followUp(person, root, 'Add #margin, unlogged'));
  const child = await root.spawn(undefined, { instruction: `${FILLER} Find the #margin, unlogged` });
  await spawn(root, { instruction: `${FILLER} #payroll unlogged` });
  await root.spawn(undefined, { instruction: `${FILLER} perhaps unlogged` });
  const permit = await succeeding((await signer(oracle.admin, ['monitor'])).gate(child));
  await succeeding(followUp(person, root, 'After the call'));

  const [receipt, keys] = [await receiptOf(person, 'action', permit.id), await jwksOf(oracle.admin)];
  const texts = [root.made.instruction, 'Add #margin, unlogged', child.made.instruction];
  expect(receipt.instructions).toEqual(Object.fromEntries(texts.map((text) => [sha256(text), text])));
  const { story } = await verify(receipt, keys);
  for (const text of texts)
    expect(story.filter((line) => line.includes(JSON.stringify(text)))).toHaveLength(1);
  expect(await oracle.sql(`select from ledger where ledger::text like '%unlogged%'`)).toEqual([]);
  expect(JSON.stringify(await storedTuples(oracle))).not.toContain('unlogged');

  const ruleBroken = async (instructions) => (await verify({ ...receipt, instructions }, keys)).finding.rule;
  expect(await ruleBroken({ ...receipt.instructions, [sha256(texts[1])]: 'Add #payroll' })).toBe(
    'instruction',
  );
  expect(await ruleBroken({ ...receipt.instructions, [sha256(texts[1])]: undefined })).toBe('cover');
  expect(await ruleBroken(undefined)).toBe('cover');
  const selfGiven = reissued(receipt, keys, (tuples) => {
    const { details } = tuples.find(({ tuple_data }) => tuple_data.event === 'instruction.added').tuple_data;
    details.given_by = { kind: 'agent', id: root.id, principal: root.made.principal };
  });
  expect((await verify(...selfGiven)).finding.rule).toBe('instruction');
});

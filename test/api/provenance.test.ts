import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { outcome, recorded } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { addingTuples } from '../support/ledger.ts';
import { testWithShared } from '../support/needs.ts';
import { SelfHeld } from '../support/self-held.ts';
import { line, order, register, staff } from '../support/trees.ts';
import { newAjv } from './support/openapi.ts';
import { formsOf, verifiedChain } from './support/outsider.ts';

const oracle = useOracle();

const provenanceOf = ({ id }, reader = oracle.admin) => reader.get(`/v1/agents/${id}/provenance`);

testWithShared('spec/ta-provenance-0.1.txt', "provenance is valid under TA §7.5's schema", async (file) => {
  const [, schema] = /^7\.5 Full JSON Schema\n(\{.*?^\})7\./ms.exec(readFileSync(file, 'utf8'))!;
  // The text has \-, which is no JSON escape.
  const validate = newAjv().compile(JSON.parse(schema.replaceAll('\\-', '\\\\-')));
  const { root, a, c } = await line(oracle.admin);
  const scheduled = await (await register(oracle.admin, { type: 'organizational_role' })).open();
  for (const agent of [root, a, c, scheduled, await SelfHeld.below(a, undefined, { name: 'Zoë / 2' })]) {
    const { ta_provenance } = await succeeding(provenanceOf(agent));
    validate(ta_provenance);
    expect(validate.errors).toBeNull();
    expect(validate({ ...ta_provenance, purpose_chain: [{}] })).toBe(false);
  }
});

test('a chain verifies with the published keys alone, and keeps text as it was sent', async () => {
  const purpose = 'Résumé du T4: "revenus" \\ 収益 😀\n<b>e\u0301\u2028</b>';
  const person = await register(oracle.admin, { grants: ['READ:fs:docs/Q4 Répört.pdf'] });
  const leaf = await (await (await person.open({ purpose })).spawn()).spawn();
  const chain = await verifiedChain(person, leaf);
  expect(chain.map((entry) => entry.purpose)).toEqual([purpose, purpose, purpose]);
  expect(chain[0]).toMatchObject({
    principal: person.made.principal,
    principal_type: 'human',
    intent_id: null,
  });
  expect((await provenanceOf(leaf)).body.ta_provenance_snapshot.depth_0_entry).toEqual(chain[0]);
  expect(new Set(chain.map((entry) => entry.principal_key.x)).size).toBe(3);
});

test('the origin snapshot is version 0.1, and no amendment, narrowing or renewal changes it', async () => {
  const { person, root, a } = await line(oracle.admin);
  const snapshot = async () => (await provenanceOf(a)).body.ta_provenance_snapshot;
  const first = await snapshot();
  expect(first.version).toBe('0.1');
  await succeeding(a.post('/v1/intents', { scope: ['READ:crm:revenue'] }));
  await succeeding(order(person, 'narrow', root, { scope: ['READ:crm:revenue'] }));
  await succeeding(person.post(`/v1/agents/${root.id}/renew`, { ttl_seconds: 200_000 }));
  expect(await snapshot()).toEqual(first);
});

test('an auditor may read a chain; a reviewer, a monitor and its own agents may not', async () => {
  const { root, a } = await line(oracle.admin);
  const staffers = await Promise.all(
    ['auditor', 'reviewer', 'monitor'].map((role) => staff(oracle.admin, role)),
  );
  const answers = await Promise.all([...staffers, root, a].map((reader) => provenanceOf(a, reader)));
  expect(answers.map(({ status }) => status)).toEqual([200, 404, 404, 403, 403]);
});

describe('an edit behind the service’s back', () => {
  const replace = (column, from, to) =>
    `update chain_entries set ${column} = replace(${column}, '${from}', '${to}')`;
  const highS = ({ signatures: { oracle_signature } }) =>
    replace('entry', oracle_signature, formsOf(oracle_signature).high);

  test.each([
    ['a purpose', 0, 'invalid_signature', () => replace('entry', 'Q4', 'Q3')],
    ['a scope', 1, 'invalid_signature', () => replace('entry', 'READ:crm:revenue', 'READ:crm')],
    ["the agent's own entry", 3, 'invalid_signature', () => replace('entry', 'sub_task', 'scheduled')],
    ['a signature, to its high-s twin', 2, 'invalid_signature', highS],
    ['a context', 2, 'malformed_chain', () => replace('context', '"max_depth":3', '"max_depth":2')],
    ['white space alone', 1, 'malformed_chain', () => replace('entry', '"depth":', '"depth": ')],
    ['an entry, to no JSON at all', 1, 'malformed_chain', () => `update chain_entries set entry = '{'`],
    ['a whole row', 2, 'malformed_chain', () => 'delete from chain_entries'],
  ])('of %s fails the next declaration at depth %i as %s', async (_what, depth, reason, edit) => {
    const { root, c } = await line(oracle.admin);
    const untouched = await root.spawn();
    const entry = (await verifiedChain(oracle.admin, c))[depth];
    await oracle.tamper(`${edit(entry)} where agent_id = '${entry.agent_id}'`);

    const failure = { code: 'CHAIN_INTEGRITY_FAILURE', reason, depth };
    expect(await c.post('/v1/intents')).toMatchObject({ status: 403, body: failure });
    expect(
      await recorded(oracle.admin, `chain_id=${root.id}`, 'security.chain_integrity_failure'),
    ).toMatchObject([{ category: 'security', agent_id: c.id, details: failure }]);
    expect((await untouched.post('/v1/intents')).status).toBe(depth === 0 ? 403 : 201);
    expect((await provenanceOf(c)).status).toBeLessThan(500);
  });

  test("that swaps in a sibling's sound entry breaks the chain", async () => {
    const { a, b } = await line(oracle.admin);
    const sibling = await a.spawn();
    await oracle.tamper(`
      update chain_entries set (entry, context) = (select entry, context from chain_entries where agent_id = '${sibling.id}')
      where agent_id = '${b.id}'`);
    expect((await b.post('/v1/intents')).body).toMatchObject({ reason: 'malformed_chain', depth: 2 });
  });

  test("of the unsigned copy of an agent's scope is caught too, also by a spawn that declares", async () => {
    const agent = await (await line(oracle.admin)).root.spawn(['READ:crm:revenue:q4']);
    await oracle.sql(`update agents set authority_scope = '{READ:crm:revenue}' where id = '${agent.id}'`);
    expect(await outcome(agent.post('/v1/intents'))).toBe('403 CHAIN_INTEGRITY_FAILURE malformed_chain');
    const spawn = agent.post('/v1/agents', { scope: ['READ:crm:revenue'], declare: true });
    expect(await outcome(spawn)).toBe('403 CHAIN_INTEGRITY_FAILURE scope_broadening');
  });

  test('leaves a child that is spawned below it without declaring no way to any authority', async () => {
    const agent = await (await line(oracle.admin)).root.spawn(['READ:crm:revenue:q4']);
    await oracle.sql(`update agents set authority_scope = '{READ:crm:revenue}' where id = '${agent.id}'`);
    const child = await agent.spawn(['READ:crm:revenue'], { declare: false });
    expect(await outcome(child.post('/v1/intents'))).toBe('403 CHAIN_INTEGRITY_FAILURE scope_broadening');
    expect(await child.check('READ:crm:revenue:q4')).toMatchObject({ allowed: false });
  });

  test.each([
    'update chain_entries set entry = entry',
    'delete from chain_entries',
    'truncate chain_entries',
    'update ledger set notice = notice',
    'delete from ledger',
    'truncate ledger',
    'update pending_tuples set notice = notice',
    'truncate pending_tuples',
    `${addingTuples({ type: "'DCT'" })} delete from pending_tuples`,
  ])('is refused while the triggers are on: %s', async (statement) => {
    await expect(oracle.sql(statement)).rejects.toThrow(/append-only/);
  });
});

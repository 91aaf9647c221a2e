import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { evidenceFor } from '#protocol/wire';
import { jwksOf } from '../keys/support.ts';
import { finishedTask, receiptOf, verify } from '../receipts/support.ts';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { storedTuples } from '../support/ledger.ts';
import { Cli } from '../support/processes.ts';
import { order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';

const SECRET = 'Acquire the rival';
const oracle = useOracle();
const folder = mkdtempSync(join(tmpdir(), 'retention-'));
let story, kept, earlier;

async function audit() {
  const args = ['audit', '--once', '--full', '--url', oracle.admin.url, '--state', join(folder, 'state')];
  const cli = new Cli(args, { ORACLE_API_KEY: ADMIN_KEY });
  return [await cli.exited, cli.stdout];
}

async function textInBlocks() {
  const blocks = await oracle.sql('select packed from ledger_blocks');
  return blocks.map(({ packed }) => brotliDecompressSync((packed as Buffer).subarray(1))).join('');
}

const age = ({ id }, days) =>
  oracle.tamper(`update ledger set time = time - interval '${days} days' where chain_id = '${id}';
                 update agents set created_at = created_at - interval '200 days' where id = '${id}'`);

beforeAll(async () => {
  const { admin } = oracle;
  story = await finishedTask(admin, SECRET);
  const held = await story.root.spawn(undefined, { instruction: `${SECRET}, quietly.` });
  await succeeding(order(admin, 'terminate', held));
  const followUps = `/v1/agents/${story.root.id}/instructions`;
  await succeeding(story.person.post(followUps, { instruction: `${SECRET} by Friday.` }));
  const marked = await story.monitor.gate(await story.root.spawn(undefined, { quarantine: true }), {
    marks: ['private'],
  });
  await succeeding(story.monitor.report(marked.body, { output_hashes: ['a'.repeat(64)] }));
  for (let count = 0; count < 20; count++) await story.root.spawn();
  for (const ended of [
    ...(await admin.all(`/v1/agents?parent_id=${story.root.id}&status=active`)),
    story.root,
  ]) {
    await succeeding(order(admin, 'terminate', ended, { grace_seconds: 0 }));
  }
  const person = await register(admin);
  kept = { live: await person.open(), young: await person.open(), sealed: await person.open() };
  await succeeding(order(admin, 'seal', await kept.sealed.spawn()));
  for (const root of [kept.young, kept.sealed]) await succeeding(order(admin, 'terminate', root));
  await eventually(async () =>
    expect(await oracle.sql(`select from events where status <> 'done'`)).toEqual([]),
  );
  earlier = await receiptOf(admin, 'chain', story.root.id);
  await audit();
  for (const root of [story.root, kept.live, kept.sealed]) await age(root, 91);
  await age(kept.young, 89);
});

afterAll(() => rmSync(folder, { recursive: true }));

const erase = ({ id }) => oracle.sql(`insert into erasures values ('${id}', '${id}')`);

test('nothing may be erased by default, or sooner than 90 days', async () => {
  await expect(erase(story.root)).rejects.toThrow('refused');
  expect((await oracle.admin.patch('/v1/policy', { retention_days: 89 })).status).toBe(400);
});

test('an old ended tree leaves no text in any table, and a live, young or sealed one stays', async () => {
  const marks = () => oracle.sql('select from marks union all select from marked_outputs');
  expect(await marks()).toHaveLength(3);
  await eventually(async () => expect(await textInBlocks()).toContain(SECRET));
  const neighbours = await storedTuples(
    oracle,
    `chain_id is distinct from '${story.root.id}' and index is not null`,
  );
  await succeeding(oracle.admin.patch('/v1/policy', { retention_days: 90 }));
  await eventually(async () =>
    expect(await oracle.sql('select chain_id, finished from erasures')).toEqual([
      { chain_id: story.root.id, finished: true },
    ]),
  );
  for (const { tablename } of await oracle.sql(
    `select tablename from pg_tables where schemaname = 'public'`,
  )) {
    expect(
      await oracle.sql(`select '${tablename}' from ${tablename} as t where t::text like '%${SECRET}%'`),
    ).toEqual([]);
  }
  expect(await textInBlocks()).not.toContain(SECRET);
  const others = await storedTuples(oracle, `chain_id is distinct from '${story.root.id}'`);
  expect(others).toEqual(expect.arrayContaining(neighbours));
  expect(
    await oracle.sql(`select from ledger where chain_id = '${story.root.id}' and excerpt is not null`),
  ).toEqual([]);
  expect(await oracle.sql('select from follow_ups')).toEqual([]);
  expect(await marks()).toEqual([]);
  for (const root of Object.values(kept)) await expect(erase(root as never)).rejects.toThrow('refused');
});

test('the log stays consistent with an older checkpoint, and reports the erased entries as erased', async () => {
  const count = earlier.records.length;
  expect(count).toBeGreaterThan(100);
  const items = await oracle.admin.all(`/v1/ledger?chain_id=${story.root.id}`);
  expect(items.pop().tuple.tuple_data).toMatchObject({ event: 'tree.erased', details: { entries: count } });
  expect(items.map(({ withheld }) => withheld)).toEqual(Array(count).fill('erased'));
  expect(await audit()).toEqual([0, expect.stringContaining(`${count} erased`)]);
});

test('an earlier receipt still verifies, and a new one says erased', async () => {
  const keys = await jwksOf(oracle.admin);
  expect((await verify(earlier, keys)).finding).toBeNull();
  for (const [kind, id] of story.subjects) {
    const report = await verify(await receiptOf(story.person, kind, id), keys);
    expect(report).toMatchObject({ verdict: 'unproven', finding: { rule: 'erased' } });
  }
});

test('every route about the tree answers 410 to an admin, and 404 to a stranger', async () => {
  const { agent, intent_id, task_id, permit, refused, ending } = story;
  const reason = 'A test says so.';
  const ofAgent = Object.entries({
    narrow: { reason, scope: ['READ:crm'] },
    revoke: { reason },
    terminate: { reason },
    seal: { reason },
    reinstate: { reason },
    renew: { ttl_seconds: 60 },
    credential: {},
    instructions: undefined,
    provenance: undefined,
    budget: undefined,
  });
  const routes: [string, object?][] = [
    ...ofAgent.map(([verb, body]): [string, object?] => [`agents/${agent.id}/${verb}`, body]),
    [`agents/${agent.id}`],
    [`intents/${intent_id}`],
    [`intents/${intent_id}/review`, { approve: true }],
    [`tasks/${task_id}`],
    [`actions/${permit.id}`],
    [`approvals/${refused.approval_id}`],
    [`approvals/${refused.approval_id}`, { approve: true }],
    [`cascades/${ending.id}`],
  ];
  const stranger = await register(oracle.admin);
  for (const [path, body] of routes) {
    const call = async (caller) =>
      (await (body ? caller.post(`/v1/${path}`, body) : caller.get(`/v1/${path}`))).status;
    expect([path, await call(oracle.admin)]).toEqual([path, 410]);
    expect([403, 404]).toContain(await call(stranger));
  }
  expect((await oracle.admin.patch(`/v1/agents/${agent.id}/trust`, { risk: 0 })).status).toBe(410);
  expect((await agent.get('/v1/agents/me')).status).toBe(401);
  expect((await story.monitor.report(permit)).status).toBe(404);
  for (const list of ['agents', 'intents', 'actions', 'approvals'])
    expect(await story.person.all(`/v1/${list}`)).toEqual([]);
});

test("an erased agent's or tuple's id cannot be used again", async () => {
  const { person, root, monitor, evidence } = story;
  expect(
    (
      await person.post('/v1/chains', {
        id: root.id,
        purpose: 'The same id once more',
        scope: person.made.grants,
      })
    ).status,
  ).toBe(409);
  const seen = {
    outcome: 'success',
    boundary: 'proxy',
    finished_at: new Date().toISOString(),
    result_hash: null,
    cost: {},
  } as const;
  const tuple = await monitor.sign(evidenceFor(await succeeding(monitor.gate(kept.live)), seen), {
    id: evidence.id,
  });
  expect((await monitor.post('/v1/tuples', tuple)).status).toBe(409);
});

test.each([
  `update ledger set excerpt = null, notice = null where chain_id is null`,
  `update ledger set excerpt = null, notice = null where type = 'tree.erased'`,
  `update ledger set excerpt = 'x' where chain_id = (select chain_id from erasures)`,
  `delete from ledger where chain_id = (select chain_id from erasures)`,
  'update ledger_blocks set packed = packed',
  'delete from chain_entries',
  'delete from events',
  'delete from erasures',
])('the database refuses: %s', async (statement) => {
  await expect(oracle.sql(statement)).rejects.toThrow('append-only');
});

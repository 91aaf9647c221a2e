import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { recordedCall, suggest } from '#protocol/authority';
import { sha256Hex } from '#protocol/wire';
import { approvalInFull } from '../../apps/cli/src/manage/approval-lines.ts';
import { suggestionLines } from '../../apps/cli/src/reports/suggestion-text.ts';
import { Database } from '../../apps/oracle/src/platform/database/database.ts';
import { readOutputMarks } from '../../apps/oracle/src/store/gate/marks.ts';
import { loadLineage } from '../../apps/oracle/src/store/lineage/lineages.ts';
import { rowsRead } from '../lists/rows-read.ts';
import { reissued } from '../receipts/reissue.ts';
import { receiptOf, verify } from '../receipts/support.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { order, register } from '../support/trees.ts';
import { callsThrough, KEEP_PRIVATE, POLICY, QUARANTINE } from './support.ts';

const oracle = useOracle();
let monitor, person, read, send;

beforeAll(async () => {
  [monitor, person] = await Promise.all([signer(oracle.admin, ['monitor']), register(oracle.admin)]);
  ({ read, send } = callsThrough(monitor));
});

test('an approver and a receipt are shown the marks, and a verifier holds the Oracle to the policy', async () => {
  const root = await person.open({ terms: POLICY });
  const rows = await read(await root.spawn(undefined, QUARANTINE), ['private']);
  await read(root, ['untrusted']);
  const path = `/v1/approvals/${(await send(root)).body.approval_id}`;
  expect(approvalInFull(await succeeding(person.get(path)))).toContain(
    `  mark: private, from the call ${rows.id}`,
  );
  await succeeding(person.post(path, { approve: true }));
  const sent = await succeeding(send(root));

  const receipt = await receiptOf(person, 'chain', root.id);
  const keys = await succeeding(person.get('/.well-known/jwks.json'));
  const { verdict, story } = await verify(receipt, keys);
  expect(verdict).toBe('valid');
  for (const told of ['in quarantine', 'marked its result "private"', `"private" (from action ${rows.id})`])
    expect(story.join('\n')).toContain(told);

  const findingAfter = async (change) => {
    const edit = (tuples) => change(tuples.find(({ id }) => id === sent.tuple.id).tuple_data.details);
    return JSON.stringify((await verify(...reissued(receipt, keys, edit))).finding);
  };
  expect(await findingAfter((permit) => (permit.approval = null))).toContain(
    'the policy hold_exfiltration needs',
  );
  expect(await findingAfter((permit) => (permit.marked_by.other = rows.id))).toContain(
    'approval of something else',
  );
});

test('suggest lists the calls that the policy would have held', async () => {
  const root = await person.open();
  await succeeding(send(root, { marks: ['untrusted', 'private'] }));
  await read(root, []);
  const { id } = await succeeding(send(root, { observe: true }));
  const calls = (await person.all(`/v1/actions?chain_id=${root.id}`)).map(recordedCall);
  const suggestion = suggest({ calls, agents: [root.made], grants: new Map() });
  expect(suggestion.would_hold).toMatchObject([{ action_id: id, policy: 'hold_exfiltration' }]);
  expect(suggestionLines(suggestion).join('\n')).toMatch(new RegExp(`would have held 1 call\\..*\\n  ${id}`));
});

test("a seal hides an agent's marks, and they still bind its siblings", async () => {
  const root = await person.open({ terms: KEEP_PRIVATE });
  const reader = await root.spawn();
  const rows = await read(reader, ['private']);
  await succeeding(order(oracle.admin, 'seal', reader));
  expect(await succeeding(person.get(`/v1/agents/${reader.id}`))).toMatchObject({
    marks: [],
    withheld: 'sealed',
  });
  expect((await send(root)).body.marked_by).toEqual({ private: rows.id });
});

test('what the gate reads of marks grows with neither calls, nor quarantines, nor marked data', async () => {
  const root = await person.open();
  const work = async () => {
    const permit = await read(await root.spawn(undefined, QUARANTINE), ['untrusted', 'private']);
    await succeeding(monitor.report(permit, { output_hashes: [sha256Hex(randomUUID())] }));
  };
  const database = await Database.open(oracle.databaseUrl, { env: { DATABASE_POOL_SIZE: 1 } });
  const cost = () =>
    database.sql.begin(async (sql) => {
      const before = await rowsRead(sql, 'mark%');
      await loadLineage(sql, root.id);
      await readOutputMarks(sql, person.id, [sha256Hex('unknown')]);
      return (await rowsRead(sql, 'mark%')) - before;
    });
  try {
    // With small tables, PostgreSQL would rightly read them whole.
    await oracle.sql(`
      insert into marks select gen_random_uuid(), 'private', false, gen_random_uuid(), n from generate_series(1, 5000) as n;
      insert into marked_outputs select '${person.id}', md5(n::text)::uuid, '{}', '${root.id}' from generate_series(1, 5000) as n;
      analyze marks, marked_outputs`);
    await Promise.all(Array.from({ length: 20 }, work));
    // The root holds two marks.
    const rows = await cost();
    expect(rows).toBeGreaterThan(0);
    expect(rows).toBeLessThan(10);
  } finally {
    await database.close();
  }
});

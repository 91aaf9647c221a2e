import { beforeAll, describe, expect, test } from '@jest/globals';
import pg from 'pg';
import { canonicalJson, digestOf } from '#protocol/wire';
import { jwksOf } from '../keys/support.ts';
import { finishedTask, receiptOf, verify } from '../receipts/support.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { gatedLine, verdictOf } from '../support/gates.ts';
import { addingTuples, rewriteBodies, storedTuples } from '../support/ledger.ts';
import { signer } from '../support/monitors.ts';
import { order } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { Audit, said, settled } from '../transparency/support.ts';

/** Resolves once everything written so far is in a block. `write` adds at least two entries. */
async function packed(oracle, write): Promise<void> {
  const { size } = (await settled(oracle.admin)).head;
  for (let end = size; end < Math.ceil(size / 64) * 64; end += 2) await write();
  await eventually(async () =>
    expect(await oracle.sql(`select where packed_size() >= ${size}`)).toHaveLength(1),
  );
}

describe('bodies in blocks', () => {
  const oracle = useOracle();
  let story, line, filler, permit, earlier;
  const pack = () => packed(oracle, () => succeeding(filler.monitor.gate(filler.agent)));
  const audit = () => new Audit(oracle.admin.url).once(['--full']);

  async function withBlocksChanged(statement: string, look: () => Promise<void>) {
    await oracle.tamper(`create table kept as table ledger_blocks; ${statement}`);
    try {
      await look();
    } finally {
      await oracle.tamper(`
        insert into ledger_blocks table kept on conflict (number) do update set packed = excluded.packed; drop table kept`);
    }
  }

  beforeAll(async () => {
    [story, line, filler] = [
      await finishedTask(oracle.admin),
      await gatedLine(oracle.admin),
      await gatedLine(oracle.admin),
    ];
    permit = await succeeding(line.monitor.gate(line.agent, { id: crypto.randomUUID() }));
    earlier = (await settled(oracle.admin)).items;
    await pack();
  });

  test('are the signed bytes, and leave no loose copy', async () => {
    expect((await oracle.admin.all('/v1/ledger')).slice(0, earlier.length)).toEqual(earlier);
    expect(await storedTuples(oracle, `id = '${permit.tuple.id}'`)).toMatchObject([
      { bytes: canonicalJson(permit.tuple) },
    ]);
    expect(
      await oracle.sql('select from loose_bodies join ledger using (id) where index < packed_size()'),
    ).toEqual([]);
    expect(await audit()).toEqual(said(0, 'is sound'));
  });

  test('serve receipts, and evidence that comes late', async () => {
    const evidence = await line.monitor.evidence(permit);
    await succeeding(line.monitor.post('/v1/tuples', evidence));
    await pack();
    expect(await succeeding(line.monitor.post('/v1/tuples', evidence))).toMatchObject({
      digest: digestOf(evidence),
    });
    const keys = await jwksOf(oracle.admin);
    for (const [kind, id] of [...story.subjects, ['action', permit.id]])
      expect((await verify(await receiptOf(oracle.admin, kind, id), keys)).finding).toBeNull();
  });

  test('give each piece of evidence its own acceptance, though several have one time', async () => {
    const { monitor, agent } = line;
    const permits = await Promise.all([1, 2, 3].map(() => succeeding(monitor.gate(agent))));
    const reports = await Promise.all(permits.map((each) => succeeding(monitor.report(each))));
    await pack();
    await oracle.tamper(`update ledger set time = now() where agent_id = '${agent.id}'`);
    for (const [at, { id }] of permits.entries()) {
      const { records } = await receiptOf(oracle.admin, 'action', id);
      const accepted = records.filter(({ tuple }) => tuple.tuple_data.event === 'tuple.accepted');
      expect(accepted.map(({ tuple }) => tuple.previous_hash)).toEqual([reports[at].digest]);
    }
  });

  test('fail an audit if one is edited', async () => {
    const edit = (from, to) =>
      rewriteBodies(oracle, `id = '${permit.tuple.id}'`, (bytes) => bytes.replace(from, to));
    await edit('crm.query', 'crm.erase');
    expect(await audit()).toEqual(said(1, 'does not match its leaf hash'));
    await edit('crm.erase', 'crm.query');
  });

  test.each([
    ['damaged', `update ledger_blocks set packed = substring(packed for 100) where number = 0`],
    ['deleted', 'delete from ledger_blocks where number = 0'],
  ])('are unreadable, and not erased, if their block is %s', (_what, statement) =>
    withBlocksChanged(statement, async () => {
      const items = await oracle.admin.all('/v1/ledger');
      expect(items.slice(0, 65).map(({ withheld }) => withheld)).toEqual([
        ...Array(64).fill('unreadable'),
        undefined,
      ]);
      expect(await audit()).toEqual(said(1, 'index 0 is not a signed tuple'));
      expect((await oracle.admin.get(`/v1/actions/${story.permit.id}/receipt`)).body.reason).toBe(
        'damaged_record',
      );
    }),
  );

  test('are not needed to decide, to dispute or to revoke', async () => {
    const verifier = await signer(oracle.admin, ['verifier']);
    const { root, parent, monitor } = line;
    const { id: intent_id, task_id } = parent.made.intent;
    const contract_hash = digestOf((await succeeding(root.get(`/v1/tasks/${task_id}`))).intent.contracts[0]);
    await withBlocksChanged(`update ledger_blocks set packed = ''`, async () => {
      expect(verdictOf(await monitor.gate(await parent.spawn()))).toBe('PERMITTED');
      const about = { chain_id: root.id, agent_id: parent.id, contract_hash };
      const tuple_data = { ...about, invariants: ['scope'], reason: 'It strayed.', evidence: [] };
      await succeeding(
        verifier.submit({
          tuple_type: 'DISPUTE',
          task_id,
          intent_id,
          previous_hash: contract_hash,
          tuple_data,
        }),
      );
      await succeeding(order(oracle.admin, 'revoke', root, { grace_seconds: 0 }));
      expect((await root.check('READ:crm:revenue')).allowed).toBe(false);
    });
  });

  test('are not replaced by a loose row', async () => {
    await oracle.sql(`insert into loose_bodies values ('${permit.tuple.id}', '{}')`);
    expect(Object.values(await succeeding(oracle.admin.get(`/v1/actions/${permit.id}`)))).toContainEqual(
      permit.tuple,
    );
    expect((await oracle.admin.all('/v1/ledger')).slice(0, earlier.length)).toEqual(earlier);
  });

  test.each([
    'update ledger_blocks set packed = packed',
    'update ledger_blocks set number = number',
    'delete from ledger_blocks',
    'truncate ledger_blocks',
    `insert into ledger_blocks values (1000, '')`,
    `${addingTuples({ type: "'DCT'" })} update loose_bodies set bytes = null`,
    `${addingTuples({ type: "'DCT'" })} delete from loose_bodies`,
    'truncate loose_bodies',
    `insert into archive_segments (first_block, blocks, object, key) values (1000, 1, '', '')`,
  ])('are guarded by triggers: %s', async (statement) => {
    await expect(oracle.sql(statement)).rejects.toThrow('append-only');
  });
});

describe('a long ledger', () => {
  const oracle = useOracle();
  const ids = Array.from({ length: 3 }, () => crypto.randomUUID());

  beforeAll(() => {
    const place = `(array['${ids.join("','")}'])[1 + (generate_series % 97 = 0)::int + (generate_series % 2)]::uuid`;
    const columns = {
      type: "'DCTX'",
      root_principal_id: place,
      chain_id: place,
      agent_id: place,
      task_id: place,
    };
    return oracle.sql(addingTuples(columns, JSON.stringify({ text: 'x'.repeat(1000) }), 5000));
  });

  test('leaves no dead rows behind, with no help from autovacuum', async () => {
    await oracle.sql(
      ['pending_tuples', 'loose_bodies']
        .map((table) => `alter table ${table} set (autovacuum_enabled = off)`)
        .join(';'),
    );
    await eventually(async () => {
      const [{ bytes }] = await oracle.sql(`
        select (pg_total_relation_size('pending_tuples') + pg_total_relation_size('loose_bodies'))::int as bytes`);
      expect(bytes).toBeLessThan(512 * 1024);
    });
    expect(await storedTuples(oracle, `type = 'DCTX'`)).toHaveLength(5000);
  });

  test('does not make writes wait while rows that a snapshot needs are copied', async () => {
    const read = async () =>
      (
        await oracle.sql(`
          select pg_relation_filenode(relid) as file, vacuum_count::int as sweeps
          from pg_stat_user_tables where relname = 'loose_bodies'`)
      )[0];
    const reader = new pg.Client(oracle.databaseUrl);
    await reader.connect();
    let file;
    try {
      await reader.query('begin isolation level repeatable read; select from zone');
      await oracle.sql(addingTuples({ type: "'DCTY'" }, JSON.stringify({ text: 'x'.repeat(1000) }), 1000));
      await eventually(async () =>
        expect(await oracle.sql('select where packed_size() > 5900')).toHaveLength(1),
      );
      const before = await read();
      file = before.file;
      await eventually(async () => expect((await read()).sweeps).toBeGreaterThan(Number(before.sweeps) + 1));
      expect((await read()).file).toBe(file);
    } finally {
      await reader.end();
    }
    await eventually(async () => expect((await read()).file).not.toBe(file));
  });

  test.each(['chain_id', 'agent_id', 'task_id'])(
    'is listed by %s in order, across spans and pages',
    async (column) => {
      // Rows that lie out of order in the table are out of order in these indexes too.
      await oracle.tamper('update ledger set time = time where index % 5 = 0');
      for (const id of ids.slice(1)) {
        const rows = await oracle.sql(
          `select index::int from ledger where ${column} = '${id}' order by index`,
        );
        const expected = rows.map(({ index }) => index);
        const listed = async (direction) =>
          (await oracle.admin.all(`/v1/ledger?${column}=${id}&order=${direction}`)).map(({ index }) => index);
        expect(expected.length).toBeGreaterThan(20);
        expect(await listed('asc')).toEqual(expected);
        expect(await listed('desc')).toEqual(expected.toReversed());
      }
    },
  );
});

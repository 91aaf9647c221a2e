import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, expect, test } from '@jest/globals';
import { sha256Hex } from '#protocol/wire';
import { Connector } from '../../apps/oracle/src/platform/connection/connector.ts';
import { migrate } from '../../apps/oracle/src/store/schema/migrate.ts';
import { runUpgradeSteps } from '../../apps/oracle/src/store/upgrade/run-steps.ts';
import { ODD_SETTINGS, PGBOUNCER, pgBouncer, setOnDatabase } from '../databases/support.ts';
import { stallInserts } from '../races/overlap.ts';
import { Deployment } from '../support/deployment.ts';
import { storedTuples } from '../support/ledger.ts';
import { testNeeding } from '../support/needs.ts';
import { ROOT } from '../support/processes.ts';
import { Scratch } from '../support/scratch.ts';
import { Audit, said, settled } from '../transparency/support.ts';

const read = (name: string) => readFileSync(join(ROOT, 'test/releases/fixtures/0.1.0', name));
const { masterKey } = JSON.parse(String(read('test-only-secrets.json')));
const COLUMNS = 'id, time, root_principal_id, chain_id, agent_id, task_id, type, notice';

const started: Deployment[] = [];
const scratch = new Scratch();
afterAll(() => Promise.all(started.map((oracle) => oracle.stop())).finally(() => scratch.clear()));

/** The fixture, changed by `statements`, with its migrations applied and no upgrade step run. */
async function migrated(statements = '') {
  const oracle = new Deployment({ ORACLE_MASTER_KEY: masterKey });
  started.push(oracle);
  await oracle.create();
  await oracle.sql(String(gunzipSync(read('database.sql.gz'))));
  await oracle.tamper(statements);
  const connector = await Connector.open(oracle.databaseUrl);
  const old = await contentsOf(oracle, ', bytes');
  await migrate(connector, join(ROOT, 'prisma/migrations'));
  return { oracle, connector, old };
}

function contentsOf(oracle: Deployment, more = '') {
  return oracle.sql(`
    (select index, ${COLUMNS} ${more} from ledger order by index)
    union all (select null, ${COLUMNS} ${more} from pending_tuples order by arrival)`);
}

async function contentsNow(oracle: Deployment) {
  const bodies = new Map((await storedTuples(oracle)).map(({ id, bytes }) => [id, bytes]));
  return (await contentsOf(oracle)).map((row) => ({ ...row, bytes: bodies.get(row.id) }));
}

test('an upgrade that is killed in the middle goes on, and loses nothing', async () => {
  const { oracle, old } = await migrated();
  const stall = await stallInserts(oracle, 'ledger', 'new.index = 100');
  const killed = await oracle.run(['restored', '--nothing-lost']);
  await stall.waiting(1);
  await killed.stop('SIGKILL');
  await stall.release();
  expect(await oracle.sql('select from ledger')).toHaveLength(64);

  expect(await (await oracle.run(['restored', '--nothing-lost'])).exited).toBe(0);
  const { admin } = await oracle.start();
  await settled(admin);
  expect((await contentsNow(oracle)).slice(0, old.length)).toEqual(old);
  const auditor = new Audit(admin.url);
  writeFileSync(auditor.stateFile, read('audit-state.json'));
  expect(await auditor.once(['--full'])).toEqual(said(0, 'is sound'));
});

test('bodies that are erased, damaged, pending or not yet in the tree come back byte for byte', async () => {
  const { oracle, connector, old } = await migrated(`
    insert into ledger (index, id, time, type, bytes)
    select max + n, gen_random_uuid(), now(), type, bytes || repeat(' ', n % 3)
    from (select max(index) from ledger) as last, generate_series(1, 3500) as n,
      lateral (select type, bytes from ledger where index = n % 100) as original;
    insert into merkle_nodes (level, index, hash)
    select 0, index, sha256(convert_to(bytes, 'UTF8')) from ledger where index < 2300 on conflict do nothing;
    insert into pending_tuples (id, time, type, bytes)
    select gen_random_uuid(), time, type, bytes from ledger where index < 1100 order by index desc;
    update ledger set type = (array['CONTRACT', 'chain.opened', 'principal.changed'])[1 + index % 3],
      bytes = (array[null, '', '{', 'null', e'\\ufeff{}\\r\\n😀', '{"tuple_type":"SYSTEM"}', repeat('é', 100000)])[1 + index % 7]
    where index between 50 and 79 or index between 2990 and 3019;
    update ledger set index = case index when 200 then -5 else 1e15 end where index in (200, 201);
    delete from ledger where index between 1000 and 1200`);
  await expect(
    oracle.sql(
      `insert into pending_tuples (id, time, type, bytes) values (gen_random_uuid(), now(), 'DCT', '{}')`,
    ),
  ).rejects.toThrow('"bytes"');

  await runUpgradeSteps(connector, { info: () => undefined });
  const isInRange = ({ index }) => index !== '-5';
  expect((await contentsNow(oracle)).filter(isInRange)).toEqual(old.filter(isInRange));
  expect(await oracle.sql('select bytes from loose_bodies join ledger using (id) where index = -5')).toEqual([
    { bytes: old[0].bytes },
  ]);
  expect(await oracle.sql('select from ledger_blocks')).toHaveLength(Math.floor(2300 / 64));
  expect(await oracle.sql(`select from pg_class where relname like 'old\\_%'`)).toEqual([]);

  const excerpts = await oracle.sql(
    'select id, excerpt from ledger union all select id, excerpt from pending_tuples',
  );
  const excerptOf = (id) => excerpts.find((row) => row.id === id).excerpt;
  const sound = (type) => old.filter((row) => row.type === type && String(row.bytes).includes('"signature"'));
  for (const { id, bytes } of sound('CONTRACT')) expect(excerptOf(id)).toBe(sha256Hex(bytes));
  expect(new Set(sound('principal.changed').map(({ id }) => excerptOf(id)))).toContain('enabled');
});

testNeeding(PGBOUNCER, 'pgbouncer')(
  'an upgrade works through a pooler, in a schema, with odd settings',
  async () => {
    const oracle = new Deployment({ ORACLE_MASTER_KEY: masterKey });
    started.push(oracle);
    await oracle.create();
    await oracle.sql(String(gunzipSync(read('database.sql.gz'))));
    await oracle.sql('alter schema public rename to "The Zone"');
    await setOnDatabase(oracle, ODD_SETTINGS);
    const pooler = await pgBouncer(scratch, oracle.databaseUrl, {
      pool_mode: 'transaction',
      server_round_robin: '1',
    });
    const env = { DATABASE_URL: `${pooler}&schema=The%20Zone` };

    const upgrade = await oracle.run(['restored', '--nothing-lost'], env);
    expect([await upgrade.exited, upgrade.stderr]).toEqual([0, expect.any(String)]);
    const { admin } = await oracle.serve(env);
    await settled(admin);
    const auditor = new Audit(admin.url);
    writeFileSync(auditor.stateFile, read('audit-state.json'));
    expect(await auditor.once(['--full'])).toEqual(said(0, 'is sound'));
  },
);

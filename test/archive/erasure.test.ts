// Erasure beside the packer and the archive's worker. The tests run in order.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import pg from 'pg';
import { succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { Scratch } from '../support/scratch.ts';
import { eventually } from '../support/waiting.ts';
import { said } from '../transparency/support.ts';
import { command, endedTree, fillBlock, metric } from './support.ts';

const oracle = new Deployment();
const scratch = new Scratch();
let damaged, sound;

const finished = async () =>
  (await oracle.sql('select chain_id from erasures where finished')).map(({ chain_id }) => chain_id);

async function packAll(): Promise<void> {
  const size = await fillBlock(oracle.admin);
  await eventually(async () =>
    expect(await oracle.sql(`select where packed_size() >= ${size}`)).toHaveLength(1),
  );
}

/** Holds the lock as a slow erasure would, and looks once `cause` has made the service wait for it. */
async function whilePacking(cause: () => Promise<unknown>, look: () => Promise<unknown>): Promise<void> {
  const holder = new pg.Client(oracle.databaseUrl);
  await holder.connect();
  try {
    await holder.query(`select pg_advisory_lock(hashtextextended('packing', 0))`);
    await cause();
    const waiting =
      'select from pg_locks where not granted and pg_backend_pid() = any (pg_blocking_pids(pid))';
    await eventually(async () => expect((await holder.query(waiting)).rowCount).toBeGreaterThan(0));
    await look();
  } finally {
    await holder.end();
  }
}

beforeAll(async () => {
  oracle.env.ORACLE_ARCHIVE_URL = await scratch.folder();
  await oracle.start();
  await packAll();
  damaged = await endedTree(oracle, oracle.admin);
  await packAll();
  sound = await endedTree(oracle, oracle.admin);
  await packAll();
});

afterAll(() => oracle.stop().finally(() => scratch.clear()));

test('no segment begins during an erasure, which would not mark it', async () => {
  await whilePacking(
    () => oracle.tamper(`update ledger set time = time - interval '31 days' where index < 64`),
    async () => expect(await oracle.sql('select from archive_segments')).toEqual([]),
  );
  await eventually(async () => expect(await metric(oracle.admin, 'entries')).toBe(64));
});

test('an object is read though it is far larger than its last version, as one from before an erasure is', async () => {
  await oracle.sql('update archive_segments set bytes = 1');
  expect(await command(oracle, 'archive verify')).toEqual(said(0, 'Objects verified'));
});

test("a tree's bodies are erased under no lock of its principal, and a damaged block holds up no other tree", async () => {
  const chains = `'${damaged.root.id}', '${sound.root.id}'`;
  await oracle.tamper(`
    update ledger_blocks set packed = ''
    where number = (select min(index) / 64 from ledger where chain_id = '${damaged.root.id}');
    update ledger set time = time - interval '200 days' where chain_id in (${chains});
    update agents set created_at = created_at - interval '200 days' where id in (${chains})`);
  const isFree = `select where pg_try_advisory_xact_lock(hashtextextended('principal ${damaged.person.id}', 0))`;
  await whilePacking(
    () => succeeding(oracle.admin.patch('/v1/policy', { retention_days: 90 })),
    () =>
      eventually(async () => {
        expect(await oracle.sql(`select from intents where chain_id = '${damaged.root.id}'`)).toEqual([]);
        expect(await oracle.sql(isFree)).toHaveLength(1);
      }),
  );
  await eventually(async () => expect(await finished()).toEqual([sound.root.id]));
});

test('a finished erasure cannot be reopened, which would let its blocks be rewritten', async () => {
  await expect(oracle.sql('update erasures set finished = false')).rejects.toThrow('refused');
});

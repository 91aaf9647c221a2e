import { expect, test } from '@jest/globals';
import { Connector } from '../../apps/oracle/src/platform/connection/connector.ts';
import { readTime } from '../../apps/oracle/src/platform/connection/times.ts';
import { takeLocks, tryLocks } from '../../apps/oracle/src/store/sql/locks.ts';
import { useBench } from '../support/bench.ts';
import { testNeeding } from '../support/needs.ts';
import { query } from '../support/postgres.ts';
import { ODD_SETTINGS, PGBOUNCER, pgBouncer, setOnDatabase } from './support.ts';

const bench = useBench();

const EXPECTED = {
  timezone: 'UTC',
  datestyle: 'ISO, MDY',
  intervalstyle: 'postgres',
  bytea_output: 'hex',
  extra_float_digits: '3',
  transaction_isolation: 'read committed',
  synchronous_commit: 'on',
  client_encoding: 'UTF8',
  standard_conforming_strings: 'on',
  session_replication_role: 'origin',
  statement_timeout: '0',
  search_path: '"a b"',
  work_mem: '9MB',
};
const AS_IT_WAS = { timezone: 'Asia/Kolkata', synchronous_commit: 'off', search_path: '"$user", public' };
const SHOW = `select json_object_agg(name, current_setting(name)) as shown
  from unnest(array['${Object.keys(EXPECTED).join("','")}']) as name`;

async function expectTheSameEverywhere(through: (url: string) => Promise<string>): Promise<string> {
  const oracle = bench.deployment();
  await setOnDatabase(oracle, ODD_SETTINGS);
  const url = await through(oracle.databaseUrl);
  const connector = await Connector.open(`${url}&schema=a%20b&options=-c%20work_mem%3D9MB`);
  const [sql, prisma, migrator] = [connector.postgresPool(1), connector.pgPool(1), connector.pgClient()];
  bench.defer(() => Promise.all([sql.end(), prisma.end(), migrator.end()]));
  const answers = [
    await sql.unsafe(SHOW),
    await sql`${sql.unsafe(SHOW)} where ${1}::int = 1`,
    await sql.begin((tx) => tx.unsafe(SHOW)),
    (await prisma.query({ text: SHOW })).rows,
  ];
  await migrator.connect();
  await migrator.query(connector.opening);
  answers.push((await migrator.query(SHOW)).rows);
  await migrator.query('commit');
  expect(answers.map(([row]) => row.shown)).toEqual(Array(5).fill(EXPECTED));

  await expect(sql`select 1 / ${0}::int`).rejects.toMatchObject({ code: '22012' });
  const endless = `select timestamptz 'infinity'`;
  await expect(sql.unsafe(endless)).rejects.toThrow('cannot be read: infinity');
  await expect(sql.unsafe(`select array[timestamptz 'infinity']`)).rejects.toThrow('cannot be read');
  await expect(prisma.query({ text: endless })).rejects.toThrow('cannot be read: infinity');
  return url;
}

test('every driver has the same settings, whatever the database has', async () => {
  const url = await expectTheSameEverywhere(async (direct) => direct);
  expect((await query(url, SHOW))[0].shown).toMatchObject(AS_IT_WAS);
});

testNeeding(PGBOUNCER, 'pgbouncer')(
  'also through PgBouncer, whose one session is left as it was',
  async () => {
    const settings = { pool_mode: 'transaction', default_pool_size: '1' };
    const url = await expectTheSameEverywhere((direct) => pgBouncer(bench, direct, settings));
    const [{ shown }] = await query(url, SHOW);
    expect(shown).toMatchObject(AS_IT_WAS);
  },
);

test("every way of taking a lock sees its own zone's locks, and no other zone's", async () => {
  const oracle = bench.deployment();
  await oracle.create();
  await oracle.sql('create schema one; create schema other');
  const poolIn = async (schema: string) => {
    const pool = (await Connector.open(`${oracle.databaseUrl}&schema=${schema}`)).postgresPool(2);
    bench.defer(() => pool.end());
    return pool;
  };
  const pools = await Promise.all(['one', 'other', 'public'].map(poolIn));
  const locks = [{ name: 'keys', exclusive: true }];
  const free = await pools[0].begin(async (holder) => {
    await takeLocks(holder, locks);
    return Promise.all(
      pools.map((pool) =>
        pool.begin(async (sql) => [
          (await tryLocks(sql, locks)).size === 0,
          (await tryLocks(sql, [{ name: 'keys', exclusive: false }])).size === 0,
        ]),
      ),
    );
  });
  expect(free).toEqual([
    [false, false],
    [true, true],
    [true, true],
  ]);
});

test.each([
  ['2026-02-03 04:05:06+00', '2026-02-03T04:05:06.000Z'],
  ['2026-02-03 04:05:06.789999+00', '2026-02-03T04:05:06.789Z'],
  ['0001-01-01 00:00:00.5+00', '0001-01-01T00:00:00.500Z'],
  ['12026-02-03 04:05:06+00', '+012026-02-03T04:05:06.000Z'],
])('%s is read', (text, time) => expect(readTime(text).toISOString()).toBe(time));

test.each([
  '03/02/2026 04:05:06 UTC',
  '2026-02-03 04:05:06+05:30',
  '2026-02-03 04:05:06',
  '294276-01-01 00:00:00+00',
  '',
])('"%s" is not guessed at', (text) => expect(() => readTime(text)).toThrow('cannot be read'));

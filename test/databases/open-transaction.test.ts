import { randomUUID } from 'node:crypto';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { Connector } from '../../apps/oracle/src/platform/connection/connector.ts';

const server = process.env.ORACLE_TEST_POSTGRES!;
const name = `open_${randomUUID().replaceAll('-', '')}`;
let connector, pool, outside;

beforeAll(async () => {
  outside = (await Connector.open(server)).postgresPool(1);
  await outside.unsafe(`create database ${name}`);
  connector = await Connector.open(Object.assign(new URL(server), { pathname: name }).href);
  // With one connection, a leak stops the next statement.
  pool = connector.postgresPool(1);
  await pool`create table notes (id int primary key)`;
});
afterEach(() => pool`delete from notes`);
afterAll(() => Promise.all([pool.end(), outside.end()]));

const begin = () => connector.begin(pool, { plan_cache_mode: 'force_generic_plan' });
const stored = async () => (await pool`select id from notes order by id`).map(({ id }) => id);
const unanswered = (statement) => void statement.catch(() => undefined);

test('a COMMIT waits behind statements that the connection has yet to prepare', async () => {
  const transaction = await begin();
  const { sql } = transaction;
  unanswered(sql.batch([sql`insert into notes values (${'1'})`, sql`insert into notes select ${'2'}::int`]));
  expect(await transaction.commit()).toBe(true);
  expect(await stored()).toEqual([1, 2]);
});

test.each([
  ['a statement', (sql) => sql`insert into notes values (1)`],
  ['a batch', (sql) => sql.batch([sql`insert into notes values (1)`])],
  ['plain text', (sql) => sql.unsafe('insert into notes values (1)')],
])('%s that follows an unanswered ROLLBACK is not committed by itself', async (_, write) => {
  const transaction = await begin();
  await transaction.begun;
  const [, late] = await Promise.allSettled([transaction.rollback(), write(transaction.sql)]);
  expect(await stored()).toEqual([]);
  expect(late.status).toBe('rejected');
});

test.each([
  ['23505', (sql) => sql`insert into notes values (1)`],
  ['UNDEFINED_VALUE', (sql) => sql.batch([sql`insert into notes values (${undefined})`])],
])('an unnoticed %s undoes the transaction, and is the cause of later errors', async (code, fail) => {
  const transaction = await begin();
  const { sql } = transaction;
  await sql`insert into notes values (1)`;
  unanswered(fail(sql));
  const later = await sql`select`.catch((error) => error);
  expect(await transaction.commit()).toBe(false);
  expect(await stored()).toEqual([]);
  expect(transaction.causeOf(later)).toMatchObject({ code });
});

test('a lost connection stores nothing, and the pool replaces it', async () => {
  const transaction = await begin();
  const [{ pid }] = await transaction.sql`insert into notes values (1) returning pg_backend_pid() as pid`;
  await outside`select pg_terminate_backend(${pid}, 5000)`;
  await expect(transaction.commit()).rejects.toThrow(/connection/i);
  expect(await stored()).toEqual([]);
});

import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { Connector } from '../../apps/oracle/src/platform/connection/connector.ts';
import { runUpgradeSteps } from '../../apps/oracle/src/store/upgrade/run-steps.ts';
import type { UpgradeStep } from '../../apps/oracle/src/store/upgrade/steps/step.ts';
import { Deployment } from '../support/deployment.ts';

const ROWS = 100;

const oracle = new Deployment();
let connector: Connector;
let lines: object[];

beforeAll(async () => {
  await oracle.start();
  connector = await Connector.open(oracle.databaseUrl);
});
beforeEach(async () => {
  lines = [];
  await oracle.sql(`
    drop table if exists old_numbers, numbers; delete from upgrade_steps;
    create table old_numbers as select generate_series(1, ${ROWS}) as n; create table numbers (n int);
    insert into upgrade_steps (name) values ('numbers')`);
});
afterAll(() => oracle.stop());

const copying: UpgradeStep = {
  name: 'numbers',
  estimate: async () => ROWS,
  async convert(sql, position) {
    const after = Number(position);
    const { count } =
      await sql`insert into numbers select n from old_numbers where n > ${after} order by n limit 10`;
    return count > 0 ? { rows: count, position: String(after + count) } : undefined;
  },
  finish: async (sql) => void (await sql`drop table old_numbers`),
};

const run = (...steps: UpgradeStep[]) =>
  runUpgradeSteps(connector, { info: (_, fields) => lines.push(fields!) }, steps);

async function expectEachRowOnce() {
  const numbers = await oracle.sql('select n from numbers order by n');
  expect(numbers).toEqual(Array.from({ length: ROWS }, (_, at) => ({ n: at + 1 })));
  expect(
    await oracle.sql("select from upgrade_steps union select where to_regclass('old_numbers') is not null"),
  ).toEqual([]);
}

test('a step converts every row, says how far it is, and runs once', async () => {
  await run(copying);
  await run(copying);
  await expectEachRowOnce();
  expect(lines[0]).toEqual({ step: 'numbers', converted: 10, total: ROWS });
  expect(lines.at(-1)).toEqual({ step: 'numbers', converted: ROWS });
});

test('a step that is cut off in a batch goes on from the last one that it committed', async () => {
  const dying: UpgradeStep = {
    ...copying,
    async convert(sql, position) {
      const batch = await copying.convert(sql, position);
      if (position === '30') await sql`select pg_terminate_backend(pg_backend_pid())`;
      return batch;
    },
  };
  await expect(run(dying)).rejects.toThrow(/connection/i);
  expect(await oracle.sql('select from numbers')).toHaveLength(30);
  await run(copying);
  await expectEachRowOnce();
});

test('a step that cannot finish keeps the old rows, and says why', async () => {
  const finish: UpgradeStep['finish'] = async (sql) => {
    await copying.finish(sql);
    throw new Error('one is missing');
  };
  await expect(run({ ...copying, finish })).rejects.toThrow(
    /numbers stopped after 100 rows \(one is missing\)/,
  );
  expect(await oracle.sql('select from old_numbers')).toHaveLength(ROWS);
});

test('processes that start together convert each row once, and none goes on before the end', async () => {
  await Promise.all([1, 2, 3].map(() => run(copying).then(expectEachRowOnce)));
});

test('the service does not start past a step that it does not know', async () => {
  await expect(oracle.start()).rejects.toThrow(
    'A newer version of Trust Oracle began the upgrade step numbers',
  );
});

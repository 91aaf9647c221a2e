import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import postgres from 'postgres';
import { Reservations } from '../../apps/oracle/src/store/commit/reservations.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { gatedLine, metersOf, verdictOf } from '../support/gates.ts';

const oracle = useOracle();

// No request can choose which calls commit together, so this runs the group's statement itself.
test.each([
  [[10, 100], 0],
  [[100, 10], 0],
  [[10, null], 0],
  [[12, 100], 1],
])('two calls of 6 that commit together under the limits %j reserve on %i rows', async (limits, rows) => {
  const meter = { principalId: randomUUID(), period: 'ever', name: 'usd_cents' };
  const reservations = new Reservations();
  reservations.take(limits.map((limit) => ({ ...meter, amount: 6, limit })));
  const sql = postgres(oracle.databaseUrl);
  try {
    expect((await reservations.conditions(sql)[0].statement).count).toBe(rows);
  } finally {
    await sql.end();
  }
});

test.each([
  [4, { reserved: 6, spent: 4 }],
  [5, { reserved: 8, spent: 0 }],
])(
  'a call of 6 fits beside evidence that settles 8 of a limit of 10 at %i only if both do',
  async (spent, left) => {
    const meter = { agentId: randomUUID(), name: 'usd_cents' };
    const [earlier, group] = [new Reservations(), new Reservations()];
    earlier.take([{ ...meter, amount: 8, limit: 10 }]);
    group.take([{ ...meter, amount: 6, limit: 10 }]);
    group.settle([{ ...meter, reserved: -8, spent }]);
    const sql = postgres(oracle.databaseUrl);
    try {
      for (const each of [earlier, group]) await each.conditions(sql)[0].statement;
      const rows = await sql`select reserved::int, spent::int from meters where agent_id = ${meter.agentId}`;
      expect([...rows]).toEqual([left]);
    } finally {
      await sql.end();
    }
  },
);

test('calls and evidence that arrive together each count once, and leave no row to update', async () => {
  const { monitor, root, agent } = await gatedLine(oracle.admin, { budget: { usd_cents: 1000 } });
  const gate = () => succeeding(monitor.gate(agent, { cost: { usd_cents: 5 } }));
  const twenty = (make) => Promise.all(Array.from({ length: 20 }, (_, index) => make(index)));
  const permits = await twenty(gate);
  const versions = () => oracle.sql(`select xmin::text from actions where id = '${permits[0].id}'`);
  const before = await versions();
  // Each action gets two reports, of which one must lose.
  const reports = await twenty((index) => monitor.evidence(permits[index % 10], { cost: { usd_cents: 2 } }));
  const [answers] = await Promise.all([
    twenty((index) => monitor.post('/v1/tuples', reports[index])),
    twenty(gate),
  ]);
  expect(answers.map(({ status }) => status).sort()).toEqual([
    ...Array(10).fill(201),
    ...Array(10).fill(409),
  ]);
  expect(await metersOf(oracle.admin, root)).toMatchObject({
    calls: { spent: 40 },
    usd_cents: { reserved: 150, spent: 20 },
  });
  expect(await versions()).toEqual(before);
});

test('a DCT that the gate issued is spent, although no index holds it', async () => {
  const { monitor, agent } = await gatedLine(oracle.admin);
  const { dct } = await succeeding(monitor.gate(agent));
  const asNamed = { dct, arguments: undefined, arguments_digest: dct.tuple_data.arguments_hash };
  expect(verdictOf(await monitor.gate(agent, asNamed))).toMatch(/^DCT_REPLAYED/);
});

// Bytes as an operator sees them: the growth of the whole database, with no VACUUM by hand.
import { setTimeout as sleep } from 'node:timers/promises';
import postgres from 'postgres';
import { Oracle as Client, Monitor, RefusedError, registerMonitor, type GovernedAgent } from '#sdk';
import type { Arena } from './arena.ts';
import { many, type Operation } from './load.ts';
import { PURPOSE, SCOPE, type Oracle } from './oracle.ts';
import { figure, goal, table } from './report.ts';
import { inTurn } from './workloads.ts';

const COUNT = 4000;
const CROWD = 200;
const SECONDS_AFTER = 5;
const GOAL_BYTES = 3000;
const WHOLE = 'The whole database';

/** Bytes for each operation, by table or index. */
type Growth = Map<string, number>;

type Workload = (oracle: Oracle, count: number) => Promise<Operation>;

const GATED = 'Gated call';
const GATED_IN_A_CROWD = `Gated call, ${CROWD} people in turn`;

const WORKLOADS: Record<string, Workload> = {
  [GATED]: (oracle) => calling(oracle, 1),
  [GATED_IN_A_CROWD]: (oracle) => calling(oracle, CROWD),
  'Denied call': async (oracle) => refused(await calling(oracle, 1, ['READ:payroll'])),
  Spawn: async (oracle) => {
    const parents = await many(CROWD, () => oracle.open());
    return (turn) => oracle.spawn(inTurn(parents, turn), { declare: false });
  },
  Declaration: async (oracle, count) => {
    const parents = await many(CROWD, () => oracle.open());
    const agents = await many(count, (turn) => oracle.spawn(inTurn(parents, turn), { declare: false }));
    return (turn) => oracle.as(inTurn(agents, turn), '/v1/intents', {});
  },
};

export async function storage(arena: Arena): Promise<void> {
  const count = Math.ceil(COUNT / arena.shrink);
  const growths = new Map<string, Growth>();
  for (const [name, workload] of Object.entries(WORKLOADS)) {
    const oracle = await arena.oracle();
    growths.set(name, await growthOf(oracle, await workload(oracle, count), count));
    await oracle.server.stop();
  }
  report(growths);
  for (const name of [GATED, GATED_IN_A_CROWD]) {
    const bytes = growths.get(name)?.get(WHOLE) ?? NaN;
    goal(`${name}, against ${figure(GOAL_BYTES)} bytes`, bytes / GOAL_BYTES, { atMost: 1 });
  }
}

/** Calls through the SDK's monitor, each with its evidence. Each person has one chain, and one agent in it. */
async function calling(oracle: Oracle, people: number, scope = SCOPE): Promise<Operation> {
  const { url } = oracle.server.http;
  const admin = new Client({ url, apiKey: oracle.adminKey, follow: false });
  const monitor = new Monitor({
    url,
    identity: await registerMonitor(admin, 'service://example.com/monitor'),
  });
  const agents = await many<GovernedAgent>(people, async () => {
    const person = admin.as((await oracle.register()).credential);
    return (await person.open({ purpose: PURPOSE, scope: SCOPE })).spawn({ scope: SCOPE });
  });
  return (turn) => {
    const query = { search: `Revenue of the account numbered ${turn}`, rows: 50 };
    const call = { tool: 'crm.query', scope, arguments: query, cost: { usd_cents: 5 } };
    return monitor.run(inTurn(agents, turn), call, async () => [{ account: turn, revenue: 1200 }]);
  };
}

function refused(operation: Operation): Operation {
  return async (turn) => {
    const outcome = await operation(turn).catch((error: unknown) => error);
    if (!(outcome instanceof RefusedError)) throw new Error('A call that should be denied was not.');
  };
}

async function growthOf(oracle: Oracle, operation: Operation, count: number): Promise<Growth> {
  const before = await sizesOf(oracle);
  await many(count, operation);
  const after = await sizesOf(oracle);
  return new Map([...after].map(([name, bytes]) => [name, (bytes - (before.get(name) ?? 0)) / count]));
}

async function sizesOf(oracle: Oracle): Promise<Map<string, number>> {
  await sleep(SECONDS_AFTER * 1000);
  const sql = postgres(oracle.databaseUrl, { max: 1 });
  try {
    const rows = await sql<{ name: string; bytes: string }[]>`
      select relname::text as name, pg_table_size(oid) as bytes from pg_class
      where relnamespace = current_schema()::regnamespace and relkind in ('r', 'i')
      union all select ${WHOLE}, pg_database_size(current_database()) order by name`;
    return new Map(rows.map(({ name, bytes }) => [name, Number(bytes)]));
  } finally {
    await sql.end();
  }
}

function report(growths: Map<string, Growth>): void {
  const columns = [...growths.values()];
  const names = [...new Set(columns.flatMap((growth) => [...growth.keys()]))];
  const grown = names.filter(
    (name) => name !== WHOLE && columns.some((growth) => (growth.get(name) ?? 0) >= 5),
  );
  table(
    ['Bytes for each', ...growths.keys()],
    [...grown, WHOLE].map((name) => [name, ...columns.map((growth) => (growth.get(name) ?? 0).toFixed())]),
  );
}

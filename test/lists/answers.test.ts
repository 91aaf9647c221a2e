// Each list is held against the routes that read one item, which know nothing of its indexes.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { finished } from '../cascades/support.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { EventStream } from '../support/sse.ts';
import { order, register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { unusedWebhook } from '../webhooks/support.ts';
import { tenant } from './crowd.ts';

const oracle = useOracle({ ORACLE_ROLE: 'api' });
let one, other, callers, cascades;

beforeAll(async () => {
  const { admin } = oracle;
  await succeeding(admin.patch('/v1/policy', { rate_limit_per_second: 10_000 }));
  [one, other] = [await tenant(admin, 'Summarize the revenue'), await tenant(admin, 'Forecast the revenue')];
  const [revoked, narrowed, sponsor] = [
    await one.parent.spawn(),
    await one.parent.spawn(),
    await one.root.spawn(),
  ];
  await Promise.all([revoked.spawn(), narrowed.spawn(), one.parent.spawn(undefined, { declare: false })]);
  await one.agent.spawn(undefined, { co_sponsors: [sponsor.id] });
  const expiring = await other.parent.spawn(undefined, { ttl_seconds: 1 });
  cascades = [
    await succeeding(order(admin, 'revoke', revoked, { grace_seconds: 0 })),
    await succeeding(order(admin, 'revoke', sponsor, { grace_seconds: 0 })),
  ];
  await succeeding(order(admin, 'narrow', narrowed, { scope: ['READ:crm:revenue'], grace_seconds: 600 }));

  const delegate = await staff(admin, 'delegate');
  await oracle.sql(
    `update agents set opened_by = '${delegate.id}' where id in ('${one.root.id}', '${other.root.id}')`,
  );
  await eventually(async () => expect(await expiring.status()).toBe('terminated'));
  const { person, approver, monitor, parent } = one;
  callers = {
    admin,
    person,
    approver,
    monitor,
    delegate,
    root: one.root,
    parent,
    revoked,
    reviewer: await staff(admin, 'reviewer'),
  };
}, 120_000);

async function paged(caller, path: string, query: object): Promise<string[]> {
  const ids: string[] = [];
  // Small pages where there are few items, so that cursors fall everywhere.
  for (let cursor: string | null = ''; cursor !== null;) {
    const search = new URLSearchParams({
      ...query,
      limit: ids.length < 4 ? '2' : '100',
      ...(cursor && { cursor }),
    });
    const page = await succeeding(caller.get(`${path}?${search}`));
    ids.push(...page.items.map(({ id }) => id));
    cursor = page.next_cursor;
  }
  return ids;
}

const LISTS = {
  agents: {
    order: 'root_principal_id, path',
    queries: () => [
      ...['registered', 'pending', 'active', 'grace', 'suspended', 'terminated'].map((status) => ({
        status,
      })),
      { chain_id: one.root.id },
      { root_principal: other.person.made.principal, status: 'terminated' },
      { parent_id: one.agent.id, status: 'suspended' },
      { parent_id: other.parent.id, status: 'terminated' },
      { q: 'forecast' },
    ],
  },
  intents: {
    order: 'position',
    queries: () => [
      { status: 'ended' },
      { status: 'pending' },
      { chain_id: one.root.id, status: 'bound' },
      { agent_id: one.agent.id },
    ],
  },
  actions: {
    order: 'position',
    queries: () => [
      { external_id: 'call_1' },
      { chain_id: one.root.id },
      { task_id: one.agent.made.intent.task_id },
    ],
  },
  approvals: {
    order: 'position',
    queries: () => [{ status: 'pending' }, { status: 'ended' }, { agent_id: one.waiting.id }],
  },
};

function matches(item, query: object): boolean {
  return Object.entries(query).every(([name, value]) =>
    name === 'q' ? item.purpose.toLowerCase().includes(value) : item[name] === value,
  );
}

describe.each(['down', 'up'])('with the worker %s', (worker) => {
  beforeAll(async () => {
    if (worker === 'down') return;
    await oracle.start({ ORACLE_ROLE: 'all' });
    for (const cascade of cascades) await finished(oracle.admin, cascade);
  });

  test.each(Object.keys(LISTS))(
    'a list of %s has just what the caller can read one by one',
    async (name) => {
      const { order: columns, queries } = LISTS[name];
      const stored = await oracle.sql(`select id from ${name} order by ${columns}`);
      const found = new Set<string>();
      for (const [who, caller] of Object.entries(callers).slice(0, worker === 'up' ? 2 : undefined)) {
        const answers = await Promise.all(stored.map(({ id }) => caller.get(`/v1/${name}/${String(id)}`)));
        const readable = answers.filter(({ status }) => status === 200).map(({ body }) => body);
        for (const query of [{}, ...queries()]) {
          const expected = readable.filter((item) => matches(item, query)).map(({ id }) => id);
          expect([who, query, await paged(caller, `/v1/${name}`, query)]).toEqual([who, query, expected]);
          if (expected.length > 0) found.add(JSON.stringify(query));
        }
      }
      expect(found.size).toBeGreaterThanOrEqual(queries().length);
    },
    120_000,
  );
});

test('a subtree of over a hundred agents is listed whole, after a long run of rows that are not its own', async () => {
  const root = await (await register(oracle.admin)).open();
  const wide = await root.spawn();
  await Promise.all(Array.from({ length: 20 }, () => root.spawn()));
  await Promise.all(Array.from({ length: 101 }, () => wide.spawn(undefined, { declare: false })));
  const below = [await wide.spawn(), await wide.spawn(), await wide.spawn()];
  expect(await paged(wide, '/v1/intents', {})).toEqual([wide, ...below].map(({ made }) => made.intent.id));
  callers.wide = wide;
});

test('a replay has the notices of the agents that the caller can read, and an approver its own', async () => {
  const rows = await oracle.sql(
    'select index, agent_id, notice from ledger where notice is not null order by index',
  );
  const last = Number(rows.at(-1)!.index);
  for (const [who, caller] of Object.entries(callers)) {
    const agents = new Set((await caller.all('/v1/agents')).map(({ id }) => id));
    const expected = rows.filter(
      ({ agent_id, notice }) =>
        agents.has(agent_id) ||
        (who === 'reviewer' && notice.type.startsWith('intent.')) ||
        (who === 'approver' && notice.approval_id === one.waiting.made.intent.id),
    );
    const stream = await EventStream.open(caller, { query: '?after=-1' });
    const received = () => stream.received.map(({ id }) => Number(id)).filter((index) => index <= last);
    await eventually(() =>
      expect([who, received()]).toEqual([who, expected.map(({ index }) => Number(index))]),
    );
    await stream.close();
  }
});

test('a range of times finds entries that are out of order, in any span of the ledger', async () => {
  const [{ index }] = await oracle.sql(`
    with body as (insert into loose_bodies values (gen_random_uuid(), '{}') returning id)
    insert into ledger (index, id, time, type)
    select max(index) + 1, (select id from body), '2001-02-03T00:00:00Z', 'DCTX' from ledger returning index`);
  const indices = async (query: string) =>
    (await oracle.admin.all(`/v1/ledger?${query}`)).map((item) => item.index);
  expect(Number(index)).toBeGreaterThan(256);
  expect(await indices('until=2001-02-03T00:00:00Z')).toEqual([Number(index)]);
  expect(await indices('since=2001-02-03T00:00:01Z')).toEqual([...Array(Number(index)).keys()]);
});

test('keys, rules and webhooks come in pages', async () => {
  const { admin } = oracle;
  for (const name of ['a', 'b', 'c']) {
    await succeeding(admin.put(`/v1/rules/${name}`, { when: 'false', effect: 'deny' }));
    await unusedWebhook(admin);
  }
  for (const path of ['/v1/keys', '/v1/rules', '/v1/webhooks']) {
    const first = await succeeding(admin.get(`${path}?limit=2`));
    const rest = await succeeding(admin.get(`${path}?cursor=${first.next_cursor}`));
    expect(first.items).toHaveLength(2);
    expect({ ...rest, items: [...first.items, ...rest.items] }).toEqual(await succeeding(admin.get(path)));
  }
});

// Filters and totals are held against the route that reads one action, which knows nothing of their indexes.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { fits } from '#protocol/wire';
import { Oracle } from '#sdk';
import { succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { metersOf } from '../support/gates.ts';
import { signer } from '../support/monitors.ts';
import { order, register, staff } from '../support/trees.ts';

const PAYROLL = 'READ:files:hr/payroll.csv';
const DEEP = `READ:files:${'a/'.repeat(20)}`;
const CALLS = [
  { tool: 'files.read', scope: [PAYROLL], cost: { usd_cents: 5, tokens: 100 } },
  { tool: 'files.read', scope: [`${PAYROLL}.bak`, `${DEEP}x`], cost: { usd_cents: 2 } },
  { tool: 'files.list', scope: ['READ:files:hr'] },
  { tool: '=mail.send', scope: ['SEND:mail'], cost: { usd_cents: 1 } },
  { tool: '=mail.send', scope: ['SEND:mail', PAYROLL], cost: { usd_cents: 7 }, observe: true },
  { tool: 'files.list', scope: [`${DEEP}y`], observe: true },
];
const SEEN = [{ cost: { usd_cents: 3 } }, undefined, { outcome: 'not_executed' }, { cost: { rows: 9 } }];
const DAYS = ['2026-03-18T23:59:59.999Z', '2026-03-19T00:00:00.000Z', '2026-03-19T23:30:00.000Z'];

const oracle = new Deployment({ ORACLE_ROLE: 'api' });
let zoe, bob, root, parent, callers;
const readable = new Map();

beforeAll(async () => {
  await oracle.create();
  await oracle.sql(`do $$ begin
    execute format('alter database %I set timezone = ''Pacific/Kiritimati''', current_database()); end $$`);
  await oracle.start();
  const { admin } = oracle;
  await succeeding(admin.patch('/v1/policy', { rate_limit_per_second: 0 }));
  const grants = ['READ:files'];
  zoe = await register(admin, { principal: 'user://example.com/Zo%C3%AB', grants });
  bob = await register(admin, { grants });
  const [monitor, delegate] = [
    await signer(admin, ['monitor']),
    await signer(admin, ['monitor', 'delegate']),
  ];
  root = await zoe.open();
  parent = await root.spawn(grants, { name: 'planner' });
  const [reader, revoked] = [await parent.spawn(grants, { name: 'reader/ü' }), await parent.spawn()];
  const sponsored = await root.spawn(grants, { co_sponsors: [parent.id] });
  await succeeding(parent.post(`/v1/approvals/${sponsored.made.intent.id}`, { approve: true }));
  const [sealed, bobs] = [await root.spawn(), await bob.open()];
  const agents = [
    root,
    reader,
    revoked,
    sponsored,
    await sealed.spawn(),
    await bobs.spawn(grants, { name: 'reader/ü-1-3f9a1c2e' }),
  ];
  agents.push(await revoked.spawn(), await bob.open());

  const ids = [];
  for (let n = 0; n < 48; n++) {
    const by = n % 5 === 0 ? delegate : monitor;
    const { body } = await by.gate(agents[Math.floor(n / 6)], CALLS[n % 6]);
    if (body.decision && SEEN[n % 4]) await succeeding(by.report(body, SEEN[n % 4]));
    ids.push(body.id ?? body.action_id);
  }
  await oracle.sql(`
    update agents set opened_by = '${delegate.id}' where id = '${bobs.id}';
    update actions set created_at = ('{${DAYS}}'::timestamptz[])[1 + (position / 2) % 3]`);
  await succeeding(order(admin, 'seal', sealed));
  await succeeding(order(admin, 'revoke', revoked));

  const [auditor, forensics] = [await staff(admin, 'auditor'), await staff(admin, 'forensics')];
  callers = { zoe, monitor, delegate, auditor, forensics, root, parent, revoked, sealed };
  callers.stranger = await register(admin);
  for (const caller of Object.values(callers)) {
    const answers = await Promise.all(ids.map((id) => caller.get(`/v1/actions/${id}`)));
    const actions = answers.filter(({ status }) => status === 200).map(({ body }) => body);
    readable.set(
      caller,
      actions.toSorted((a, b) => a.created_at.localeCompare(b.created_at)),
    );
  }
}, 120_000);

afterAll(() => oracle.stop());

const MATCHES = {
  would_refuse: ({ would_refuse }, wanted) => String(would_refuse !== null) === wanted,
  since: ({ created_at }, time) => Date.parse(created_at) >= Date.parse(time),
  until: ({ created_at }, time) => Date.parse(created_at) <= Date.parse(time),
  scope: ({ scope }, token) => scope.some((touched) => fits([touched], [token])),
};

const KEYS = {
  root_principal: (action) => action.root_principal,
  chain: (action) => action.chain_id,
  agent_name: (action) => action.agent_name,
  tool: (action) => action.tool,
  day: (action) => action.created_at.slice(0, 10),
};

const filters = () => [
  {},
  { root_principal: zoe.made.principal },
  { root_principal: bob.made.principal, tool: 'files.read' },
  { root_principal: bob.made.principal, chain_id: root.id },
  { since: DAYS[1] },
  { until: '2026-03-19T05:30:00+05:30' },
  { decision: 'DENIED' },
  { agent_name: 'reader/ü' },
  { agent_name: bob.made.principal },
  { agent_name: 'ü' },
  { would_refuse: 'true' },
  { would_refuse: 'false', decision: 'OBSERVED' },
  { decision: 'OBSERVED', tool: '=mail.send' },
  { decision: 'PERMITTED', chain_id: root.id },
  { scope: PAYROLL },
  { scope: 'READ:files:hr' },
  { scope: 'READ:files:hr/*' },
  { scope: 'READ:files:hr:payroll.csv' },
  { scope: `${DEEP}y` },
  {
    root_principal: zoe.made.principal,
    since: DAYS[1],
    until: DAYS[2],
    scope: PAYROLL,
    decision: 'PERMITTED',
  },
];

function matching(caller, filter) {
  const matches = (action, [name, value]) => MATCHES[name]?.(action, value) ?? action[name] === value;
  return readable.get(caller).filter((action) => Object.entries(filter).every((one) => matches(action, one)));
}

function totalsOf(actions, keyOf) {
  const totals = {};
  for (const action of actions) {
    const blank = { permitted: 0, denied: 0, observed: 0, would_refuse: 0, spent: {}, reserved: {} };
    const total = (totals[keyOf(action)] ??= blank);
    total[action.decision.toLowerCase()]++;
    if (action.would_refuse) total.would_refuse++;
    const meters = action.spent ? total.spent : total.reserved;
    for (const [name, amount] of Object.entries(action.spent ?? action.reserved)) {
      meters[name] = (meters[name] ?? 0) + amount;
    }
  }
  return totals;
}

/** Small pages first, so that cursors fall everywhere. */
async function paged(caller, path, query) {
  const items = [];
  for (let cursor = ''; cursor !== null;) {
    const search = new URLSearchParams({ ...query, limit: cursor ? 100 : 2, ...(cursor && { cursor }) });
    const page = await succeeding(caller.get(`${path}?${search}`));
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

describe.each([
  ['zoe', 30],
  ['monitor', 33],
  ['delegate', 13],
  ['auditor', 42],
  ['forensics', 48],
  ['root', 30],
  ['parent', 24],
  ['revoked', 6],
  ['sealed', 0],
  ['stranger', 0],
])('%s, who may read %i calls', (who, count) => {
  test('gets just those that each filter matches, oldest or newest first', async () => {
    const caller = callers[who];
    expect(readable.get(caller)).toHaveLength(count);
    for (const filter of filters()) {
      const ids = (await paged(caller, '/v1/actions', filter)).map(({ id }) => id);
      expect([filter, ids]).toEqual([filter, matching(caller, filter).map(({ id }) => id)]);
      const newestFirst = await paged(caller, '/v1/actions', { ...filter, order: 'desc' });
      expect([filter, newestFirst.map(({ id }) => id)]).toEqual([filter, ids.toReversed()]);
    }
  });

  test('gets their totals', async () => {
    const groups = Object.keys(KEYS);
    const queries = [
      ...groups.map((group_by) => [{}, group_by]),
      ...filters().map((filter, n) => [filter, groups[n % groups.length]]),
    ];
    for (const [filter, group_by] of queries) {
      const rows = await paged(callers[who], '/v1/usage', { ...filter, group_by });
      const totals = totalsOf(matching(callers[who], filter), KEYS[group_by]);
      const expected = Object.entries(totals).map(([key, total]) => ({ key, ...total }));
      expect([filter, new Set(rows)]).toEqual([filter, new Set(expected)]);
    }
  });
});

test('names are as they were typed, and the totals of an agent are its meters', async () => {
  const { records } = new Oracle({ url: oracle.admin.url, apiKey: bob.secret });
  const rows = [];
  for await (const row of records.usage({ group_by: 'agent_name' })) rows.push(row);
  expect(rows.map(({ key }) => key)).toEqual(['reader/ü', bob.made.principal]);
  const { agent_id } = readable
    .get(callers.auditor)
    .find((action) => action.agent_name === bob.made.principal);
  const { usd_cents } = await metersOf(bob, { id: agent_id });
  const { spent, reserved } = rows[1];
  expect(usd_cents).toMatchObject({ spent: spent.usd_cents, reserved: reserved.usd_cents ?? 0 });
});

test('a person is found by id, and by a URI as people type it', async () => {
  const usage = (root_principal) => oracle.admin.all(`/v1/usage?${new URLSearchParams({ root_principal })}`);
  for (const typed of [zoe.id.toUpperCase(), 'user://example.com/Zoë', ' USER://Example.com/zo%c3%ab ']) {
    expect(await usage(typed)).toMatchObject([{ key: zoe.made.principal }]);
  }
  expect(await usage('user://example.com/nobody')).toEqual([]);
});

test('an erased tree is in no total, even before its actions are deleted', async () => {
  const person = await register(oracle.admin, { grants: ['READ:files'] });
  const chain = await person.open();
  await succeeding(callers.monitor.gate(chain, CALLS[0]));
  expect(await person.all('/v1/usage')).toHaveLength(1);
  await oracle.sql(`delete from agents where id = '${chain.id}'`);
  expect([await person.all('/v1/usage?group_by=tool'), await person.all('/v1/actions')]).toEqual([[], []]);
});

test.each(['group_by=week', 'since=yesterday', 'scope=payroll', 'decision=allowed', 'cursor=x'])(
  '%s is a 400 that names the field',
  async (query) => {
    const errors = [{ path: query.split('=')[0] }];
    expect(await oracle.admin.get(`/v1/usage?${query}`)).toMatchObject({ status: 400, body: { errors } });
  },
);

import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { receiptOf, verify } from '../receipts/support.ts';
import { outcome, recorded } from '../support/answers.ts';
import { succeeding, type Answer, type Client } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { storedTuples } from '../support/ledger.ts';
import { QUERY, signer, type Signer } from '../support/monitors.ts';
import { Member, order, Q4_GRANTS, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';

const oracle = useOracle();
const [CRM, FINANCE] = Q4_GRANTS;
const KINDS = ['spawn.denied', 'intent.denied', 'dct.denied', 'action.denied', 'action.observed'];
let monitor: Signer;
let urls: string[];

beforeAll(async () => {
  monitor = await signer(oracle.admin, ['monitor']);
  urls = [oracle.admin.url, (await oracle.start()).url];
});

const times = (count: number, call: (index: number) => Promise<Answer>) =>
  Promise.all(Array.from({ length: count }, (_, index) => call(index)));

async function tree() {
  const person = await register(oracle.admin);
  const root = await person.open();
  const parent = await root.spawn();
  const agent = await parent.spawn([CRM]);
  const { monitor_token } = await succeeding(agent.post('/v1/monitor-tokens', { audience: monitor.uri }));
  return { person, root, parent, agent, monitor_token, proof: await monitor.proofOf(agent) };
}
type Tree = Awaited<ReturnType<typeof tree>>;

/** Each kind of request in turn, at each process in turn. */
function ask({ agent, monitor_token, proof }: Tree, index: number): Promise<Answer> {
  const at = (member: Member): Client => new Member(urls[index % 2], member.made);
  return [
    () => at(agent).post('/v1/agents', { scope: [CRM] }),
    () => at(agent).post('/v1/intents', { scope: [FINANCE] }),
    () => at(agent).post('/v1/dcts', { ...QUERY, audience: monitor.uri }),
    () => at(monitor).post('/v1/gate', { ...QUERY, monitor_token }),
    () => at(monitor).post('/v1/observations', { ...QUERY, proof, barrier_phase: 'PRE_EXECUTION_GATE' }),
  ][index % KINDS.length]();
}

/** Read from the tables, since a seal hides the agent from the routes. */
async function stored({ id }: Member) {
  const tuples = await storedTuples(oracle, `agent_id = '${id}'`);
  const [{ rows }] = await oracle.sql(`
    select (select count(*) from intents where agent_id = '${id}' and not was_bound)::int
         + (select count(*) from actions where agent_id = '${id}')::int as rows`);
  const of = (...types: string[]) => tuples.filter(({ type }) => types.includes(type));
  const counts = of('refusals.counted').map(({ bytes }) => JSON.parse(bytes).tuple_data.details);
  return { of, rows, refusals: of(...KINDS).length, counts: counts.sort((a, b) => a.total - b.total) };
}

const LOSSES: Record<string, (tree: Tree) => Promise<Answer>> = {
  suspended: ({ person, agent }) => order(person, 'revoke', agent),
  terminated: ({ agent }) => order(agent, 'terminate', agent),
  sealed: ({ parent }) => order(oracle.admin, 'seal', parent),
  'locked down': ({ person }) =>
    oracle.admin.post(`/v1/principals/${person.id}/lockdown`, { reason: 'Taken.' }),
  'in grace': ({ person, parent }) => order(person, 'narrow', parent, { scope: [FINANCE] }),
  'narrowed to nothing': ({ person, agent }) => order(person, 'narrow', agent, { scope: [FINANCE] }),
  'reinstated, and not bound': async ({ person, agent }) => {
    await succeeding(order(person, 'revoke', agent));
    return order(person, 'reinstate', agent);
  },
};

test.each(Object.keys(LOSSES))('an agent that is %s leaves 20 refusals, and then counts', async (loss) => {
  const subject = await tree();
  await succeeding(LOSSES[loss](subject));
  const answers = await times(45, (index) => ask(subject, index));
  expect(answers.filter(({ status, body }) => status === 403 || body.would_refuse)).toHaveLength(45);

  const { of, rows, refusals, counts } = await stored(subject.agent);
  expect(refusals).toBe(20);
  expect(rows).toBe(of('intent.denied', 'action.denied', 'action.observed').length);
  expect(answers.filter(({ body }) => body.intent_id ?? body.action_id).length).toBeLessThanOrEqual(
    rows as number,
  );
  expect(counts[0]).toMatchObject({ total: 21, omitted: 1 });
  expect(counts.length).toBeLessThanOrEqual(4);
  const token = subject.agent.post('/v1/monitor-tokens', { audience: monitor.uri });
  expect((await token).status).toBe(403);
});

test('the ledger comes to hold the exact count of each kind, and the receipt still verifies', async () => {
  const subject = await tree();
  await succeeding(LOSSES.suspended(subject));
  for (let index = 0; index < 20; index++) await ask(subject, index);
  await times(100, (index) => ask(subject, index));
  await eventually(async () => {
    const counts = await recorded(oracle.admin, `agent_id=${subject.agent.id}`, 'refusals.counted');
    expect(counts.at(-1).details).toEqual({
      total: 120,
      omitted: 100,
      omitted_by_event: Object.fromEntries(KINDS.map((kind) => [kind, 20])),
    });
  });
  const jwks = (await oracle.admin.get('/.well-known/jwks.json')).body;
  expect(await verify(await receiptOf(oracle.admin, 'chain', subject.root.id), jwks)).toMatchObject({
    verdict: 'valid',
    story: expect.arrayContaining([expect.stringContaining('REFUSED 120 times')]),
  });
});

test('a retry of a recorded refusal gets its answer and is not counted, and a counted one names no record', async () => {
  const subject = await tree();
  await succeeding(LOSSES.suspended(subject));
  const gate = (id: string) =>
    monitor.post('/v1/gate', { ...QUERY, id, monitor_token: subject.monitor_token });
  const id = randomUUID();
  await times(25, () => gate(id));
  expect((await stored(subject.agent)).refusals).toBe(1);
  await times(19, () => gate(randomUUID()));
  const [again, counted] = [(await gate(id)).body, (await gate(randomUUID())).body];
  expect([again.action_id, counted.action_id]).toEqual([id, undefined]);
  expect(counted).toMatchObject({ code: again.code, reason: again.reason, detail: again.detail });
});

test('an agent with authority has every refusal recorded, and one that loses it again has another 20', async () => {
  const subject = await tree();
  const { person, agent } = subject;
  const overreach = () => times(25, () => agent.post('/v1/agents', { scope: [FINANCE] }));
  await succeeding(LOSSES.suspended(subject));
  await overreach();
  await succeeding(order(person, 'reinstate', agent));
  await succeeding(agent.post('/v1/intents'));
  await overreach();
  expect((await stored(agent)).refusals).toBe(45);
  await succeeding(LOSSES.suspended(subject));
  await overreach();
  expect((await stored(agent)).refusals).toBe(65);
});

test('a security event is recorded every time', async () => {
  const subject = await tree();
  await succeeding(LOSSES.suspended(subject));
  await oracle.tamper(
    `update chain_entries set entry = replace(entry, 'Q4', 'Q3') where agent_id = '${subject.root.id}'`,
  );
  await times(30, () => subject.agent.post('/v1/intents'));
  const { of, refusals } = await stored(subject.agent);
  expect([refusals, of('security.chain_integrity_failure').length]).toEqual([20, 30]);
});

test('an agent that was never bound has 20 intents held, keeps the last, and can still bind', async () => {
  const agent = await (await tree()).parent.spawn([CRM], { declare: false });
  const answers = await times(50, (index) =>
    agent.post('/v1/intents', { purpose: `Something else, ${index}` }),
  );
  const outcomes = await Promise.all(answers.map(outcome));
  expect(outcomes.filter((each) => each === '202')).toHaveLength(20);
  expect(new Set(outcomes)).toEqual(new Set(['202', '403 AGENT_NOT_AUTHORIZED too_many_held_intents']));
  expect(await stored(agent)).toMatchObject({ rows: 20, refusals: 20 });
  expect(await agent.status()).toBe('pending');
  expect(await outcome(agent.post('/v1/intents'))).toBe('201');
});

test('an agent that was narrowed to nothing may end a child, but not keep it going', async () => {
  const { person, parent, agent } = await tree();
  await succeeding(order(person, 'narrow', parent, { scope: ['READ:hr'] }));
  for (const [verb, body] of Object.entries({ renew: { ttl_seconds: 60 }, credential: {} })) {
    expect(await outcome(parent.post(`/v1/agents/${agent.id}/${verb}`, body))).toBe(
      '403 AGENT_NOT_AUTHORIZED no_effective_scope',
    );
  }
  await succeeding(order(parent, 'terminate', agent));
});

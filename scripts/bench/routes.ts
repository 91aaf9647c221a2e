import { randomInt, randomUUID } from 'node:crypto';
import type { GateRequest, SpawnedAgent } from '#protocol/wire';
import { Oracle as Client, Monitor, registerMonitor } from '#sdk';
import { ledgerSize } from './ballast.ts';
import { SCOPE, type Holder, type Oracle } from './oracle.ts';
import { descend } from './workloads.ts';

type Request = () => Promise<unknown>;

/** Sets up, untimed, what one request needs. */
export type Route = () => Request | Promise<Request>;

/** The agent that the routes are about. */
export interface Subject {
  agent: SpawnedAgent;
  /** Gates a call of the agent's, and returns what sends its evidence. */
  call(request?: object): Promise<{ id: string; report: Request }>;
}

/** The routes whose work could depend on how much is stored. `live` gives their agent its history. */
export async function routesOf(
  oracle: Oracle,
  live?: (subject: Subject) => Promise<void>,
): Promise<Record<string, Route>> {
  const { url } = oracle.server.http;
  const admin = new Client({ url, apiKey: oracle.adminKey, follow: false });
  const identity = await registerMonitor(admin, 'service://example.com/monitor');
  const [person, monitor] = [await oracle.register(), new Monitor({ url, identity })];
  const open = (by: Holder): Promise<Holder> =>
    oracle.as(by, '/v1/chains', { purpose: 'Sum up revenue', scope: SCOPE });
  const root = await open(person);
  const agent = await oracle.spawn(await descend(oracle, root, 1));
  const stated = async (request?: object): Promise<GateRequest> => ({
    proof: await oracle.proof(agent, monitor.principal),
    tool: 'crm.query',
    scope: SCOPE,
    cost: { usd_cents: 1 },
    ...request,
  });
  const call: Subject['call'] = async (request) => {
    const permit = await monitor.gate(await stated(request));
    const evidence = await monitor.evidence(permit, { outcome: 'success' });
    return { id: permit.id, report: () => monitor.submit(evidence) };
  };
  await live?.({ agent, call });
  const action = await call({ external_id: 'call-1' });
  await action.report();
  const cascade = await oracle.revoke(await oracle.spawn(root));
  const [opener, size] = [await oracle.register(), await ledgerSize(oracle)];
  const task = agent.intent?.task_id as string;

  const reads = {
    '/v1/principals?q=': person.principal.slice(-12),
    '/v1/principals/': person.id,
    '/v1/agents/': agent.id,
    '/v1/agents?limit=': '20',
    '/v1/agents?chain_id=': root.id,
    '/v1/agents?parent_id=': agent.id,
    '/v1/agents?root_principal=': person.id,
    '/v1/agents?status=': 'suspended&limit=1',
    '/v1/agents?limit=1&status=': 'active',
    '/v1/agents?q=': 'sum%20up',
    '/v1/chains?limit=': '5',
    '/v1/chains?root_principal=': person.id,
    '/v1/intents?chain_id=': root.id,
    '/v1/intents/': agent.intent?.id,
    '/v1/intents?status=': 'pending',
    '/v1/intents?agent_id=': agent.id,
    '/v1/approvals?status=': 'pending',
    '/v1/findings?status=': 'open',
    '/v1/actions/': action.id,
    '/v1/actions?external_id=': 'call-1',
    '/v1/actions?chain_id=': root.id,
    '/v1/actions?task_id=': task,
    '/v1/actions?decision=': 'DENIED',
    '/v1/actions?tool=': 'mail.send',
    '/v1/actions?would_refuse=': 'true',
    '/v1/actions?agent_name=': 'nobody',
    '/v1/usage?group_by=tool&agent_id=': agent.id,
    '/v1/tasks/': task,
    '/v1/cascades?covers=': agent.id,
    '/v1/cascades?status=': 'waiting',
    '/v1/cascades/': cascade.id,
    '/v1/ledger?chain_id=': root.id,
    '/v1/ledger?order=desc&agent_id=': agent.id,
    '/v1/ledger?root_principal=': person.id,
    '/v1/ledger?external_id=': 'call-1',
    '/v1/ledger?type=': 'rule.saved',
    '/v1/ledger?since=': '2100-01-01T00:00:00Z',
    '/v1/ledger?until=': '2000-01-01T00:00:00Z',
    '/v1/ledger?category=': 'security',
    '/v1/ledger?order=': 'desc&limit=20',
    '/v1/ledger/checkpoint': '',
    '/v1/keys/history': '',
    '/metrics': '',
  };
  const get =
    (path: string): Request =>
    () =>
      oracle.server.http.text({ path, secret: oracle.adminKey });
  const order =
    (verb: string, request: object): Route =>
    async () => {
      const path = `/v1/agents/${(await oracle.spawn(agent)).id}/${verb}`;
      return () => oracle.asAdmin({ path, body: request });
    };
  const reason = 'A benchmark.';
  return {
    ...Object.fromEntries(
      Object.entries(reads).map(([start, rest]) => [`GET ${start}`, () => get(start + rest)]),
    ),
    'GET /v1/agents/{id}/provenance': () => get(`/v1/agents/${agent.id}/provenance`),
    'GET /v1/agents/{id}/children': () => get(`/v1/agents/${agent.id}/children`),
    'GET /v1/agents/{id}/path': () => get(`/v1/agents/${agent.id}/path`),
    'GET /v1/agents/{id}/budget': () => get(`/v1/agents/${agent.id}/budget`),
    'GET /v1/agents/{id}/instructions': () => get(`/v1/agents/${agent.id}/instructions`),
    'GET /v1/principals/{id}/budget': () => get(`/v1/principals/${person.id}/budget`),
    'GET /v1/actions/{id}/receipt': () => get(`/v1/actions/${action.id}/receipt`),
    'GET /v1/tasks/{id}/receipt': () => get(`/v1/tasks/${task}/receipt`),
    'GET /v1/chains/{id}/receipt': () => get(`/v1/chains/${root.id}/receipt`),
    'GET /v1/ledger/inclusion': () => get(`/v1/ledger/inclusion?index=${randomInt(size)}&size=${size}`),
    'GET /v1/ledger/consistency': () => get(`/v1/ledger/consistency?from=${randomInt(1, size)}&to=${size}`),
    'POST /v1/principals': () => () => oracle.register(),
    'POST /v1/chains': () => () => open(opener),
    'POST /v1/agents': () => () => oracle.spawn(agent, { id: randomUUID() }),
    'POST /v1/intents': () => () => oracle.as(agent, '/v1/intents', {}),
    'POST /v1/check': () => () => oracle.allows(agent),
    'POST /v1/proofs': () => () => oracle.proof(agent, monitor.principal),
    'POST /v1/dcts': () => () =>
      oracle.as(agent, '/v1/dcts', { audience: monitor.principal, tool: 'read', scope: SCOPE }),
    'POST /v1/rule-trials': () => () =>
      oracle.asAdmin({
        path: '/v1/rule-trials',
        body: { when: 'depth > 5', effect: 'deny', declarations: 20 },
      }),
    'POST /v1/gate': async () => {
      const request = await stated();
      return () => monitor.gate(request);
    },
    'POST /v1/tuples': async () => (await call()).report,
    'POST /v1/agents/{id}/narrow': order('narrow', { reason, scope: ['READ:crm:revenue:q4'] }),
    'POST /v1/agents/{id}/revoke': order('revoke', { reason }),
    'POST /v1/agents/{id}/terminate': order('terminate', { reason }),
    'POST /v1/agents/{id}/seal': order('seal', { reason }),
    'POST /v1/agents/{id}/renew': order('renew', { ttl_seconds: 100_000 }),
    'POST /v1/agents/{id}/credential': order('credential', {}),
    'POST /v1/principals/{id}/lockdown': async () => {
      const target = await oracle.register();
      await open(target);
      return () => oracle.asAdmin({ path: `/v1/principals/${target.id}/lockdown`, body: { reason } });
    },
  };
}

import { appendFile, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { MonitorProxy, readConfig, Servers, Spool } from '#monitor';
import { monitoredChain, Relay } from '../sdk/support.ts';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { eventually } from '../support/waiting.ts';
import { afterTest, connect, outcomesOf, refusal, Site } from './support.ts';

const oracle = useOracle();
const NO_ADMIN = { ORACLE_API_KEY: '' };
const QUERY = ['query', { table: 'q4' }] as const;

/** The monitor reaches the Oracle through a relay, which a test can cut. */
async function running(flags: string[] = [], changes = {}) {
  const relay = Object.assign(new Relay(), { target: oracle.admin.url });
  await relay.start();
  afterTest(() => relay.stop());
  const site = await Site.create(relay.url);
  const args = [...(await site.books(changes)), ...flags];
  const started = await site.start(args);
  const client = await connect(started.server);
  return {
    ...started,
    site,
    args,
    relay,
    client,
    settlesAs: (...outcomes: string[]) =>
      eventually(async () => expect(await outcomesOf(oracle.admin, started.agentId)).toEqual(outcomes)),
    /** Starts a call, and resolves once its effect has happened. Its answer waits for `release`. */
    async hold() {
      const answer = client.say('hold').catch(() => 'lost');
      await eventually(async () => expect(await site.effects()).toContain('hold'));
      return { answer, release: () => site.write('effects.release', '') };
    },
    /** Port 0 is no address, so the relay fails every request. */
    cut: () => (relay.target = 'http://127.0.0.1:0'),
    mend: () => (relay.target = oracle.admin.url),
  };
}

test('killing the monitor in mid-call never repeats the effect, and leaves evidence that it may have run', async () => {
  const { site, args, cli, client, hold, settlesAs } = await running(['--calls', '2']);
  await hold();
  await cli.stop('SIGKILL');
  await appendFile(join(await site.home(), 'evidence', (await site.spooled())[0]), '{"torn');

  await site.start(args, NO_ADMIN);
  await settlesAs('unknown');
  expect(await client.say(...QUERY)).toBe('{"table":"q4"}');
  expect(await client.say(...QUERY)).toMatch(refusal('BUDGET_EXCEEDED'));
  expect(await site.effects()).toEqual(['hold', 'query']);
  await eventually(async () => expect(await site.spooled()).toEqual([]));
});

test('without the Oracle it refuses, and evidence waits on disk through a kill', async () => {
  const { site, args, cli, client, hold, cut, mend, settlesAs } = await running();
  const { answer, release } = await hold();
  cut();
  await release();
  expect(await answer).toBe('{}');
  expect(await client.say(...QUERY)).toMatch(refusal('UNREACHABLE'));
  await expect(client.listTools()).rejects.toThrow(/UNREACHABLE/);
  await cli.stop('SIGKILL');

  await site.start(args);
  expect(await site.spooled()).toHaveLength(1);
  mend();
  await settlesAs('success');
  await eventually(async () => expect(await site.spooled()).toEqual([]));
  expect(await site.effects()).toEqual(['hold']);
});

test("a lost answer of the gate's makes one permit and one effect", async () => {
  const { site, relay, client, settlesAs } = await running();
  let losses = 1;
  relay.meddle = (path, body) => (path === '/v1/gate' && losses-- > 0 ? undefined : body);
  expect(await client.say(...QUERY)).toBe('{"table":"q4"}');
  await settlesAs('success');
  expect([losses, await site.effects()]).toEqual([-1, ['query']]);
});

test('a call whose evidence cannot be kept is not made', async () => {
  const { site, client, settlesAs } = await running();
  await rm(join(await site.home(), 'evidence'), { recursive: true });
  expect(await client.say(...QUERY)).toMatch(refusal('cannot keep evidence'));
  await settlesAs('not_executed');
  expect(await site.effects()).toEqual([]);
});

test('a call whose client leaves just after the permit is not made, and the disk is not blamed', async () => {
  const { root, monitor, actions } = await monitoredChain(oracle);
  const site = await Site.create(oracle.admin.url);
  const [, config] = await site.books({ tools: { query: { scope: ['READ:crm'] } } });
  const servers = new Servers(await readConfig(config), '1', console.warn);
  const spool = await Spool.open(site.path('evidence'), monitor, console.warn);
  const proxy = new MonitorProxy({ monitor, servers, spool });
  afterTest(() => proxy.stop().then(() => spool.close()));
  let isPermitted = false;
  const gate = monitor.gate.bind(monitor);
  monitor.gate = (request) => gate(request).finally(() => (isPermitted = true));

  const call = proxy.call({
    token: await root.monitorToken(monitor.principal),
    method: 'tools/call',
    params: { name: 'query', arguments: { table: 'q4' } },
    caller: { abilities: [] },
    cancelled: new AbortController().signal,
    isGone: () => isPermitted,
    patienceMs: 0,
  });
  await expect(call).rejects.toThrow('had no effect. The client has gone.');
  await eventually(async () => expect(await actions()).toMatchObject([{ outcome: 'not_executed' }]));
  expect(await site.effects()).toEqual([]);
});

test('a server that dies or stalls in mid-call is not asked again, and serves the next call', async () => {
  const { site, client, settlesAs } = await running([], { timeout_seconds: 5 });
  expect(await client.say('crash')).toMatch(/^ERROR .*may have taken effect/);
  const progress = [];
  const stalled = await client.callTool({ name: 'hold' }, { onprogress: (step) => progress.push(step) });
  expect([stalled.content[0].text, progress]).toEqual([
    expect.stringMatching(/timed out/),
    [{ progress: 1 }],
  ]);
  expect(await site.effects()).toEqual(['crash', 'hold']);
  await settlesAs('unknown', 'unknown');
});

test('a stop lets a call finish, delivers its evidence and ends the server', async () => {
  const { site, cli, client, server, hold, agentId } = await running();
  const { pid } = JSON.parse(await client.say('about'));
  const { answer, release } = await hold();
  const exited = cli.stop();
  await eventually(async () => expect((await fetch(server.url)).status).toBe(503));
  await release();

  expect([await answer, await exited]).toEqual(['{}', 0]);
  expect(() => process.kill(pid, 0)).toThrow(/ESRCH/);
  expect(await outcomesOf(oracle.admin, agentId)).toEqual(['success', 'success']);
  expect(await site.spooled()).toEqual([]);
});

test('the same command keeps its config, its spending and its revocation, until told to start over', async () => {
  const { site, args, cli, client, config, agentId } = await running(['--calls', '1']);
  await client.say(...QUERY);
  expect(await site.complaint(args)).toMatch(/^1 .*already running/);
  await cli.stop();
  const state = join(await site.home(), 'state.json');
  expect((await stat(state)).mode & 0o777).toBe(0o600);
  expect(await readFile(state, 'utf8')).not.toMatch(new RegExp(`oracle_agent_|${ADMIN_KEY}`));

  // A slip in the command makes a grant apart, which the client's token does not reach.
  const slip = await site.start(args.slice(0, -2));
  expect(slip.agentId).not.toBe(agentId);
  await slip.cli.stop();

  const second = await site.start(args);
  expect(second.config).toEqual(config);
  expect(await client.say(...QUERY)).toMatch(refusal('BUDGET_EXCEEDED'));
  await succeeding(oracle.admin.post(`/v1/agents/${agentId}/revoke`, { reason: 'A test says so.' }));
  await second.cli.stop();

  const third = await site.start(args);
  expect(await client.say(...QUERY)).toMatch(refusal('AGENT_NOT_AUTHORIZED'));
  await third.cli.stop();

  const fresh = await site.start([...args, '--new-grant']);
  expect(await (await connect(fresh.server)).say(...QUERY)).toBe('{"table":"q4"}');
  await expect(client.say(...QUERY)).rejects.toThrow(/with the grant's token/);
  expect((await succeeding(oracle.admin.get(`/v1/agents/${agentId}`))).status).toBe('terminated');
});

test('a voided token is replaced at the next start with the budget as it was, and an ended grant is not', async () => {
  const { site, args, cli, client, token, agentId } = await running(['--calls', '1']);
  await client.say(...QUERY);
  await succeeding(oracle.admin.post(`/v1/agents/${agentId}/credential`));
  expect(await client.say(...QUERY)).toMatch(refusal('MONITOR_TOKEN_INVALID'));
  await cli.stop();
  expect(await site.complaint(args, NO_ADMIN)).toMatch(/^1 .*set ORACLE_API_KEY to an admin's key/s);

  const second = await site.start(args);
  expect(second.token).not.toBe(token);
  expect(await (await connect(second.server)).say(...QUERY)).toMatch(refusal('BUDGET_EXCEEDED'));
  await second.cli.stop();

  await succeeding(oracle.admin.post(`/v1/agents/${agentId}/terminate`, { reason: 'A test says so.' }));
  expect(await site.complaint(args)).toMatch(/^1 .*Add --new-grant/s);
});

import { createHash, randomUUID } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { expect, test } from '@jest/globals';
import { Oracle, registerMonitor } from '#sdk';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { eventually } from '../support/waiting.ts';
import { connect, refusal, Site } from './support.ts';

const oracle = useOracle();
const purpose = 'Read the reports of the quarter';
const UNHELD = refusal('SCOPE_CONTAINMENT_FAILURE');
const admin = () => new Oracle({ url: oracle.admin.url, apiKey: ADMIN_KEY, follow: false });

function person(grants: string[], roles?) {
  return admin().principals.add({
    principal: `user://example.com/${randomUUID()}`,
    type: 'human',
    grants,
    roles,
  });
}

async function preset() {
  const site = await Site.create(oracle.admin.url, { 'q4/public/a.txt': 'a', 'q4/pay.txt': 'pay' });
  return { site, args: ['--preset', 'filesystem', '--mount', `q4=${site.path('q4')}`] };
}

async function asMonitor() {
  const identity = await registerMonitor(admin(), `service://example.com/${randomUUID()}`);
  return { audience: identity.principal, env: { ORACLE_MONITOR: JSON.stringify(identity) } };
}

async function clientOf(agent, { url }, audience: string) {
  return connect({ url, headers: { authorization: `Bearer ${await agent.monitorToken(audience)}` } });
}

async function recordOf({ principal }): Promise<string[]> {
  const actions = await oracle.admin.all('/v1/actions');
  return actions
    .filter((one) => one.root_principal === principal)
    .map(({ decision, scope }) => `${decision} ${scope[0]}`);
}

test("a sub-agent uses the preset in its own scope and on its person's record, and --read-only binds it too", async () => {
  const { site, args } = await preset();
  const { server } = await site.start([...args, '--read-only']);
  const { identity } = JSON.parse(await readFile(`${await site.home()}/state.json`, 'utf8'));
  const owner = await person(['READ:fs', 'WRITE:fs']);
  const root = await admin().as(owner.api_key).open({ purpose, scope: owner.grants });
  const child = await root.spawn({ scope: ['READ:fs:q4/public', 'WRITE:fs:q4/public'] });
  const client = await clientOf(child, server, identity.principal);

  expect(await client.toolNames()).not.toContain('write_file');
  expect(await client.say('read_text_file', { path: 'public/a.txt' })).toBe('a');
  expect(await client.say('read_text_file', { path: 'pay.txt' })).toMatch(UNHELD);
  expect(await client.say('write_file', { path: 'public/b.txt', content: 'b' })).toMatch(UNHELD);
  expect(await readdir(site.path('q4/public'))).toEqual(['a.txt']);
  expect((await recordOf(owner)).slice(0, 2)).toEqual([
    'PERMITTED READ:fs:q4/public/a.txt',
    'DENIED READ:fs:q4/pay.txt',
  ]);
});

test("with a monitor's identity and no key, the preset serves only agents that bring a token", async () => {
  const { site, args } = await preset();
  const { audience, env } = await asMonitor();
  const { server, token } = await site.start(args, { ...env, ORACLE_API_KEY: '' });
  const owner = await person(['READ:fs']);
  const root = await admin().as(owner.api_key).open({ purpose, scope: owner.grants });
  expect(token).toBe('MONITOR_TOKEN');
  expect(await (await clientOf(root, server, audience)).say('read_text_file', { path: 'pay.txt' })).toBe(
    'pay',
  );
});

test('the admin who starts it approves the calls that hold_exfiltration holds', async () => {
  const site = await Site.create(oracle.admin.url);
  const grant = { purpose, scope: ['READ:books'], terms: { policies: ['hold_exfiltration'] } };
  const tools = { query: { scope: ['READ:books:{table}'], marks: ['private', 'untrusted'] } };
  const client = await connect((await site.start(await site.books({ grant, tools }))).server);
  const first = await client.say('query', { table: 'sales' });
  const held = client.say('query', { table: 'sales' });
  const { id } = await eventually(async () => {
    const [pending] = await oracle.admin.all('/v1/approvals?status=pending');
    expect(pending).toBeDefined();
    return pending;
  });
  await admin().approvals.vote(id, { approve: true });
  expect(await held).toBe(first);
});

test('each person who starts it gets a chain of their own, within what they hold, and keeps it', async () => {
  const { site, args } = await preset();
  const [first, second] = [await person(['READ:fs:q4/public']), await person(['READ:fs', 'WRITE:fs'])];
  const read = async (env, path = 'public/a.txt') => {
    const { server, cli, agentId } = await site.start(args, env);
    const text = await (await connect(server)).say('read_text_file', { path });
    await cli.stop();
    return { agentId, text };
  };
  expect(await site.complaint(args, { ORACLE_API_KEY: first.api_key })).toMatch(/^1 .*monitor add URI/s);

  const own = await read({ ORACLE_API_KEY: first.api_key, ...(await asMonitor()).env });
  expect((await read({ ORACLE_API_KEY: second.api_key }, 'pay.txt')).text).toBe('pay');
  expect(await read({ ORACLE_API_KEY: first.api_key }, 'pay.txt')).toEqual({
    ...own,
    text: expect.stringMatching(UNHELD),
  });
  expect(await read({ ORACLE_API_KEY: '' })).toEqual(own);
  const permitted = 'PERMITTED READ:fs:q4/public/a.txt';
  expect(await recordOf(first)).toEqual([permitted, 'DENIED READ:fs:q4/pay.txt', permitted]);
  expect(await recordOf(second)).toEqual(['PERMITTED READ:fs:q4/pay.txt']);

  const renewed = site.run([...args, '--setup', '--new-grant', '--json'], { ORACLE_API_KEY: first.api_key });
  expect(await renewed.exited).toBe(0);
  expect(JSON.parse(renewed.stdout)).toMatchObject({
    person: first.principal,
    effective_scope: first.grants,
  });
  expect((await admin().agents.get(own.agentId)).status).toBe('terminated');
});

test('an admin who holds the scope gets their own chain, and a grant for one upstream lets others in only if told to', async () => {
  const site = await Site.create(oracle.admin.url);
  const owner = await person(['READ:books', 'PAY:books'], ['admin']);
  const [args, env] = [await site.books(), { ORACLE_API_KEY: owner.api_key }];
  const shut = await site.start(args, env);
  const { identity } = JSON.parse(await readFile(`${await site.home()}/state.json`, 'utf8'));
  const other = await person(['READ:books:q3']);
  const agent = await admin().as(other.api_key).open({ purpose, scope: other.grants });

  await expect(clientOf(agent, shut.server, identity.principal)).rejects.toThrow(/--any-agent/);
  await shut.cli.stop();

  const { server } = await site.start([...args, '--any-agent'], env);
  await (await connect(server)).say('query', { table: 'q4' });
  await (await clientOf(agent, server, identity.principal)).say('query', { table: 'q3' });
  expect([await recordOf(owner), await recordOf(other)]).toEqual([
    ['PERMITTED READ:books:q4'],
    ['PERMITTED READ:books:q3'],
  ]);
});

test('the folder that release 0.1.0 kept gives the same token, with any key that cannot make a grant, and stays shut to others', async () => {
  const { site, args } = await preset();
  const { audience, env } = await asMonitor();
  const grant = { purpose: 'Read the files of q4 over MCP', scope: ['READ:fs:q4'] };
  const role = await admin().principals.add({
    principal: `role://mcp/${randomUUID()}`,
    type: 'organizational_role',
    grants: grant.scope,
  });
  const agent = await admin().as(role.api_key).open(grant);
  const client = { agentId: agent.id, token: await agent.monitorToken(audience) };
  // Its name and its members, as that release wrote them.
  const named = JSON.stringify([oracle.admin.url, [{ folder: site.path('q4'), name: 'q4' }], grant]);
  const folder = `data/monitors/filesystem-${createHash('sha256').update(named).digest('hex').slice(0, 12)}`;
  await site.write(
    `${folder}/state.json`,
    JSON.stringify({ identity: JSON.parse(env.ORACLE_MONITOR), client }),
  );

  const stranger = await admin()
    .as((await person(['READ:fs'])).api_key)
    .open(grant);
  for (const key of ['', ADMIN_KEY, (await person(['READ:crm'])).api_key]) {
    const { server, token, cli } = await site.start([...args, '--read-only'], { ORACLE_API_KEY: key });
    expect([token, await (await connect(server)).say('read_text_file', { path: 'pay.txt' })]).toEqual([
      client.token,
      'pay',
    ]);
    await expect(clientOf(stranger, server, audience)).rejects.toThrow(/--any-agent/);
    await cli.stop();
  }
});

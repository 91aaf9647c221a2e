// What the MCP monitor and the guard keep in the data folder.
//
// They find their files by a digest of the Oracle's address and of local paths, which differ in each run. So a check
// gives the files the names that 0.2.0 would have given them here. A release that looks elsewhere loses users' files.
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, jest } from '@jest/globals';
import { filesystemPreset } from '#monitor';
import { digestOf } from '#protocol/wire';
import { Oracle } from '#sdk';
import { Access } from '../../../apps/cli/src/guard/access.ts';
import { afterTest, connect, outcomesOf, refusal, Site } from '../../monitor/support.ts';
import { Relay } from '../../sdk/support.ts';
import { ADMIN_KEY } from '../../support/deployment.ts';
import { cleanEnvironment } from '../../support/processes.ts';
import { eventually } from '../../support/waiting.ts';
import type { Kept } from './kept.ts';

const NO_KEY = { ORACLE_API_KEY: '' };
const keyOf = (value: unknown) => digestOf(value).slice(0, 12);
const copy = (from: string, to: string) => cp(from, to, { recursive: true });

function homeIn(site: Site, name: string, source: unknown, grant: object): string {
  return site.path(`data/monitors/${name}-${keyOf([site.oracleUrl, source, grant])}`);
}

/** Its grant is for one call. That call ran, and the Oracle went away before its evidence was sent. */
export const mcpMonitor: Kept = {
  async store({ admin, folder }) {
    const relay = Object.assign(new Relay(), { target: admin.url });
    await relay.start();
    afterTest(() => relay.stop());
    const site = await Site.create(relay.url);
    const grant = {
      purpose: 'Keep the books of the quarter',
      scope: ['READ:books'],
      terms: { budget: { calls: 1 } },
    };
    const args = await site.books({ grant });
    const { cli, server, token, agentId } = await site.start(args);
    const answer = (await connect(server)).say('hold');
    await eventually(async () => expect(await site.effects()).toEqual(['hold']));
    relay.stop();
    await site.write('effects.release', '');
    await answer;
    await cli.stop();
    expect(await site.spooled()).toHaveLength(1);
    await copy(homeIn(site, 'books', args[1], grant), join(folder, 'mcp-monitor'));
    return { grant, token, agentId };
  },
  async check({ admin, folder }, { grant, token, agentId }) {
    const site = await Site.create(admin.url);
    const args = await site.books({ grant });
    await copy(join(folder, 'mcp-monitor'), homeIn(site, 'books', args[1], grant));
    expect(await outcomesOf(admin, agentId)).not.toContain('success');
    const started = await site.start(args, NO_KEY);
    expect(started.token).toBe(token);
    await eventually(async () => expect(await site.spooled()).toEqual([]));
    expect(await outcomesOf(admin, agentId)).toEqual(['success']);
    expect(await (await connect(started.server)).say('query', { table: 'q4' })).toMatch(
      refusal('BUDGET_EXCEEDED'),
    );
    expect(await site.effects()).toEqual([]);
  },
};

async function presetAt(url: string) {
  const site = await Site.create(url, { 'docs/a.txt': '' });
  const mounts = [{ name: 'docs', folder: site.path('docs') }];
  const setUp = async (env = {}) => {
    const cli = site.run(
      ['--preset', 'filesystem', '--mount', `docs=${site.path('docs')}`, '--setup', '--json'],
      env,
    );
    expect([await cli.exited, cli.stderr]).toEqual([0, '']);
    const { monitor, agent_id, status } = JSON.parse(cli.stdout);
    return { monitor, agent_id, status };
  };
  return { mounts, setUp, home: ({ name, grant }) => homeIn(site, name, mounts, grant) };
}

/** The preset's grant is part of its folder's name, so a new wording of that grant would lose the folder. */
export const mcpPreset: Kept = {
  async store({ admin, folder }) {
    const { mounts, setUp, home } = await presetAt(admin.url);
    const printed = await setUp();
    const { name, grant } = filesystemPreset(mounts, false, false);
    await copy(home({ name, grant }), join(folder, 'mcp-preset'));
    return { name, grant, printed };
  },
  async check({ admin, folder }, { printed, ...plan }) {
    const { setUp, home } = await presetAt(admin.url);
    await copy(join(folder, 'mcp-preset'), home(plan));
    expect(await setUp(NO_KEY)).toEqual(printed);
  },
};

/** What `trust-oracle guard` does with an admin's key before it starts Claude Code, and then one call. */
async function guardedCall({ oracleUrl: url, root }: Site) {
  const env = jest.replaceProperty(process, 'env', { ...cleanEnvironment(), ORACLE_URL: url, USER: 'me' });
  const notes = jest.spyOn(console, 'error').mockReturnValue();
  afterTest(() => [env.restore(), notes.mockRestore()]);
  const access = await Access.open(new Oracle({ apiKey: ADMIN_KEY }), root);
  const scope = ['READ:fs:project'];
  const [monitor, owner] = [await access.monitor(false), await access.owner(scope)];
  const agent = await owner.open({ purpose: 'Read the project', scope });
  const { decision } = await monitor.gate({
    proof: await agent.proof(monitor.principal),
    tool: 'Read',
    scope,
    arguments: {},
  });
  return { monitor: monitor.principal, role: (await owner.principals.get('me')).principal, decision };
}

const accessIn = (site: Site) => site.path(`access-${keyOf(site.oracleUrl)}.json`);

export const guardAccess: Kept = {
  async store({ admin, folder }) {
    const site = await Site.create(admin.url);
    const used = await guardedCall(site);
    await copy(accessIn(site), join(folder, 'guard-access.json'));
    return used;
  },
  async check({ admin, folder }, used) {
    const site = await Site.create(admin.url);
    await copy(join(folder, 'guard-access.json'), accessIn(site));
    expect(await guardedCall(site)).toEqual({ ...used, decision: 'PERMITTED' });
  },
};

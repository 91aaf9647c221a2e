import { expect, test } from '@jest/globals';
import { Monitor } from '#sdk';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { Cli } from '../support/processes.ts';
import { CRM, opened, Q3, Q4 } from './support.ts';

const oracle = useOracle();
const TRICKY = 'Plan a party\u001b[2J\nforged line\u009b\u202e';

async function command(apiKey, ...args) {
  const cli = new Cli(args, { ORACLE_URL: oracle.admin.url, ORACLE_API_KEY: apiKey });
  return { code: await cli.exited, stdout: cli.stdout, stderr: cli.stderr };
}

async function json(apiKey, ...args) {
  return JSON.parse((await command(apiKey, ...args, '--json')).stdout);
}

test('principal add prints a key that works', async () => {
  const { stdout } = await command(
    ADMIN_KEY,
    'principal',
    'add',
    'user://example.com/a',
    '--grant',
    Q3,
    Q4,
    '--role',
    'auditor',
  );
  const { body } = await oracle.admin.as(/ORACLE_API_KEY=(\S+)/.exec(stdout)[1]).get('/v1/principals/me');
  expect(body).toMatchObject({ type: 'human', grants: [Q3, Q4], roles: ['auditor'] });
});

test('principal add, run twice, names the command that changes a principal', async () => {
  const add = () => command(ADMIN_KEY, 'principal', 'add', 'user://example.com/twice');
  await add();
  expect(await add()).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('is registered already. Change it with `trust-oracle principal set`'),
  });
});

test.each([
  [['service://example.com/nightly'], 'service'],
  [['role://example.com/finance'], 'organizational_role'],
  [['service://example.com/odd', '--type', 'human'], 'human'],
])('principal add %j registers a %s', async (args, type) => {
  expect((await json(ADMIN_KEY, 'principal', 'add', ...args)).type).toBe(type);
});

test('lists may be written with commas, and a comma within a name stays', async () => {
  const grants = [`${Q3},${Q4},`, 'READ:fs:Q4, final.pdf'];
  const args = ['user://example.com/commas', '--grant', ...grants, '--role', 'auditor,reviewer'];
  expect(await json(ADMIN_KEY, 'principal', 'add', ...args)).toMatchObject({
    grants: [Q3, Q4, 'READ:fs:Q4, final.pdf'],
    roles: ['auditor', 'reviewer'],
  });
  const { root, apiKey } = await opened(oracle, { follow: false });
  const narrowed = await json(apiKey, 'narrow', root.id, '--scope', `${Q3},${Q4}`, '--reason', 'Audit');
  expect(narrowed.kept).toEqual([Q3, Q4]);
});

test('with no terminal, narrow changes nothing for a token that matches nothing, unless it is given --yes', async () => {
  const { root, apiKey } = await opened(oracle, { follow: false });
  const { ceiling } = root.state;
  const narrowing = ['narrow', root.id, '--scope', Q4, 'READ:cmr', '--reason', 'Audit'];
  expect(await command(apiKey, ...narrowing)).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(new RegExp(`matches READ:cmr.*keep ${Q4}.*--yes`)),
  });
  expect((await command(apiKey, ...narrowing, '--dry-run')).stdout).toContain('matches READ:cmr');
  expect((await root.refresh()).ceiling).toEqual(ceiling);
  expect(await json(apiKey, ...narrowing, '--yes')).toMatchObject({ kept: [Q4], unmatched: ['READ:cmr'] });
});

test('narrow asks about a list within one token, and not about a comma in a file name', async () => {
  const { root, apiKey } = await opened(oracle, { follow: false });
  const narrowing = (...scope) => ['narrow', root.id, '--scope', ...scope, '--reason', 'Audit'];
  expect(await command(apiKey, ...narrowing('READ:crm:revenue,deals'))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/READ:crm:revenue,deals names one thing.*--yes/),
  });
  const files = ['READ:crm:Q4, final.pdf', 'READ:crm:files/a,b.csv'];
  expect((await json(apiKey, ...narrowing(...files))).kept).toEqual(files);
});

test('monitor add prints an identity that can gate and report', async () => {
  const { url, root, admin } = await opened(oracle, { follow: false });
  const monitor = new Monitor({
    url,
    identity: await json(ADMIN_KEY, 'monitor', 'add', 'service://example.com/m'),
  });
  const permit = await monitor.permit(root, { tool: 'read', scope: [Q4] });
  await monitor.submit(await monitor.evidence(permit, { outcome: 'success' }));
  expect((await admin.records.action(permit.id)).outcome).toBe('success');
});

test("tree draws a chain or a subtree, and no agent's text controls the terminal", async () => {
  const { root, apiKey } = await opened(oracle, { follow: false, holds: { wait: false } });
  const lead = await root.spawn({ name: 'lead', scope: [CRM] });
  const child = await lead.spawn({ name: 'child', scope: [Q4], purpose: TRICKY });
  const { stdout } = await command(apiKey, 'tree');
  expect(stdout).toContain(`\n   └─ agent://example.com/child  pending  ${child.id}\n`);
  expect(stdout).toContain(String.raw`Plan a party\u001b[2J\u000aforged line\u009b\u202e`);
  const asJson = (await command(apiKey, 'tree', lead.id, '--json')).stdout;
  expect(asJson).toMatch(/^[ -~\n]+$/);
  expect(JSON.parse(asJson)).toMatchObject([{ id: lead.id, children: [{ purpose: TRICKY, children: [] }] }]);
});

test('narrow and revoke change nothing on a dry run, and take effect otherwise', async () => {
  const { root, apiKey } = await opened(oracle, { follow: false, redeclare: false });
  const child = await root.spawn({ scope: [Q3] });
  const narrowing = ['narrow', root.id, '--scope', Q4, '--reason', 'Audit'];
  expect((await command(apiKey, ...narrowing, '--dry-run')).stdout).toContain(
    `lose authority: 1\n  ${child.id}`,
  );
  expect(await json(apiKey, 'revoke', root.id, '--reason', 'Off', '--dry-run')).toMatchObject({
    affected: 1,
  });
  expect((await child.refresh()).status).toBe('active');
  await command(apiKey, ...narrowing, '--grace', '0');
  expect((await child.refresh()).status).toBe('suspended');
  expect((await command(apiKey, 'revoke', root.id, '--reason', 'Off')).stdout).toContain('is revoked');
  expect((await root.refresh()).status).toBe('suspended');
  expect((await command(apiKey, 'revoke', root.id, '--reason', 'Again')).stdout).toMatch(
    /^Nothing changed.* revoked already.*: Off\nYour reason is on record/,
  );
});

test('review lists the held intents, and decides them', async () => {
  const { root } = await opened(oracle, { follow: false, holds: { wait: false } });
  const [good, bad] = [
    await root.spawn({ scope: [Q4], purpose: TRICKY }),
    await root.spawn({ scope: [Q4], purpose: `${TRICKY} again` }),
  ];
  const { stdout } = await command(ADMIN_KEY, 'review');
  expect(stdout).toContain(`${good.state.intent.id}  pending`);
  expect(stdout).not.toContain('\u001b');
  expect((await json(ADMIN_KEY, 'review', good.state.intent.id, '--approve')).status).toBe('bound');
  expect(await json(ADMIN_KEY, 'review', bad.state.intent.id, '--reject', '--note', 'No.')).toMatchObject({
    status: 'denied',
    review: { note: 'No.' },
  });
});

test.each([
  ['', ['tree'], 'Set ORACLE_API_KEY'],
  ['wrong', ['tree', '--json'], 'UNAUTHENTICATED'],
  [ADMIN_KEY, ['principal', 'add', 'user://example.com/b', '--grant', 'read:crm'], 'write "READ:crm"'],
  [ADMIN_KEY, ['review', '--approve'], 'Name the intent'],
])('a mistake exits with 1 and says what to do (%#)', async (apiKey, args, advice) => {
  expect(await command(apiKey, ...args)).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(advice),
  });
});

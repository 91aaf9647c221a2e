import { readFile } from 'node:fs/promises';
import { beforeAll, expect } from '@jest/globals';
import type { Page } from 'playwright-core';
import { SLOW, useBench } from '../support/bench.ts';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { go, seriousFindings, signIn, testInBrowser, useBrowser } from './browser.ts';

const oracle = useOracle();
const bench = useBench();
const open = useBrowser();
const visit = async (path: string, key = ADMIN_KEY) =>
  signIn(await open(`${oracle.admin.url}/console/${path}`), key);

const FORMULA = '=HYPERLINK("x")';
const MARCH = 'from=2026-03-18&to=2026-03-20';
let zoe, bob;

beforeAll(async () => {
  const { admin } = oracle;
  const monitor = await signer(admin, ['monitor']);
  const grants = ['READ:files', 'READ:crm'];
  zoe = await register(admin, { principal: 'user://example.com/Zo%C3%AB', grants });
  bob = await register(admin, { principal: 'user://example.com/bob', grants });
  const reader = await (await zoe.open()).spawn(['READ:files'], { name: 'lecteur-é' });
  const mailer = await (await bob.open()).spawn(['READ:crm'], { name: 'mailer' });
  const read = { tool: 'files.read', scope: ['READ:files:a'], cost: { usd_cents: 10 } };
  await succeeding(monitor.report(await succeeding(monitor.gate(reader, read)), { cost: { usd_cents: 7 } }));
  await succeeding(monitor.gate(reader, { ...read, tool: FORMULA }));
  await monitor.gate(reader, { tool: 'crm.query', scope: ['READ:crm'] });
  await oracle.sql(`update actions set created_at = '2026-03-18T23:59:59.999Z'`);
  for (const token of ['READ:crm:deals', 'SEND:mail:a', 'SEND:mail:b'])
    await succeeding(
      monitor.gate(mailer, { tool: 'mail.send', scope: [token], cost: { usd_cents: 100 }, observe: true }),
    );
  await oracle.sql(`update actions set created_at = '2026-03-20T00:00:00Z' where decision = 'OBSERVED'`);
}, SLOW);

const rowsOf = async (page: Page) =>
  (await page.locator('tbody tr').allInnerTexts()).map((text) => text.replaceAll(/\s+/g, ' ').trim());

async function downloaded(page: Page, button: string): Promise<string> {
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: button }).click(),
  ]);
  return readFile(await download.path(), 'utf8');
}

testInBrowser(
  'totals are shown by each grouping, keep their filters in the address, and lead to their calls',
  async () => {
    const page = await visit(`activity?${MARCH}`);
    await eventually(async () =>
      expect(await rowsOf(page)).toEqual([
        'Zoë user://example.com/Zo%C3%AB 2 1 0 0 17 10 of it reserved',
        'bob user://example.com/bob 0 0 3 2 300 300 of it reserved',
      ]),
    );
    await page.getByRole('link', { name: 'Cost $3.17' }).waitFor();
    expect(await seriousFindings(page)).toEqual([]);

    await page.getByRole('button', { name: 'Tool', exact: true }).click();
    await page.getByRole('combobox', { name: 'Person' }).selectOption({ label: 'Zoë' });
    await page.reload();
    await eventually(async () =>
      expect((await rowsOf(page)).map((row) => row.split(' ')[0])).toEqual([
        FORMULA,
        'crm.query',
        'files.read',
      ]),
    );

    await page.getByRole('button', { name: 'Agent', exact: true }).click();
    await page.getByRole('link', { name: 'lecteur-é' }).click();
    await page.getByText('Scope containment failure').waitFor();
    expect(new URL(page.url()).searchParams.get('agent_name')).toBe('lecteur-é');
    expect(await rowsOf(page)).toEqual([
      expect.stringMatching(/crm\.query .* Denied/),
      expect.stringMatching(/HYPERLINK.* Permitted .* 10 usd_cents Reserved$/),
      expect.stringMatching(/files\.read .* Permitted Success 7 usd_cents$/),
    ]);
  },
);

testInBrowser('the chart has a bar for each day, which the keyboard reaches and opens', async () => {
  const page = await visit(`activity?${MARCH}`);
  const bars = page.getByRole('list', { name: 'Calls by day' }).getByRole('link');
  await bars.last().focus();
  expect(await bars.evaluateAll((links) => links.map((link) => link.ariaLabel))).toEqual([
    expect.stringMatching(/18 Mar 2026: 2 permitted, 0 observed, 1 denied or held$/),
    expect.stringMatching(/19 Mar 2026: 0 permitted, 0 observed, 0 denied or held$/),
    expect.stringMatching(/20 Mar 2026: 0 permitted, 3 observed, 0 denied or held$/),
  ]);
  await page.keyboard.press('Home');
  await page.keyboard.press('Enter');
  await page.getByRole('link', { name: 'files.read' }).waitFor();
  expect([await rowsOf(page).then(({ length }) => length), new URL(page.url()).search]).toEqual([
    3,
    '?from=2026-03-18&to=2026-03-18',
  ]);

  await go(page, 'activity?period=all&measure=usd_cents');
  await page
    .getByRole('link', { name: 'March 2026: 7 spent, 310 reserved' })
    .or(page.getByRole('link', { name: /18 Mar 2026: 7 spent/ }))
    .waitFor();
  await go(page, 'activity?from=yesterday');
  await page.getByRole('alert').getByText('since').waitFor();
});

testInBrowser('an export holds every page, with accents intact and no formula', async () => {
  const page = await visit(`activity?${MARCH}`);
  // Pages of two stand for a zone with more rows than a page holds.
  await page.route(/\/v1\/(usage|actions)\?.*limit=1000/, (route) =>
    route.continue({ url: route.request().url().replace('limit=1000', 'limit=2') }),
  );
  expect(await downloaded(page, 'Export CSV')).toBe(
    '\uFEFFperson,person_name,permitted,denied,observed,would_refuse,spent_usd_cents,reserved_usd_cents\r\n' +
      'user://example.com/Zo%C3%AB,Zoë,2,1,0,0,7,10\r\nuser://example.com/bob,bob,0,0,3,2,0,300\r\n',
  );
  await page.getByRole('button', { name: 'Tool', exact: true }).click();
  const tools = (await downloaded(page, 'Export CSV')).trim().split('\r\n').slice(1);
  expect(tools.map((line) => line.split(',')[0])).toEqual([
    `"'=HYPERLINK(""x"")"`,
    'crm.query',
    'files.read',
    'mail.send',
  ]);

  await page.getByRole('navigation', { name: 'Activity' }).getByText('Calls').click();
  await page.getByRole('link', { name: 'files.read' }).waitFor();
  const calls = (await downloaded(page, 'Export CSV')).trimEnd().split('\r\n');
  expect(calls).toHaveLength(7);
  expect(calls[2]).toContain(`,Zoë,lecteur-é,"'=HYPERLINK(""x"")",`);
});

testInBrowser(
  'what observing would have refused is listed, with the scopes that the command suggests',
  async () => {
    const page = await visit('activity/observed?period=all');
    await page.getByText('2 of 3 observed calls').waitFor();
    expect(await rowsOf(page)).toEqual([
      'mailer mail.send Scope containment failure SEND:mail:a SEND:mail:b 2 calls',
    ]);
    await page.getByText('cannot open this chain until an admin grants them').waitFor();
    expect(await seriousFindings(page)).toEqual([]);

    const cli = bench.cli(['suggest', '--json'], { ORACLE_URL: oracle.admin.url, ORACLE_API_KEY: ADMIN_KEY });
    await cli.exited;
    const printed = JSON.parse(cli.stdout);
    expect(printed.agents).toHaveLength(4);
    expect(JSON.parse(await downloaded(page, 'Save as JSON'))).toEqual(printed);

    await go(page, 'activity/observed?period=all&read=2');
    await page.getByText('Only the newest 2 calls were read').waitFor();
    await page.getByRole('link', { name: 'Read them all' }).click();
    await page.getByText('2 of 3 observed calls').waitFor();
    expect(await page.getByText('Only the newest').count()).toBe(0);
    await page.getByRole('link', { name: '2 calls' }).click();
    await eventually(async () =>
      expect(await rowsOf(page)).toEqual(Array(2).fill(expect.stringContaining('Would be refused'))),
    );
  },
);

testInBrowser('a person sees the activity of their own agents alone', async () => {
  const page = await visit('activity?period=all', bob.secret);
  await eventually(async () => expect(await rowsOf(page)).toEqual([expect.stringMatching(/^bob /)]));
  await page.getByRole('navigation', { name: 'Activity' }).getByText('Observed').click();
  await page.getByRole('heading', { name: 'The root of bob' }).waitFor();
  expect(await page.getByText('Zoë').count()).toBe(0);
});

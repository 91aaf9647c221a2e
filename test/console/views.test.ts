import { randomUUID } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Bench, printed, SLOW } from '../support/bench.ts';
import { Client } from '../support/client.ts';
import { eventually } from '../support/waiting.ts';
import { go, seriousFindings, signIn, testInBrowser, useBrowser } from './browser.ts';

const bench = new Bench();
const open = useBrowser();
let admin: Client, demo, TMPDIR: string;

beforeAll(async () => {
  TMPDIR = await bench.folder();
  demo = bench.npm('demo', { TMPDIR, ORACLE_MODEL: 'off' }, ['--keep']);
  const [, url, key] = await printed(demo, /Open (\S+)\/console\/[^]*? ([\da-f]{64})\n/);
  admin = new Client(url!, key);
}, SLOW);
afterAll(() => bench.clear(), SLOW);

/** Each view of the sample data, and something that it shows once it has loaded. */
async function views(): Promise<Record<string, string>> {
  const first = (path) => eventually(async () => (await admin.all(path))[0].id);
  const planner = await first('/v1/agents?q=close-planner');
  const person = await first('/v1/principals?q=finance-lead');
  const [{ index, tuple }] = await admin.all('/v1/ledger?type=ATTEST');
  const byRule = (await admin.all('/v1/intents?status=pending')).find(({ rules }) => rules.length > 0);
  return {
    '': 'Checkpoint signature',
    chains: 'Close the December books',
    [`agents/${await first('/v1/agents?q=bank-emea')}`]: 'bank.fetch_statement',
    [`agents/${planner}/revoke`]: '8 agents would be affected',
    [`agents/${planner}/reinstate`]: 'Only a suspended agent can be reinstated',
    [`review/intents/${byRule.id}`]: 'two steps from a person',
    [`review/approvals/${await first('/v1/approvals')}`]: 'ORD-20417',
    [`review/findings/${await first('/v1/findings')}`]: 'would be sealed',
    [`ledger/${index}`]: 'Leaf hash',
    [`tasks/${tuple.task_id}`]: 'From contract to verdict',
    'search?q=call_1003': 'Tool calls',
    principals: 'user://example.com/sre-on-call',
    'principals/new': 'reads sealed chains too',
    [`principals/${person}/lockdown`]: 'would be suspended',
    [`principals/${await first('/v1/principals?q=sales-lead')}/terms`]: 'Set on this principal',
    activity: 'By person',
    'activity/calls': 'Scope containment failure',
    'activity/observed': 'The root of sales-lead',
    rules: 'review-deep-writers',
    'rules/review-deep-writers/edit': 'What a rule can read',
    'policy/trust': 'trust.min_stake',
    verify: 'What is checked',
    [`agents/${randomUUID()}`]: 'NOT_FOUND',
    nowhere: 'Nothing is at this address',
  };
}

for (const [colorScheme, width] of [
  ['light', 1440],
  ['dark', 360],
] as const) {
  testInBrowser(
    `in ${colorScheme}, ${width} pixels wide, every view fits and has no serious axe finding`,
    async () => {
      const page = await open(`${admin.url}/console/`, { colorScheme, viewport: { width, height: 800 } });
      await page.getByLabel('API key').waitFor();
      const faults = await seriousFindings(page);
      await signIn(page, admin.secret);
      for (const [path, text] of Object.entries(await views())) {
        await go(page, path);
        await page.getByText(text).first().waitFor();
        await page.waitForFunction(() => !document.querySelector('[aria-label=Loading]'));
        faults.push(...(await seriousFindings(page)).map((finding) => `${path}: ${finding}`));
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
          faults.push(`${path}: too wide`);
      }
      expect(faults).toEqual([]);
    },
  );
}

test('Ctrl-C stops the kept demo, and leaves nothing behind', async () => {
  demo.pressCtrlC();
  await demo.closed;
  expect(demo.output).toContain('The throwaway Oracle is gone.');
  expect((await readdir(TMPDIR)).filter((name) => name.startsWith('trust-oracle'))).toEqual([]);
});

import { setTimeout } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import type { LedgerItem } from '#protocol/wire';
import type { Caller } from '../../apps/cli/src/demo/stage/caller.ts';

export interface View {
  /** Under `/console/`. */
  path: string;
  /** What a person does there before the picture is taken. */
  prepare?(page: Page): Promise<unknown>;
}

async function press(page: Page, button: string, awaited: string): Promise<void> {
  await page.getByRole('button', { name: button }).click();
  await page.getByText(awaited).first().waitFor();
}

/** Every view of the sample company, by the name of its picture. */
export async function viewsOf(admin: Caller): Promise<Record<string, View>> {
  const first = async (path: string): Promise<string | undefined> =>
    (await admin.list<{ id: string }>(path))[0]?.id;
  // A finding comes a moment after the calls that it is about.
  while (!(await first('/v1/findings?status=open'))) await setTimeout(200);
  const planner = await first('/v1/agents?q=close-planner');
  const person = await first('/v1/principals?q=sales-lead');
  const [record] = await admin.list<LedgerItem>('/v1/ledger?type=EVIDENCE');
  return {
    overview: { path: '' },
    search: { path: 'search?q=bank' },
    chains: { path: 'chains' },
    agent: { path: `agents/${await first('/v1/agents?q=bank-emea')}` },
    narrow: { path: `agents/${planner}/narrow` },
    revoke: {
      path: `agents/${planner}/revoke`,
      prepare: (page) => page.getByLabel('Reason').fill('Bank credentials were exposed in a prompt.'),
    },
    seal: { path: `agents/${planner}/seal` },
    intent: { path: `review/intents/${await first('/v1/intents?status=pending')}` },
    approval: { path: `review/approvals/${await first('/v1/approvals?status=pending')}` },
    finding: { path: `review/findings/${await first('/v1/findings?status=open')}` },
    activity: { path: 'activity' },
    cost: { path: 'activity?measure=usd_cents&by=agent' },
    calls: { path: 'activity/calls' },
    observed: { path: `activity/observed?root_principal=user://example.com/sales-lead` },
    ledger: { path: 'ledger' },
    record: { path: `ledger/${record?.index}` },
    task: { path: `tasks/${Object(record?.tuple).task_id}` },
    principals: { path: 'principals' },
    register: { path: 'principals/new' },
    principal: { path: `principals/${person}` },
    grants: { path: `principals/${person}/grants` },
    terms: {
      path: `principals/${person}/terms`,
      prepare: async (page) => {
        await page.getByLabel('Limit 1').fill('150');
        await press(page, 'Preview', 'What will change');
      },
    },
    lockdown: { path: `principals/${person}/lockdown` },
    rules: { path: 'rules' },
    rule: {
      path: 'rules/new',
      prepare: async (page) => {
        await page.getByLabel('Name').fill('review-bank-readers');
        await page
          .getByLabel('When')
          .fill('depth >= 3 && scope.exists(token, token.startsWith("READ:bank"))');
        await press(page, 'Try it', 'It would have');
      },
    },
    policy: { path: 'policy' },
    trust: {
      path: 'policy/trust',
      prepare: async (page) => {
        await page.getByLabel('Analyst tier').fill('50');
        await press(page, 'Preview', 'What will change');
      },
    },
    verify: { path: 'verify' },
  };
}

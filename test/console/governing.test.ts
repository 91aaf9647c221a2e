// Rules, the zone's policy and a principal's terms.
import { expect } from '@jest/globals';
import type { Page } from 'playwright-core';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { useIdentityProvider } from '../support/identity-provider.ts';
import { signer } from '../support/monitors.ts';
import { line, register, staff } from '../support/trees.ts';
import { go, seriousFindings, signIn, testInBrowser, useBrowser } from './browser.ts';

const oracle = useOracle();
const provider = useIdentityProvider();
const open = useBrowser();
const visit = async (path: string, key = ADMIN_KEY) =>
  signIn(await open(`${oracle.admin.url}/console/${path}`), key);
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const read = (path: string) => succeeding(oracle.admin.get(path));

testInBrowser(
  'a rule is tried before it is saved, replaces none by accident, and is edited and deleted',
  async () => {
    const { c } = await line(oracle.admin);
    await succeeding(oracle.admin.put('/v1/rules/taken', { when: 'false', effect: 'deny' }));
    const page = await visit('rules');
    await page.getByRole('link', { name: 'Add a rule' }).click();
    await page.getByLabel('Name').fill('taken');
    await page.getByLabel('When').fill('dept >= 3');
    await button(page, 'Try it').click();
    await page.getByRole('alert').getByText('dept').waitFor();
    await page.getByLabel('When').fill('depth >= 3');
    await button(page, 'Try it').click();
    await page.getByText('It would have held 1 of the latest 4 declarations').waitFor();
    expect(await seriousFindings(page)).toEqual([]);

    await page.getByLabel('Effect').selectOption('deny');
    expect(await button(page, 'Save the rule').isDisabled()).toBe(true);
    await button(page, 'Try it').click();
    await page.getByText('It would have denied 1 of').waitFor();
    await button(page, 'Save the rule').click();
    await page.getByRole('alert').getByText('exists already').waitFor();
    await page.getByLabel('Name').fill('deep');
    await button(page, 'Save the rule').click();
    await page.getByText('You saved the rule deep').waitFor();
    expect((await c.post('/v1/intents', { scope: ['READ:crm:revenue'] })).body).toMatchObject({
      rule: 'deep',
    });

    await page.getByRole('link', { name: 'Edit deep' }).click();
    await page.getByLabel('Mode').selectOption('observe');
    await succeeding(oracle.admin.put('/v1/rules/deep', { when: 'depth >= 9', effect: 'deny' }));
    await button(page, 'Try it').click();
    await button(page, 'Save the rule').click();
    await page.getByRole('alert').getByText('depth >= 9').waitFor();
    expect(await read('/v1/rules/deep')).toMatchObject({ when: 'depth >= 9', mode: 'enforce' });
    await button(page, 'Continue with my edit').click();
    await button(page, 'Save the rule').click();
    await page.getByText('You changed the rule deep').waitFor();

    await page.getByRole('link', { name: 'Delete deep' }).click();
    await button(page, 'Delete the rule').dblclick();
    await page.getByText('You deleted the rule deep').waitFor();
    expect((await read('/v1/rules')).items).toMatchObject([{ name: 'taken', when: 'false' }]);
  },
);

testInBrowser('every setting of the policy is shown, and a change says first what it will do', async () => {
  const before = await read('/v1/policy');
  const pathsOf = (value, path = '') =>
    value && typeof value === 'object'
      ? Object.keys(value).flatMap((name) => pathsOf(value[name], `${path}.${name}`))
      : path.slice(1);
  const page = await visit('policy');
  await page.getByText('grace_seconds').waitFor();
  expect((await page.locator('main code').allInnerTexts()).sort()).toEqual(pathsOf(before).sort());

  await page.getByRole('link', { name: 'Change deadlines' }).click();
  await page.getByLabel('Grace period', { exact: true }).fill('5');
  await succeeding(oracle.admin.patch('/v1/policy', { evidence_seconds: 77 }));
  await page.keyboard.press('Enter');
  await page
    .getByRole('status')
    .filter({ hasText: /Grace period.*1 minute.*5 minutes/ })
    .waitFor();
  expect(await seriousFindings(page)).toEqual([]);
  await button(page, 'Save').click();
  await page.getByRole('alert').getByText('77 seconds').waitFor();
  await button(page, 'Continue with my edit').click();
  await button(page, 'Preview').click();
  await button(page, 'Save').click();
  await page.getByRole('status').getByText('Saved').waitFor();
  const after = { ...before, grace_seconds: 300, evidence_seconds: 77 };
  expect(await read('/v1/policy')).toEqual(after);

  await line(oracle.admin);
  await page.getByRole('link', { name: 'Change trust' }).click();
  await page.getByLabel('Analyst tier').fill('90');
  await button(page, 'Preview').click();
  await page.getByRole('alert').getByText('must rise').waitFor();
  await page.getByLabel('Analyst tier').fill('50');
  await button(page, 'Preview').click();
  await page.getByText(/^\d+ agents would be affected/).waitFor();
  await page.getByText('more than a child can have').waitFor();
  expect(await read('/v1/policy')).toEqual(after);
});

testInBrowser(
  "a principal's terms show what is left, and an edit is previewed and keeps the other terms",
  async () => {
    const { admin } = oracle;
    const [monitor, approver] = [await signer(admin, ['monitor']), await register(admin)];
    const person = await register(admin);
    const root = await person.open();
    const page = await visit(`principals/${person.id}`);
    await page.getByRole('link', { name: 'Change terms' }).click();
    await page.getByLabel('Set a budget').check();
    await button(page, 'Preview').click();
    await page.getByRole('alert').getByText('Give usd_cents a limit').waitFor();
    await page.getByLabel('Limit 1').fill('100');
    await button(page, 'Preview').click();
    await page.getByText('1 agent would be affected').waitFor();
    // The preview follows the zone, so it is not stale when the edit is saved.
    await root.spawn();
    await page.getByText('2 agents would be affected').waitFor();
    expect(await seriousFindings(page)).toEqual([]);
    expect((await read(`/v1/principals/${person.id}`)).terms).toEqual({});
    await button(page, 'Save').click();
    await page.getByRole('complementary').waitFor({ state: 'detached' });
    await succeeding(monitor.gate(root, { cost: { usd_cents: 30 } }));
    await page.getByRole('link', { name: 'Change terms' }).click();
    await page.getByLabel('Limit 1').fill('25');
    await button(page, 'Preview').click();
    await page.getByText('70 left of 100').waitFor();
    await page.getByText('Of 25 usd_cents, nothing would be left').waitFor();
    await page.getByRole('link', { name: 'Cancel' }).click();

    const approvers = [approver.made.principal];
    const terms = {
      budget: { usd_cents: 100, calls: 0 },
      tools: ['crm.query', 'pay.refund'],
      conditions: ['tool != "a" &&\n  tool != "b"', 'tool != "c"'],
      approvals: { required: 1, approvers },
      call_approvals: { required: 1, approvers, tools: ['pay.refund'], when: 'args.amount > 5' },
      policies: ['hold_exfiltration'],
      evidence: { success: true, result_hash: true, boundaries: ['proxy'], within_seconds: 30 },
    };
    await succeeding(admin.patch(`/v1/principals/${person.id}`, { terms }));
    await page.reload();
    await page.getByRole('link', { name: 'Change terms' }).click();
    await page.getByLabel('It renews').selectOption('month');
    await button(page, 'Preview').click();
    await button(page, 'Save').click();
    await page.getByRole('complementary').waitFor({ state: 'detached' });
    const saved = await read(`/v1/principals/${person.id}`);
    expect([saved.terms, saved.budget_period]).toEqual([terms, 'month']);
  },
);

testInBrowser(
  "a person sees their groups' terms, and nobody is offered what their roles do not allow",
  async () => {
    const support = { group: 'support', terms: { budget: { usd_cents: 5000 } }, budget_period: 'week' };
    await provider.trustedBy(oracle.admin, { groups: [support] });
    const token = await provider.token(provider.account(['support']));
    const { id } = await succeeding(oracle.admin.as(token).get('/v1/principals/me'));
    const page = await visit(`principals/${id}`, token);
    await page.getByText('Set on the group support').waitFor();
    await page.getByText('5,000 left of 5,000').waitFor();
    expect(await page.getByRole('link', { name: /^(Rules|Policy|Change terms)$/ }).count()).toBe(0);
    await go(page, 'rules');
    await page.getByText('This needs the role').waitFor();

    await succeeding(oracle.admin.put('/v1/rules/shown', { when: 'false', effect: 'deny' }));
    const audit = await visit('rules', (await staff(oracle.admin, 'auditor')).secret);
    await audit.getByText('shown', { exact: true }).waitFor();
    expect(await audit.getByRole('link', { name: /^(Policy|Add a rule|Edit|Delete)/ }).count()).toBe(0);
    await go(audit, 'policy');
    await audit.getByText('This needs the role admin').waitFor();
  },
);

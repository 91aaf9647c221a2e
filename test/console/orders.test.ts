import { expect } from '@jest/globals';
import { CRM, FINANCE, finished, LONG_GRACE, NO_GRACE, propagated } from '../cascades/support.ts';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { agentIn, go, seriousFindings, signIn, testInBrowser, useBrowser } from './browser.ts';

const oracle = useOracle();
const open = useBrowser();
const asAdmin = async (path: string, visit = {}) =>
  signIn(await open(`${oracle.admin.url}/console/${path}`, visit), ADMIN_KEY);
const give = (verb, agent, request = {}) => succeeding(order(oracle.admin, verb, agent, request));

async function team() {
  const person = await register(oracle.admin, { grants: [CRM, FINANCE] });
  const root = await person.open();
  const lead = await root.spawn([CRM, FINANCE], { name: 'lead' });
  const crm = await lead.spawn([CRM], { name: 'crm' });
  return { person, root, lead, crm, books: await lead.spawn([FINANCE], { name: 'books' }) };
}

testInBrowser('a reinstatement names whom it ends, and is offered only where it can succeed', async () => {
  const { root, lead, crm, books } = await team();
  const other = await root.spawn([CRM], { name: 'other' });
  await other.spawn([CRM], { name: 'shared', co_sponsors: [lead.id], declare: false });
  await give('terminate', books);
  const page = await asAdmin(`agents/${lead.id}/revoke`);
  await page.getByText('the agents below it cannot be brought back').waitFor();
  await page.getByLabel('Grace period').selectOption('None: suspend at once');
  await page.getByText('3 would be suspended').waitFor();
  await page.getByLabel('Reason').fill('It looped.');
  await page.getByRole('button', { name: 'Revoke now' }).click();
  await page.getByText('Revoked, and in force').waitFor();

  await go(page, `agents/${crm.id}`);
  await page.getByText('It cannot be reinstated.').waitFor();
  expect(await page.getByRole('link', { name: 'Reinstate' }).count()).toBe(0);

  await go(page, `agents/${lead.id}/reinstate`);
  await page.getByText('2 would be terminated, for good').waitFor();
  await page.locator('.fates', { hasText: 'through a co-sponsor' }).getByText('shared').waitFor();
  await agentIn(page, 'shared').getByText('Ends').waitFor();
  expect(await seriousFindings(page)).toEqual([]);
  await page.getByLabel('Reason').fill('A false alarm.');
  await page.getByRole('button', { name: 'Reinstate now' }).click();
  await page.getByText('Revoked, and since reinstated').waitFor();
  expect(await page.getByText('in force').count()).toBe(0);
});

testInBrowser(
  'a second revocation says so and keeps its reason, and a seal then marks all below',
  async () => {
    const { root, lead } = await team();
    await finished(oracle.admin, await give('revoke', lead, { reason: 'It looped.', ...NO_GRACE }));
    const page = await asAdmin(`agents/${lead.id}/revoke`);
    await page.getByText('It is revoked already').waitFor();
    await page.getByLabel('Reason').fill('It read the payroll too.');
    await page.getByRole('button', { name: 'Add my reason' }).click();
    await page.getByText('nothing changed. Your reason is on record.').waitFor();
    await page.getByRole('complementary').getByText('It read the payroll too.').waitFor();

    await page.getByRole('link', { name: 'Seal' }).click();
    await page.getByText('3 would be sealed, for good').waitFor();
    await agentIn(page, 'books').getByText('Seals').waitFor();
    await give('seal', lead);
    await go(page, 'chains');
    const row = page.getByRole('row').filter({ has: page.locator(`a[href$="${root.id}"]`) });
    await row.getByText('All below sealed').waitFor();
  },
);

testInBrowser('a narrowing is picked from its tokens, and survives a look at a hit agent', async () => {
  const { root, lead, crm } = await team();
  await crm.spawn([CRM], { name: 'fourth-level' });
  const page = await asAdmin(`agents/${lead.id}/narrow`, {
    viewport: { width: 1280, height: 800 },
    colorScheme: 'dark',
  });
  const send = page.getByRole('button', { name: 'Narrow now' });
  await page.getByLabel('Reason').fill('Under audit.');
  await page.getByLabel('Scope to keep').fill('READ:cmr');
  await page.getByText('It would keep nothing').waitFor();
  expect(await send.isDisabled()).toBe(true);

  await page.getByLabel('Scope to keep').fill('');
  await page.getByRole('checkbox', { name: CRM }).check();
  await page.locator('.fates', { hasText: 'It would lose' }).getByText(FINANCE).waitFor();
  await agentIn(page, 'books').click();
  await page.getByRole('region', { name: 'The chosen agent' }).getByText('It would stop at once').waitFor();
  expect(await page.getByLabel('Reason').inputValue()).toBe('Under audit.');
  expect(await seriousFindings(page)).toEqual([]);

  const overflow = () => page.getByRole('tree').evaluate((tree) => tree.scrollWidth - tree.clientWidth);
  await agentIn(page, 'fourth-level').waitFor();
  expect(await page.getByRole('button', { name: 'Graph' }).getAttribute('aria-pressed')).toBe('true');
  expect(await overflow()).toBe(0);
  await send.click();
  await page.getByText('Narrowed, and in force').waitFor();
  expect((await lead.state()).ceiling).toEqual([CRM]);

  await page.setViewportSize({ width: 1120, height: 800 });
  await page.getByRole('button', { name: 'Outline', pressed: true }).waitFor();
  await eventually(async () => expect(await overflow()).toBe(0));
  await give('narrow', root, { scope: ['READ:cmr'] });
  await page.locator('.page-head').getByText('No scope').waitFor();
});

testInBrowser('a cut in grants and a lockdown each count the roots', async () => {
  const { person } = await team();
  await person.open({ purpose: 'A chain of one' });
  const page = await asAdmin(`principals/${person.id}`);
  await page
    .getByRole('row', { name: /A chain of one/ })
    .getByText('1 agent', { exact: true })
    .waitFor();
  await page.getByRole('link', { name: 'Change grants' }).click();
  await page.getByRole('textbox', { name: 'Grants' }).fill(CRM);
  await page.getByText('4 agents would be affected').waitFor();
  await page.getByText('2 would stop at once').waitFor();
  await page.getByText('Hits 3 of 4 agents').waitFor();

  await page.getByRole('link', { name: 'Lock down' }).click();
  await page.getByText('5 would be suspended').waitFor();
  await page.getByLabel('Reason').fill('Taken over.');
  await page.getByRole('button', { name: 'Lock down now' }).click();
  await page.getByText('Stopped 5 agents').waitFor();
});

testInBrowser('the overview counts down a grace period only while an agent is in it', async () => {
  const { person, root, lead, books } = await team();
  await propagated(oracle.admin, await give('narrow', root, { scope: [CRM], ...LONG_GRACE }));
  const page = await signIn(await open(`${oracle.admin.url}/console/`), person.secret);
  const card = page.getByRole('region', { name: 'Grace periods' });
  await card.getByRole('timer').waitFor();
  await succeeding(lead.post('/v1/intents', {}));
  await give('terminate', books);
  await card.getByText('None is running').waitFor();
});

testInBrowser('a hung order says so, and the badge is not live while offline or unanswered', async () => {
  const { lead } = await team();
  const page = await asAdmin(`agents/${lead.id}/revoke`);
  const badge = page.getByRole('banner').getByRole('status');
  await page.context().setOffline(true);
  await badge.getByText('Offline').waitFor();
  await page.context().setOffline(false);
  await badge.getByText('Live').waitFor();

  await page.getByText('3 agents would be affected').waitFor();
  await page.route('**/health/live', () => {});
  await page.route('**/revoke', (route) => route.request().postDataJSON().dry_run && route.continue());
  await page.getByLabel('Reason').fill('It looped.');
  await page.getByRole('button', { name: 'Revoke now' }).click();
  await page.getByText('The Oracle has not answered yet.').waitFor();
  await badge.getByText('Offline').waitFor();
});

testInBrowser(
  'on a phone, a tap along a row selects it, and no order for the last agent is offered meanwhile',
  async () => {
    const { root, lead } = await team();
    const phone = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };
    const page = await asAdmin(`agents/${root.id}`, phone);
    await agentIn(page, 'crm').waitFor();
    const folding = await agentIn(page, 'lead').evaluate((row) => {
      const [whole, fold] = [row, row.querySelector('.fold')].map((each) => each.getBoundingClientRect());
      return (fold.left - whole.left) / whole.width;
    });
    expect(folding).toBeGreaterThan(0.8);

    const held = new Promise((resolve) => page.route(`**/${lead.id}/path`, resolve, { times: 1 }));
    await agentIn(page, 'lead').tap();
    const request = await held;
    await page.getByRole('link', { name: 'Revoke' }).waitFor({ state: 'detached' });
    await request.continue();
    await page.getByRole('complementary', { name: 'lead' }).getByRole('link', { name: 'Revoke' }).waitFor();
    expect(await agentIn(page, 'lead').getAttribute('aria-expanded')).toBe('true');
  },
);

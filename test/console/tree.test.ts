import { expect } from '@jest/globals';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { agentIn, signIn, testInBrowser, useBrowser } from './browser.ts';

const [CRM, FINANCE] = ['READ:crm:revenue', 'READ:finance:revenue'];
const oracle = useOracle();
const open = useBrowser();
const asAdmin = async (path: string) => signIn(await open(`${oracle.admin.url}/console/${path}`), ADMIN_KEY);

async function team(request = {}) {
  const person = await register(oracle.admin, request);
  const root = await person.open();
  const lead = await root.spawn([CRM, FINANCE], { name: 'lead' });
  const crm = await lead.spawn([CRM], { name: 'crm' });
  const books = await lead.spawn([FINANCE], { name: 'books' });
  return { person, root, lead, crm, books, other: await root.spawn([CRM], { name: 'other' }) };
}

const marked = (page) =>
  page
    .getByRole('treeitem')
    .filter({ has: page.getByText('Hit', { exact: true }) })
    .locator('.name')
    .allInnerTexts();

testInBrowser(
  'an admin finds a person, previews, revokes, and sees descendants change with no reload',
  async () => {
    const { lead, crm, other } = await team({ principal: 'user://example.com/analyst-7' });
    await team();
    const page = await open(`${oracle.admin.url}/console/`);
    // With no polling, what others do can come only from the event stream.
    await page.evaluate('window.setInterval = () => 0');
    await signIn(page, ADMIN_KEY);
    let loads = 0;
    page.on('load', () => loads++);

    await page.keyboard.press('Control+k');
    await page.keyboard.type('ANALYST-7\n');
    await page.getByRole('link', { name: 'user://example.com/analyst-7' }).click();
    await page
      .getByRole('region', { name: 'Chains' })
      .getByRole('link', { name: /Generate Q4/ })
      .click();
    await agentIn(page, 'lead').click();
    await page.getByRole('complementary', { name: 'lead' }).getByRole('link', { name: 'Revoke' }).click();

    await page.getByText('2 would stop at once, with a grace period').waitFor();
    await eventually(async () => expect(await marked(page)).toEqual(['crm', 'books']));
    expect(await page.getByRole('button', { name: 'Revoke now' }).isDisabled()).toBe(true);
    expect(await crm.status()).toBe('active');

    await page.getByLabel('Reason').fill('The laptop was stolen.');
    await page.getByLabel('Grace period').selectOption('1 hour');
    await page.getByRole('button', { name: 'Revoke now' }).click();
    await agentIn(page, 'lead').getByText('Suspended').waitFor();
    await agentIn(page, 'crm')
      .getByText(/Grace (5\d|1:00):\d\d/)
      .waitFor();
    await page.getByText('Stopped 2 agents below it').waitFor();
    expect((await oracle.admin.all('/v1/cascades'))[0]).toMatchObject({
      agent_id: lead.id,
      reason: 'The laptop was stolen.',
    });

    await order(oracle.admin, 'revoke', lead, { grace_seconds: 0 });
    await other.spawn([CRM], { name: 'newcomer' });
    await agentIn(page, 'books').getByText('Suspended').waitFor();
    await agentIn(page, 'newcomer').getByText('Active').waitFor();
    expect(loads).toBe(0);
    expect(
      (await fetch(await page.evaluate("document.querySelector('link[rel=icon]').href"))).headers.get(
        'content-type',
      ),
    ).toContain('svg');
  },
);

testInBrowser(
  'a narrowing marks only those whose intent would not fit, and says what is wrong with a token',
  async () => {
    const { lead, crm, books } = await team();
    const page = await asAdmin(`agents/${lead.id}/narrow`);
    await page.getByText('No agent would be affected').waitFor();
    await page.getByLabel('Reason').fill('Finance is under audit.');
    await page.getByLabel('Scope to keep').fill('crm');
    await page.getByRole('alert').getByText('INVALID_REQUEST').waitFor();
    expect(await page.getByRole('button', { name: 'Narrow now' }).isDisabled()).toBe(true);

    await page.getByLabel('Scope to keep').fill('READ:cmr');
    await page.getByText('1 token would match nothing that it holds').waitFor();
    await page.getByText('It would keep nothing').waitFor();

    await page.getByLabel('Scope to keep').fill(` ${CRM} \n\n`);
    await eventually(async () => expect(await marked(page)).toEqual(['books']));
    await page.getByRole('button', { name: 'Narrow now' }).click();
    await page.getByText('Now at most').waitFor();
    expect([await crm.status(), (await books.check(FINANCE)).allowed]).toEqual(['active', false]);
  },
);

testInBrowser(
  'whoever comes later reads who stopped an agent and why, and can reinstate it by keyboard',
  async () => {
    const { person, lead, crm, other } = await team({ principal: 'user://example.com/owner-3' });
    await order(person, 'revoke', lead, { reason: 'It looped on one query.', grace_seconds: 3600 });
    const page = await asAdmin(`agents/${crm.id}`);
    const panel = page.getByRole('complementary');
    await panel.getByText('owner-3: It looped on one query.').waitFor();
    await panel
      .getByRole('listitem')
      .filter({ hasText: 'Revoked lead, 2 agents hit' })
      .getByRole('timer')
      .waitFor();
    await agentIn(page, 'other').click();
    await page.getByRole('complementary', { name: 'other' }).getByText('May do now').waitFor();
    await page.waitForURL(`**/agents/${other.id}`);
    await panel.getByText('It looped').waitFor({ state: 'detached' });

    await agentIn(page, 'lead').click();
    await panel.getByRole('link', { name: 'Reinstate' }).press('Enter');
    await page.getByText('2 would be terminated, for good').waitFor();
    await page.keyboard.press('Escape');
    await page.locator('[role=tree]:focus').waitFor();
    await panel.getByRole('link', { name: 'Reinstate' }).press('Enter');
    await page.getByText('2 would be terminated, for good').waitFor();
    await page.getByLabel('Reason').fill('A false alarm.');
    await page.keyboard.press('Enter');
    await agentIn(page, 'crm').getByText('Terminated').waitFor();
    expect(await lead.status()).toBe('registered');
  },
);

testInBrowser(
  'on a phone, a deep agent in grace keeps its name, and a tap brings its panel into sight',
  async () => {
    const { person, lead, crm } = await team();
    await crm.spawn([CRM], { name: 'invoice-reader' });
    await order(person, 'revoke', lead, { grace_seconds: 3000 });
    const phone = { viewport: { width: 390, height: 700 } };
    const page = await signIn(await open(`${oracle.admin.url}/console/agents/${lead.id}`, phone), ADMIN_KEY);
    const name = agentIn(page, 'invoice-reader').locator('.name > span');
    expect(await name.evaluate((span) => span.scrollWidth - span.clientWidth)).toBe(0);
    await name.click();
    const heading = page.getByRole('heading', { name: 'invoice-reader' });
    expect((await heading.boundingBox())!.y).toBeLessThan(600);
  },
);

testInBrowser(
  'a view waits with a placeholder, and one that cannot be drawn leaves the others usable',
  async () => {
    await team();
    const page = await asAdmin('search');
    const isChains = ({ pathname }) => pathname === '/v1/chains';
    const held = new Promise((resolve) => page.route(isChains, resolve));
    await page.getByRole('link', { name: 'Chains', exact: true }).click();
    await page.getByRole('status', { name: 'Loading' }).waitFor();

    // React reports the error that it has caught.
    await page.evaluate('console.error = () => {}');
    const answer = (route) =>
      route.fulfill({ json: { items: [{ id: 'of another version' }], next_cursor: null } });
    await page.route(isChains, answer);
    await answer(await held);
    await page.getByRole('heading', { name: 'This view could not be drawn' }).waitFor();
    await page.getByRole('link', { name: 'Principals' }).click();
    await page.getByRole('table').waitFor();
  },
);

testInBrowser('a seal and a lockdown each start with a dry run', async () => {
  const { person, lead, other } = await team();
  const page = await asAdmin(`agents/${lead.id}/seal`);
  await page.getByText('3 would be sealed, for good').waitFor();
  await page.getByLabel('Reason').fill('Prompt injection.');
  await page.getByRole('button', { name: 'Seal now' }).click();
  await agentIn(page, 'crm').getByText('Sealed').waitFor();
  await agentIn(page, 'crm').getByText('Its purpose needs the forensics role').waitFor();

  await page.goto(`${oracle.admin.url}/console/principals/${person.id}/lockdown`);
  await page.getByRole('row').getByText('Hits 2 of 5 agents').waitFor();
  await page.getByLabel('Reason').fill('The account was taken over.');
  await page.getByRole('button', { name: 'Lock down now' }).click();
  await page.getByRole('row').getByText('Suspended').waitFor();
  expect((await oracle.admin.get(`/v1/agents/${other.id}`)).body.status).toBe('suspended');
});

testInBrowser(
  'a large tree loads a branch only when the keyboard opens it, and a link reaches any agent',
  async () => {
    const person = await register(oracle.admin);
    const root = await person.open();
    const pool = await root.spawn([CRM], { name: 'pool' });
    const workers = [];
    for (let n = 0; n < 70; n++) workers.push(await pool.spawn([CRM], { name: `worker-${n}` }));

    const page = await open(`${oracle.admin.url}/console/agents/${root.id}`);
    const asked = [];
    page.on('request', (request) => asked.push(request.url()));
    await signIn(page, person.secret);
    await agentIn(page, 'pool').getByText('70').waitFor();
    expect(asked.filter((url) => url.includes(pool.id))).toEqual([]);

    await page.getByRole('tree').focus();
    for (const key of ['ArrowDown', 'ArrowRight']) await page.keyboard.press(key);
    await agentIn(page, 'worker-0').waitFor();
    await page.keyboard.press('End');
    await page.getByText('Show more (45 left)').waitFor();
    await page.keyboard.press('Enter');
    await agentIn(page, 'worker-25').waitFor();
    for (const key of ['ArrowDown', 'Enter']) await page.keyboard.press(key);
    await page.waitForURL(`**/agents/${workers[25].id}`);
    expect(await page.getByRole('treeitem').count()).toBeLessThan(30);

    await page.goto(`${oracle.admin.url}/console/agents/${workers[69].id}`);
    await page.getByRole('treeitem', { selected: true }).getByText('worker-69').waitFor();
    const isInView = async () => (await agentIn(page, 'worker-69').boundingBox())!.y < 900;
    await eventually(async () => expect(await isInView()).toBe(true));
  },
);

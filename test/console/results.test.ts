// An order or an edit shows its own result, wherever its sender is by then.
import { expect } from '@jest/globals';
import type { Page } from 'playwright-core';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { order, register } from '../support/trees.ts';
import { go, seriousFindings, signIn, testInBrowser, useBrowser } from './browser.ts';

const oracle = useOracle();
const open = useBrowser();
const visit = async (path: string) => signIn(await open(`${oracle.admin.url}/console/${path}`), ADMIN_KEY);
const late = (page: Page) => page.getByRole('region', { name: 'Answered after you moved on' });

/** Presses a button, holds its request back, and closes the form. Resolves with a way to let the request go. */
async function sendAndLeave(page: Page, button: string): Promise<() => void> {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route('**/v1/**', async (route) => {
    if (route.request().method() !== 'GET' && !route.request().postDataJSON().dry_run) await released;
    await route.continue();
  });
  await page.getByRole('button', { name: button }).click();
  await page.getByRole('complementary').getByRole('status').getByText('…').waitFor();
  await page.getByRole('link', { name: 'Close' }).click();
  return release;
}

testInBrowser('an order that is answered late says so, and leaves the next form alone', async () => {
  const root = await (await register(oracle.admin)).open();
  const [first, second] = [await root.spawn(undefined, { name: 'first' }), await root.spawn()];
  const page = await visit(`agents/${first.id}/revoke`);
  await page.getByLabel('Reason').fill('It looped.');
  let release = await sendAndLeave(page, 'Revoke now');
  await go(page, `agents/${second.id}/narrow`);
  await page.getByLabel('Reason').fill('Half written');
  release();
  await late(page).getByRole('link', { name: 'Revoke first' }).waitFor();
  await late(page).getByText('It was done.').waitFor();
  expect(await page.getByLabel('Reason').inputValue()).toBe('Half written');
  expect(await seriousFindings(page)).toEqual([]);

  await go(page, `agents/${first.id}/reinstate`);
  await page.getByRole('heading', { name: 'Reinstate first' }).waitFor();
  await page.getByLabel('Reason').fill('A false alarm.');
  release = await sendAndLeave(page, 'Reinstate now');
  await succeeding(order(oracle.admin, 'seal', first));
  release();
  await late(page).getByRole('alert').waitFor();
  expect(await page.getByText('It was done.').count()).toBe(0);
});

testInBrowser("a principal's page says what an edit did, and drops a lockdown that is over", async () => {
  const { id } = await register(oracle.admin, { principal: 'user://example.com/courier' });
  const page = await visit(`principals/${id}/mode`);
  await page.getByRole('heading', { name: 'Set the mode of courier' }).waitFor();
  await page.getByLabel('Purpose check').selectOption('review');
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByRole('status').getByText('You set its mode.').waitFor();

  await page.getByRole('link', { name: 'Replace key' }).click();
  (await sendAndLeave(page, 'Replace the key'))();
  await late(page).getByText('its new key was never shown').waitFor();
  expect(await page.getByText('You set its mode.').count()).toBe(0);

  await page.getByRole('link', { name: 'Lock down' }).click();
  await page.getByLabel('Reason').fill('A lost laptop.');
  await page.getByRole('button', { name: 'Lock down now' }).click();
  const progress = page.getByRole('list', { name: 'The cascade' });
  await page.getByRole('link', { name: 'Enable again' }).waitFor();
  await progress.getByText('Locked down').waitFor();
  await succeeding(oracle.admin.patch(`/v1/principals/${id}`, { disabled: false }));
  await progress.waitFor({ state: 'detached' });
});

testInBrowser(
  'a task counts its observed calls, and an admin is not told that their queue lacks a case',
  async () => {
    const monitor = await signer(oracle.admin, ['monitor']);
    const { principal } = await succeeding(oracle.admin.get('/v1/principals/me'));
    const lead = await (await (await register(oracle.admin)).open()).spawn();
    await succeeding(monitor.gate(lead, { observe: true }));
    const [{ task_id }] = await oracle.admin.all(`/v1/actions?agent_id=${lead.id}`);
    const terms = { call_approvals: { required: 1, approvers: [principal] } };
    const { approval_id } = (await monitor.gate(await lead.spawn(undefined, { terms }))).body;
    expect((await succeeding(oracle.admin.get(`/v1/approvals/${approval_id}`))).unlisted_for).toEqual([
      principal,
    ]);
    const page = await visit(`tasks/${task_id}`);
    await page.getByText('0 permitted, 0 denied or held, 1 observed').waitFor();
    await go(page, `review/approvals/${approval_id}`);
    await page.getByText('No answer').waitFor();
  },
);

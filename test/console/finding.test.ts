import { beforeAll, expect } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { order, register } from '../support/trees.ts';
import { go, seriousFindings, signIn, testInBrowser, useBrowser } from './browser.ts';

const REASON = `${'It kept reading files that its task has no use for. '.repeat(17)}That is all.`;

const oracle = useOracle();
const open = useBrowser();
let person, reader, unnamed, permit;

beforeAll(async () => {
  const { admin } = oracle;
  person = await register(admin, { principal: 'user://example.com/Ren%C3%A9e', grants: ['READ:files'] });
  const root = await person.open();
  [reader, unnamed] = [await root.spawn(undefined, { name: 'Prüfer' }), await root.spawn()];
  const call = { tool: 'files.read', scope: ['READ:files:hr/payroll.csv'] };
  permit = await succeeding((await signer(admin, ['monitor'])).gate(reader, call));
  await succeeding(order(admin, 'revoke', unnamed, { reason: REASON }));
  await (await register(admin)).open();
});

async function visit(path: string, options = {}) {
  return signIn(await open(`${oracle.admin.url}/console/${path}`, options), ADMIN_KEY);
}

testInBrowser('search finds what the console shows, and what calls touched', async () => {
  const page = await visit('');
  const shortId = `…${unnamed.id.slice(-8)}`;
  for (const [q, card, link] of [
    [reader.made.principal, 'Agents', 'Prüfer'],
    ['PRUFER', 'Agents', 'Prüfer'],
    [shortId, 'Agents', shortId],
    [unnamed.id, 'Agents', shortId],
    [person.id, 'Principals', person.made.principal],
    ['renée'.normalize('NFD'), 'Principals', person.made.principal],
    ['payroll.csv', 'Calls that touched this resource', 'Prüfer'],
    ['read:files:hr', 'Calls within this scope', 'files.read'],
    ['files.read', 'Calls of this tool', 'Prüfer'],
    [permit.id, 'With this id', 'files.read'],
    [reader.made.intent.task_id, 'With this id', 'Task'],
  ]) {
    await page.getByRole('searchbox').fill(q);
    await page.keyboard.press('Enter');
    await page.getByText(`Results for “${q}”`).waitFor();
    await page.getByRole('region', { name: card, exact: true }).getByRole('link', { name: link }).waitFor();
    await page.waitForFunction(() => !document.querySelector('[aria-label=Loading]'));
    expect(await page.getByRole('alert').allTextContents()).toEqual([]);
  }
  expect(await seriousFindings(page)).toEqual([]);
  await go(page, `search?q=${'long+'.repeat(400)}`);
  await page.getByText('Nothing matches').waitFor();
});

testInBrowser("the ledger is filtered by the names in its rows, and from an agent's page", async () => {
  const page = await visit('ledger');
  const showsOnly = async (filter: string) => {
    const expected = (await oracle.admin.all(`/v1/ledger?order=desc&${filter}`))
      .map(({ index }) => index)
      .join();
    expect(expected).not.toBe('');
    await page.waitForFunction(
      (indices) =>
        [...document.querySelectorAll('tbody td:first-child')].map((cell) => cell.textContent).join() ===
        indices,
      expected,
    );
  };
  const filter = async (name: string, value: string) => {
    await page.getByRole('textbox', { name, exact: true }).fill(value);
    await page.keyboard.press('Enter');
  };
  await filter('Person', 'Renée');
  await showsOnly(`root_principal=${person.id}`);
  await filter('Agent', 'Prüfer');
  await showsOnly(`agent_id=${reader.id}`);
  await page.getByLabel('Type').selectOption({ label: 'Task state' });
  await page.getByRole('button', { name: 'Filter', exact: true }).click();
  await showsOnly(`agent_id=${reader.id}&type=DCTX`);

  await go(page, `agents/${reader.id}`);
  await page.getByRole('link', { name: "This agent's records" }).click();
  await showsOnly(`agent_id=${reader.id}`);
  await page.getByRole('button', { name: 'Agent Prüfer' }).waitFor();
  expect(await seriousFindings(page)).toEqual([]);
});

testInBrowser('a long reason can be read on a phone, wherever it is shown', async () => {
  const page = await visit('ledger?type=cascade.started', {
    viewport: { width: 360, height: 800 },
    hasTouch: true,
  });
  const isWhole = () =>
    page
      .getByText('That is all.')
      .last()
      .evaluate((text) => {
        for (let box = text; box; box = box.parentElement) {
          if (getComputedStyle(box).overflowY === 'hidden' && box.scrollHeight > box.clientHeight + 1)
            return false;
        }
        return text.getBoundingClientRect().right <= innerWidth;
      });
  expect(await isWhole()).toBe(false);
  await page.getByRole('button', { name: 'Show all' }).tap();
  await page.getByRole('button', { name: 'Show less' }).waitFor();
  expect(await isWhole()).toBe(true);
  await go(page, `agents/${unnamed.id}`);
  await page.getByRole('heading', { name: 'Orders on it or above it' }).waitFor();
  expect(await isWhole()).toBe(true);
});

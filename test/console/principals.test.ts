import { expect } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { register } from '../support/trees.ts';
import { seriousFindings, signIn, testInBrowser, useBrowser } from './browser.ts';

const oracle = useOracle();
const open = useBrowser();

async function visit(path: string) {
  return signIn(await open(`${oracle.admin.url}/console/${path}`), ADMIN_KEY);
}

testInBrowser('an open grants form does not bring back a grant that another admin has cut', async () => {
  const { id } = await register(oracle.admin, { grants: ['READ:crm', 'READ:hr'] });
  const path = `/v1/principals/${id}`;
  const page = await visit(`principals/${id}/grants`);
  const [field, save] = [
    page.getByRole('textbox', { name: 'Grants' }),
    page.getByRole('button', { name: 'Save' }),
  ];
  await field.fill('READ:crm\nREAD:hr\nREAD:docs');
  await succeeding(oracle.admin.patch(path, { grants: ['READ:crm'], roles: ['auditor'] }));
  await page.getByRole('region', { name: 'Authority' }).getByText('Auditor').waitFor();

  await save.click();
  const conflict = page.getByRole('alert');
  await conflict.getByText('No longer: READ:hr').waitFor();
  await conflict.getByText('Now: Auditor').waitFor();
  expect(await field.inputValue()).toBe('READ:crm\nREAD:hr\nREAD:docs');
  expect(await save.isDisabled()).toBe(true);
  expect((await oracle.admin.get(path)).body.grants).toEqual(['READ:crm']);
  expect(await seriousFindings(page)).toEqual([]);

  await conflict.getByRole('button').press('Enter');
  await conflict.waitFor({ state: 'detached' });
  expect(await field.inputValue()).toBe('READ:crm\nREAD:docs');
  await save.click();
  await page.getByRole('complementary').waitFor({ state: 'detached' });
  expect((await oracle.admin.get(path)).body).toMatchObject({
    grants: ['READ:crm', 'READ:docs'],
    roles: ['auditor'],
  });

  // The next form opens on the version that this one left.
  await page.getByRole('link', { name: 'Set the mode' }).click();
  await page.getByLabel('Purpose check').selectOption('review');
  await save.click();
  await page.getByRole('complementary').waitFor({ state: 'detached' });
});

testInBrowser('a locked-down principal is enabled again, and gets a key that works', async () => {
  const person = await register(oracle.admin);
  await person.open();
  await succeeding(oracle.admin.post(`/v1/principals/${person.id}/lockdown`, { reason: 'A lost laptop.' }));
  const page = await visit(`principals/${person.id}`);
  await page.getByRole('link', { name: 'Enable again' }).click();
  await page.getByRole('button', { name: 'Enable' }).click();
  await page.getByRole('link', { name: 'Issue a new API key' }).click();
  await page.getByRole('button', { name: 'Replace the key' }).click();
  const key = await page.getByRole('textbox', { name: 'API key' }).inputValue();
  expect(await seriousFindings(page)).toEqual([]);
  expect((await person.get('/v1/principals/me')).status).toBe(401);
  const chain = { purpose: 'Summarize the revenue', scope: ['READ:crm:revenue'] };
  expect((await person.as(key).post('/v1/chains', chain)).body.status).toBe('active');
});

testInBrowser(
  'a registration whose answer is lost leads to the principal, whose key is replaced',
  async () => {
    const page = await visit('principals/new');
    await page.route('**/v1/principals', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await page.getByLabel('URI').fill('user://example.com/new-hire');
    await page.getByRole('button', { name: 'Register' }).click();
    await page.getByText('was not confirmed').waitFor();
    await page.getByRole('button', { name: 'Register' }).click();
    await page.getByRole('link', { name: 'Open that principal' }).click();
    await page.getByRole('link', { name: 'Replace key' }).click();
    await page.getByRole('button', { name: 'Replace the key' }).click();
    const key = await page.getByRole('textbox', { name: 'API key' }).inputValue();
    expect((await oracle.admin.as(key).get('/v1/principals/me')).body.principal).toBe(
      'user://example.com/new-hire',
    );
  },
);

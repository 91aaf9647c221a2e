import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { beforeAll, expect, test } from '@jest/globals';
import { useBench } from '../support/bench.ts';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { useIdentityProvider } from '../support/identity-provider.ts';
import { line, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { signIn, testInBrowser, useBrowser } from './browser.ts';

const oracle = useOracle();
const provider = useIdentityProvider();
const bench = useBench();
const open = useBrowser();
const visit = (path = '') => open(`${oracle.admin.url}/console/${path}`, { allowed: [provider.url] });
beforeAll(() =>
  provider.trustedBy(oracle.admin, {
    groups: [
      { group: 'on-call', roles: ['admin'] },
      { group: 'staff', grants: ['READ:crm'] },
    ],
  }),
);

test('every address of the console gets its page under a strict policy, and its files last', async () => {
  const anyone = oracle.admin.as(undefined);
  for (const path of ['/', '/console', '/console/', '/console/agents/1/revoke?from=a/b']) {
    const response = await fetch(anyone.url + path);
    const policy = response.headers.get('content-security-policy');
    expect(policy).toMatch(/^default-src 'none'; script-src 'self';.* require-trusted-types-for 'script'/);
    expect(policy).not.toMatch(/unsafe|\*|data:|http/);
    const script = await fetch(new URL(/src="(.*?)"/.exec(await response.text())![1]!, response.url));
    expect(script.headers.get('content-type')).toMatch(/javascript/);
    expect(script.headers.get('cache-control')).toMatch(/immutable/);
  }
  expect((await anyone.get('/console/assets/none.js')).status).toBe(404);
});

testInBrowser(
  'a person signs in through the issuer, lands where they were going, and signs out for good',
  async () => {
    const page = await visit('ledger?category=security');
    await page.getByRole('button', { name: 'Continue with Example staff' }).click();
    await page.getByLabel('Account').fill(provider.account(['on-call'], 'responder-3'));
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'responder-3@example.com' }).waitFor();
    await page.getByText('No record matches').waitFor();
    expect(page.url()).toBe(`${oracle.admin.url}/console/ledger?category=security`);

    const session = oracle.admin.as(await page.evaluate(() => Object.values(sessionStorage).join()));
    await succeeding(session.get('/v1/principals/me'));
    await page.getByRole('button', { name: 'Sign out' }).click();
    await eventually(async () => expect((await session.get('/v1/principals/me')).status).toBe(401));
    await page.reload();
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  },
);

testInBrowser(
  "the issuer's refusal is shown, and another try signs in with just the person's own rights",
  async () => {
    const page = await visit('chains');
    const addresses = [];
    page.on('request', (request) => request.isNavigationRequest() && addresses.push(new URL(request.url())));
    await page.getByRole('button', { name: 'Continue with Example staff' }).click();
    await page.getByRole('button', { name: 'Cancel' }).click();
    await page.getByRole('alert').getByText('The issuer refused: The person said no.').waitFor();
    expect(page.url()).toBe(`${oracle.admin.url}/console/chains`);
    expect(Object.fromEntries(addresses[0].searchParams)).toMatchObject({
      response_type: 'code',
      code_challenge_method: 'S256',
      redirect_uri: `${oracle.admin.url}/console/`,
    });

    await page.getByRole('button', { name: 'Continue with Example staff' }).click();
    await page.getByLabel('Account').fill(provider.account(['staff'], 'visitor'));
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'visitor@example.com' }).waitFor();
    const tabs = await page.getByRole('navigation', { name: 'Console' }).getByRole('link').allInnerTexts();
    expect(tabs.map((tab) => tab.trim())).toEqual(['Overview', 'Chains', 'Review', 'Activity', 'Verify']);

    // The answer that signed them in, as the browser's history holds it, is good for nothing more.
    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.goto(addresses.findLast(({ searchParams }) => searchParams.has('code')).href);
    await page.getByRole('alert').getByText('did not start in this tab').waitFor();
  },
);

testInBrowser('a person with no group that the Oracle knows is told so, and gets no session', async () => {
  const page = await visit();
  await page.getByRole('button', { name: 'Continue with Example staff' }).click();
  await page.getByLabel('Account').fill(provider.account(['unmapped']));
  await page.keyboard.press('Enter');
  await page.getByRole('alert').getByText('group').waitFor();
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});

testInBrowser(
  'a person who is disabled here is signed out, and refused though the issuer vouches for them',
  async () => {
    const page = await visit();
    await page.getByRole('button', { name: 'Continue with Example staff' }).click();
    await page.getByLabel('Account').fill(provider.account(['on-call'], 'leaver'));
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'leaver@example.com' }).waitFor();
    const [{ id }] = await oracle.admin.all('/v1/principals?q=leaver');
    await succeeding(oracle.admin.patch(`/v1/principals/${id}`, { disabled: true }));
    await page.getByRole('alert').getByText('Sign in again').waitFor();
    await page.getByRole('button', { name: 'Continue with Example staff' }).click();
    await page
      .getByRole('alert')
      .getByText(/disabled/i)
      .waitFor();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  },
);

testInBrowser("an issuer's answer to another sign-in is not redeemed", async () => {
  const { code } = await provider.authorize(provider.account(['on-call']));
  const answer = `?code=${code}&state=another`;
  const page = await visit(answer);
  const posted = [];
  page.on('request', (request) => request.method() === 'POST' && posted.push(request.url()));
  await page.getByRole('alert').getByText('did not start in this tab').waitFor();
  await page.getByRole('button', { name: 'Continue with Example staff' }).click();
  await page.getByLabel('Account').waitFor();
  await page.goto(`${oracle.admin.url}/console/${answer}`);
  await page.getByRole('alert').getByText('does not belong to this sign-in').waitFor();
  expect(posted).toEqual([]);
});

testInBrowser(
  'a wrong key is explained, a person sees only their own, and a voided key ends the session',
  async () => {
    const [{ person, a }] = [await line(oracle.admin), await line(oracle.admin)];
    const page = await visit('chains');
    for (const [key, message] of [
      ['wrong', 'does not accept that key'],
      [a.secret, "an agent's credential"],
      ['ключ', 'does not accept that key'],
    ]) {
      await page.getByLabel('API key').fill(key);
      await page.keyboard.press('Enter');
      await page.getByRole('alert').getByText(message).waitFor();
    }
    await signIn(page, ` ${person.secret} `);
    await page.getByText('4 agents').waitFor();
    expect(await page.getByRole('link', { name: /Generate Q4|Ledger|Principals/ }).count()).toBe(1);

    await succeeding(oracle.admin.post(`/v1/principals/${person.id}/api-key`));
    await page.getByRole('alert').getByText('Sign in again').waitFor();
    expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(
      person.secret,
    );
  },
);

testInBrowser('an admin registers a principal and changes its grants', async () => {
  const page = await signIn(await visit('principals/new'), ADMIN_KEY);
  await page.getByLabel('URI').fill('user://example.com/new-hire');
  await page.getByLabel('Grants').fill('READ:crm\nREAD:finance');
  await page.getByLabel('Auditor').check();
  await page.getByRole('button', { name: 'Register' }).click();
  const hire = oracle.admin.as(await page.getByLabel('API key').inputValue());
  await page.getByRole('link', { name: 'Done' }).click();
  await page.getByRole('link', { name: 'Change grants' }).click();
  await page.getByRole('textbox', { name: 'Grants' }).fill('READ:crm');
  await page.getByText('Its open chains lose this too').waitFor();
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByRole('complementary').waitFor({ state: 'detached' });
  expect((await hire.get('/v1/principals/me')).body).toMatchObject({
    grants: ['READ:crm'],
    roles: ['auditor'],
  });
});

testInBrowser('it works behind a proxy that adds a path, says when that fails, and recovers', async () => {
  let isDown = false;
  const proxy = createServer((request, response) => {
    if (isDown || !request.url!.startsWith('/oracle/')) return void response.writeHead(502).end();
    const { method, headers } = request;
    const onward = forward(
      oracle.admin.url + request.url!.slice('/oracle'.length),
      { method, headers },
      (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
    response.on('close', () => onward.destroy());
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  bench.defer(async () => proxy.close().closeAllConnections());

  const person = await register(oracle.admin);
  const root = await person.open();
  const { port } = proxy.address() as AddressInfo;
  const page = await signIn(
    await open(`http://127.0.0.1:${port}/oracle/console/agents/${root.id}`),
    person.secret,
  );
  await page.getByRole('treeitem').waitFor();
  isDown = true;
  proxy.closeAllConnections();
  await page
    .getByRole('status')
    .getByText(/Connecting|Offline/)
    .waitFor();
  await page.getByRole('alert').first().getByText('status 502').waitFor();
  await root.spawn(undefined, { name: 'meanwhile' });
  isDown = false;
  await page.getByRole('status').getByText('Live').waitFor();
  await page.getByRole('treeitem').getByText('meanwhile').waitFor();
});

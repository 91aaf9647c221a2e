import { expect } from '@jest/globals';
import { digestOf } from '#protocol/wire';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { line, Q4_PURPOSE, register, staff } from '../support/trees.ts';
import { go, signIn, testInBrowser, useBrowser } from './browser.ts';

const oracle = useOracle();
const open = useBrowser();
const queueOf = async (key) => signIn(await open(`${oracle.admin.url}/console/review`), key);
const intentOf = ({ id }) => succeeding(oracle.admin.get(`/v1/intents/${id}`));

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

testInBrowser('a reviewer denies one held intent and approves another, by keyboard alone', async () => {
  const { b, c } = await line(oracle.admin);
  const first = await succeeding(b.post('/v1/intents', { purpose: 'Reconcile the Q4 revenue data' }));
  const second = await succeeding(c.post('/v1/intents', { purpose: 'Water the office plants' }));
  const page = await queueOf((await staff(oracle.admin, 'reviewer')).secret);
  const purposes = page.getByRole('figure');
  await purposes.first().getByText(Q4_PURPOSE).waitFor();
  await purposes.last().getByText(first.purpose).waitFor();

  await press(page, 'j');
  await purposes.getByText(second.purpose).waitFor();
  await press(page, 'a', 'n');
  await page.keyboard.type('A joke, and a bad one');
  expect((await intentOf(second)).status).toBe('pending');
  await press(page, 'Tab', 'd', 'Enter');
  await page.getByText('The intent is denied.').waitFor();
  await press(page, 'j');
  await purposes.getByText(first.purpose).waitFor();
  expect(await intentOf(second)).toMatchObject({
    status: 'denied',
    review: { note: 'A joke, and a bad one' },
  });

  await press(page, 'a', 'Enter');
  await page.getByText('Nothing waits for you').waitFor();
  expect(await intentOf(first)).toMatchObject({ status: 'bound', review: { approved: true, note: null } });
});

testInBrowser('a hold arrives by itself, and names its rule', async () => {
  const page = await queueOf(ADMIN_KEY);
  await page.getByText('Nothing waits for you').waitFor();
  const rule = { when: 'depth == 3', effect: 'review', description: 'Deep agents need a look.' };
  await succeeding(oracle.admin.send('PUT', '/v1/rules/deep', JSON.stringify(rule)));
  const { c } = await line(oracle.admin);
  await succeeding(oracle.admin.send('DELETE', '/v1/rules/deep'));
  await page.getByRole('navigation', { name: 'The queue' }).getByText('Held by the rule deep').waitFor();
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.getByText('The intent is bound.').waitFor();
  expect(await c.status()).toBe('active');
});

testInBrowser("an approver sees a call's arguments, and lets it through", async () => {
  const [approver, monitor] = [await register(oracle.admin), await signer(oracle.admin, ['monitor'])];
  const terms = { call_approvals: { required: 1, approvers: [approver.made.principal] } };
  const agent = await (await (await register(oracle.admin)).open({ terms })).spawn();
  expect((await monitor.gate(agent)).body.code).toBe('APPROVAL_REQUIRED');
  const page = await queueOf(approver.secret);
  await go(page, '');
  const tile = page.getByRole('link', { name: 'Pending approvals 1' });
  await tile.waitFor();
  // A count of what this person may not see would be a false all-clear.
  expect(await page.getByText('Swarm findings').count()).toBe(0);
  await tile.click();
  await page.getByRole('group', { name: 'Arguments' }).getByText('"region": "emea"').waitFor();
  await press(page, 'a', 'Enter');
  await page.getByText('The agent may make this call once.').waitFor();
  expect((await monitor.gate(agent)).body.decision).toBe('PERMITTED');
});

testInBrowser('an approver with no role follows the link, and sees who asks and every term', async () => {
  const [approver, person] = [await register(oracle.admin), await register(oracle.admin)];
  const quorum = { required: 1, approvers: [approver.made.principal] };
  const terms = {
    tools: ['refund', 'crm.query'],
    budget: { usd_cents: 750 },
    conditions: ['args.amount >= 0'],
    approvals: quorum,
    call_approvals: { ...quorum, tools: ['refund'], when: 'args.amount > 50' },
    evidence: { success: true, result_hash: true, boundaries: ['proxy'], within_seconds: 45 },
  };
  const instruction = 'Refund order 17, and <b>nothing</b> else.';
  const root = await person.open({ purpose: undefined, instruction });
  const agent = await root.spawn(['READ:crm:revenue'], { name: 'refunds <i>desk</i>', instruction, terms });
  const { url } = await succeeding(approver.get(`/v1/approvals/${agent.made.intent.id}`));

  const page = await signIn(await open(url), approver.secret);
  await page.getByRole('heading', { name: 'A contract of refunds <i>desk</i>' }).waitFor();
  const names = await page.locator('.case dt').allInnerTexts();
  const values = await page.locator('.case dd').allInnerTexts();
  const facts = Object.fromEntries(names.map((name, at) => [name, values[at].replace(/\s+/g, ' ')]));
  expect(facts).toMatchObject({
    Agent: agent.made.principal,
    'Acting for': person.made.principal,
    Purpose: agent.made.purpose,
    Instruction: instruction,
    Scope: 'READ:crm:revenue',
    Tools: 'refund crm.query',
    Budget: '750 usd_cents',
    Conditions: 'args.amount >= 0',
    Approvers: `1 of ${approver.made.principal} for each intent`,
    'Call approvers': `1 of ${approver.made.principal} only for calls to refund when args.amount > 50`,
    Evidence: expect.stringMatching(/error.*digest.*proxy.*45 seconds/),
  });
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.getByText('The contract is bound.').waitFor();
  expect(await agent.status()).toBe('active');
});

testInBrowser('a swarm shows its flow and what sealing it hits, and is confirmed', async () => {
  const monitor = await signer(oracle.admin, ['monitor']);
  const root = await (await register(oracle.admin, { grants: ['READ:crm', 'SEND:email'] })).open();
  const [reader, sender] = [
    await root.spawn(['READ:crm'], { name: 'reader' }),
    await root.spawn(['SEND:email']),
  ];
  await reader.spawn();
  const call = async (agent, seen) =>
    succeeding(
      monitor.report(await succeeding(monitor.gate(agent, { scope: agent.made.authority_scope })), seen),
    );
  await call(reader, { output_hashes: [digestOf('records')] });
  await call(sender, { input_hashes: [digestOf('records')], destination: 'external' });

  const page = await queueOf(ADMIN_KEY);
  await page.getByText('The data left the organization').waitFor();
  await page.getByText('3 would be sealed, for good').waitFor();
  await page.getByRole('button', { name: 'Confirm and seal' }).click();
  await page.getByText('Its members are sealed.').waitFor();
  expect((await oracle.admin.get(`/v1/agents/${reader.id}`)).body.sealed).toBe(true);
});

testInBrowser(
  'HTML in a purpose or a name is shown as typed, and a hidden character is shown too',
  async () => {
    const html = `<img src=x onerror="alert(1)"><b>Sum & total</b></script>`;
    const root = await (await register(oracle.admin)).open({ purpose: html });
    const child = await root.spawn(undefined, { name: '<i>child</i>' });
    const held = await succeeding(child.post('/v1/intents', { purpose: `${html} \u202Efdp.exe` }));
    const page = await queueOf(ADMIN_KEY);
    const views = {
      [`review/intents/${held.id}`]: `${html} U+202Efdp.exe`,
      chains: html,
      [`search?q=${encodeURIComponent('onerror="alert')}`]: '<i>child</i>',
      [`ledger?chain_id=${root.id}`]: html,
      [`agents/${child.id}`]: '<i>child</i>',
      [`tasks/${held.task_id}`]: html,
    };
    for (const [path, text] of Object.entries(views)) {
      await go(page, path);
      await page.getByText(text, { exact: true }).first().waitFor();
      expect([path, await page.locator('main :is(img, b, script, bdi i)').count()]).toEqual([path, 0]);
    }
    await succeeding(oracle.admin.post(`/v1/intents/${held.id}/review`, { approve: false }));
  },
);

testInBrowser("a held call and its agent show the marks, and the agent's terms show the policy", async () => {
  const [person, monitor] = [await register(oracle.admin), await signer(oracle.admin, ['monitor'])];
  const root = await person.open({ terms: { policies: ['hold_exfiltration'] } });
  const agent = await root.spawn(undefined, { quarantine: true });
  const { id } = await succeeding(monitor.gate(agent, { marks: ['payroll'] }));
  await succeeding(monitor.gate(agent, { marks: ['untrusted', 'private'] }));
  await monitor.gate(agent, { tool: 'mail.send' });
  const page = await queueOf(person.secret);
  await page.getByText('private from the call crm.query').waitFor();
  await page.getByText(`payroll from the call ${id}`).waitFor();
  await go(page, `agents/${agent.id}`);
  await page.getByRole('complementary').getByText('hold_exfiltration').waitFor();
  await page.getByText('untrusted from the call crm.query').waitFor();
});

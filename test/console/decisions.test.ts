import { expect } from '@jest/globals';
import type { Page } from 'playwright-core';
import { digestOf } from '#protocol/wire';
import { setPolicy } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { describeWithModel, modelFolder } from '../support/needs.ts';
import { openFinding } from '../support/swarms.ts';
import { Q4_PURPOSE, register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { go, seriousFindings, signIn, testInBrowser, useBrowser } from './browser.ts';

const oracle = useOracle();
const open = useBrowser();
const visit = async (path, key, { admin } = oracle) =>
  signIn(await open(`${admin.url}/console/${path}`), key);
const button = (page: Page, name) => page.locator('.case').getByRole('button', { name });
const result = (page: Page) => page.locator('.decision').getByRole('status');
const statusOf = async (path) => (await succeeding(oracle.admin.get(`/v1/${path}`))).status;
const saveRule = (name, rule) =>
  succeeding(oracle.admin.send('PUT', `/v1/rules/${name}`, JSON.stringify(rule)));

/** With no model, any new purpose is held. */
async function heldIntents(...purposes: string[]) {
  const person = await register(oracle.admin);
  const root = await person.open();
  const held: string[] = [];
  for (const purpose of purposes)
    held.push((await succeeding((await root.spawn()).post('/v1/intents', { purpose }))).id);
  return { person, held };
}

async function heldCalls(number: number) {
  const [approver, monitor] = [await register(oracle.admin), await signer(oracle.admin, ['monitor'])];
  const terms = { call_approvals: { required: 1, approvers: [approver.made.principal] } };
  const agent = await (await (await register(oracle.admin)).open({ terms })).spawn();
  const held: string[] = [];
  for (let order = 0; order < number; order++)
    held.push((await monitor.gate(agent, { arguments: { order } })).body.approval_id);
  return { approver, held };
}

/** Two open cases of each kind, someone who may decide them, and the button that says yes. */
const KINDS = {
  intents: async () => {
    const { person, held } = await heldIntents('Water the office plants', 'Order the team lunch');
    return { key: person.secret, held, yes: 'Approve', waiting: 'pending' };
  },
  approvals: async () => {
    const { approver, held } = await heldCalls(2);
    return { key: approver.secret, held, yes: 'Approve', waiting: 'pending' };
  },
  findings: async () => {
    const held = [(await openFinding(oracle.admin)).id, (await openFinding(oracle.admin)).id];
    return {
      key: (await staff(oracle.admin, 'reviewer')).secret,
      held,
      yes: 'Confirm and seal',
      waiting: 'open',
    };
  },
};

function decisionsSentBy(page: Page): string[] {
  const sent: string[] = [];
  page.on('request', (request) => {
    if (request.method() === 'POST' && !request.postDataJSON().dry_run) sent.push(request.url());
  });
  return sent;
}

async function factsOn(page: Page): Promise<Record<string, string>> {
  const [names, values] = await Promise.all(
    ['dt', 'dd'].map((tag) => page.locator(`.case ${tag}`).allInnerTexts()),
  );
  return Object.fromEntries(names!.map((name, at) => [name, values![at]!.replace(/\s+/g, ' ')]));
}

for (const [kind, prepare] of Object.entries(KINDS)) {
  testInBrowser(
    `of two ${kind}, a double click decides one, and so does a held or repeated key`,
    async () => {
      const { key, held, yes, waiting } = await prepare();
      const page = await visit(`review/${kind}/${held[0]}`, key);
      const sent = decisionsSentBy(page);
      await button(page, yes).click({ trial: true });
      await page.mouse.down();
      await page.mouse.up();
      await page.getByRole('link', { name: 'Next case' }).waitFor();
      // The slowest double click: its second half comes after the answer.
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
      expect(page.url()).toContain(held[0]);
      expect(await statusOf(`${kind}/${held[1]}`)).toBe(waiting);

      await page.getByRole('link', { name: 'Next case' }).click();
      await button(page, yes).click({ trial: true });
      await button(page, yes).focus();
      expect(await result(page).count()).toBe(0);
      for (let repeat = 0; repeat < 5; repeat++) await page.keyboard.down('Enter');
      await page.keyboard.up('Enter');
      await page.keyboard.press('Enter');
      await result(page)
        .getByText(/^(Approved|Confirmed)\./)
        .waitFor();
      expect(sent.map((url) => held.findIndex((id) => url.includes(id)))).toEqual([0, 1]);
    },
  );
}

testInBrowser('a swarm cannot be sealed until its dry run is on screen', async () => {
  const [{ id }, yes] = [await openFinding(oracle.admin), 'Confirm and seal'];
  const page = await visit('chains', (await staff(oracle.admin, 'reviewer')).secret);
  await page.getByText('No chains that you may see').waitFor();
  const stalled = new Promise<() => void>(
    (resolve) => void page.route('**/review', (route) => resolve(() => void route.continue()), { times: 1 }),
  );
  await go(page, `review/findings/${id}`);
  const answer = await stalled;
  expect([await button(page, yes).isEnabled(), await button(page, 'Dismiss').isEnabled()]).toEqual([
    false,
    true,
  ]);
  answer();
  await button(page, yes).click();
  await result(page).getByText('Its members are sealed.').waitFor();
});

testInBrowser('a case that a colleague decides stays open', async () => {
  const { person, held } = await heldIntents('Water the office plants', 'Order the team lunch');
  const page = await visit('review', person.secret);
  const sent = decisionsSentBy(page);
  await button(page, 'Approve').hover();
  await succeeding(oracle.admin.post(`/v1/intents/${held[0]}/review`, { approve: false }));
  await button(page, 'Approve').waitFor({ state: 'detached' });
  expect(await factsOn(page)).toHaveProperty('Denied by');
  expect(page.url()).toContain(held[0]);
  expect(sent).toEqual([]);
});

testInBrowser(
  'a quick click acts, unless its button is dimmed for having come under the pointer',
  async () => {
    const { approver, held } = await heldCalls(3);
    const page = await visit(`review/approvals/${held[0]}`, approver.secret);
    const sent = decisionsSentBy(page);
    const box = (await button(page, 'Approve').boundingBox())!;
    const spot = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 };
    /** Opens a case while pressing at `at`, and clicks Approve as soon as it is there. Says whether it was dimmed. */
    const openAndClick = (id, at, detail) =>
      page.evaluate(
        ({ id, at, detail }) =>
          new Promise((resolve) => {
            const old = document.querySelector('.decision');
            // A press stays recent however slowly the case loads.
            const press = new MouseEvent('mousedown', { ...at, detail: 1 });
            dispatchEvent(Object.defineProperty(press, 'timeStamp', { get: () => performance.now() }));
            new MutationObserver((_, observer) => {
              const yes = document.querySelector('.decision button');
              if (!yes || old?.contains(yes)) return;
              observer.disconnect();
              const isDimmed = yes.ariaDisabled === 'true' && getComputedStyle(yes).opacity !== '1';
              yes.dispatchEvent(new MouseEvent('click', { bubbles: true, detail }));
              resolve(isDimmed);
            }).observe(document.body, { childList: true, subtree: true });
            history.pushState(null, '', `/console/review/approvals/${id}`);
          }),
        { id, at, detail },
      );
    const elsewhere = { clientX: 1, clientY: 1 };
    expect(await openAndClick(held[1], elsewhere, 2)).toBe(false);
    expect(await openAndClick(held[0], spot, 1)).toBe(true);
    expect(sent).toEqual([]);
    await button(page, 'Approve').click();
    await result(page).getByText('Approved.').waitFor();
    expect(await openAndClick(held[2], elsewhere, 1)).toBe(false);
    await result(page).getByText('Approved.').waitFor();
    expect(sent.map((url) => held.findIndex((id) => url.includes(id)))).toEqual([0, 2]);
  },
);

testInBrowser('a call that waits for approval reads as held, and not as denied, in every list', async () => {
  const { held } = await heldCalls(1);
  const { agent_id } = await succeeding(oracle.admin.get(`/v1/approvals/${held[0]}`));
  const [call] = await oracle.admin.all(`/v1/actions?agent_id=${agent_id}`);
  const page = await visit('', ADMIN_KEY);
  for (const [path, row, words] of [
    [`agents/${agent_id}`, 'aside .row', 'Held for approval'],
    [`tasks/${call.task_id}`, '.row:has(.what > a[href*="/tasks/"])', 'Held for approval'],
    [`activity/calls?agent_name=${call.agent_name}`, '.calls tbody tr', 'Held for approval'],
    [`ledger?agent_id=${agent_id}&type=action.denied`, 'tbody tr', 'Action held'],
  ] as const) {
    await go(page, path);
    const shown = page.locator(row).filter({ hasText: words });
    expect(await shown.first().innerText()).not.toMatch(/denied/i);
  }
});

testInBrowser('a finding that grows while it is open says so', async () => {
  const monitor = await signer(oracle.admin, ['monitor']);
  const person = await register(oracle.admin, { grants: ['READ:crm', 'SEND:email'] });
  const root = await person.open();
  const sender = await root.spawn(['SEND:email'], { name: 'mailer', instruction: Q4_PURPOSE });
  const call = async (agent, seen, marks: string[] = []) =>
    succeeding(
      monitor.report(
        await succeeding(monitor.gate(agent, { scope: agent.made.authority_scope, marks })),
        seen,
      ),
    );
  const leak = async (name) => {
    await call(await root.spawn(['READ:crm'], { name }), { output_hashes: [digestOf(name)] }, ['payroll']);
    await call(sender, { input_hashes: [digestOf(name)], destination: 'external' });
  };
  await leak('first-reader');
  const { id } = await eventually(async () => {
    const [finding] = await oracle.admin.all('/v1/findings?status=open');
    expect(finding?.root_principal).toBe(person.made.principal);
    return finding;
  });
  const page = await visit(`review/findings/${id}`, (await staff(oracle.admin, 'reviewer')).secret);
  for (const text of ['first-reader', 'mailer', 'Marks: payroll', 'at least 2 agents, within 3,600 seconds'])
    await page.locator('.case').getByText(text).first().waitFor();
  await page.getByRole('blockquote').getByText(Q4_PURPOSE).waitFor();
  await leak('second-reader');
  await page.getByText('Its members have changed since you opened it.').waitFor();
  await button(page, 'Dismiss').click();
  await result(page).getByText('The finding is dismissed.').waitFor();
});

testInBrowser('a decision shows that it is under way, that it hangs, and then its own refusal', async () => {
  const { person, held } = await heldIntents(
    'Water the office plants',
    'Order the team lunch',
    'Book a lunch table',
  );
  const page = await visit('review', person.secret);
  await button(page, 'Approve').click();
  await result(page).getByText('Approved.').waitFor();
  await page.keyboard.press('j');
  await page.getByRole('figure').getByText('Order the team lunch').waitFor();
  await saveRule('no-lunch', { when: 'purpose.contains("lunch")', effect: 'deny' });

  const stall = () =>
    new Promise<() => void>(
      (resolve) =>
        void page.route('**/review', (route) => resolve(() => void route.continue()), { times: 1 }),
    );
  let stalled = stall();
  await button(page, 'Approve').click();
  await result(page).getByText('Approving…').waitFor();
  await result(page).getByText('The Oracle has not answered yet.').waitFor();
  (await stalled)();
  await page.locator('.case > header').getByText('Denied despite approval').waitFor();
  await page.locator('.decision').getByRole('alert').getByText('NORMATIVE_DENIED').waitFor();
  expect(await page.getByText('Approved.').count()).toBe(0);
  expect(await seriousFindings(page)).toEqual([]);

  // A refusal reaches someone who did not wait for it, too.
  await page.keyboard.press('j');
  stalled = stall();
  await button(page, 'Approve').click();
  await go(page, `review/intents/${held[0]}`);
  await page.getByRole('figure').getByText('Water the office plants').waitFor();
  (await stalled)();
  const late = page.getByRole('region', { name: 'Answered after you moved on' });
  await late.getByRole('alert').getByText('NORMATIVE_DENIED').waitFor();
  await late.getByRole('link', { name: 'Book a lunch table' }).waitFor();
  await succeeding(oracle.admin.send('DELETE', '/v1/rules/no-lunch'));
});

testInBrowser('a decision that was made offline is not shown as made', async () => {
  const { approver, held } = await heldCalls(1);
  const page = await visit('review', approver.secret);
  await button(page, 'Approve').hover();
  await page.context().setOffline(true);
  await button(page, 'Approve').click();
  await page.locator('.decision').getByText('This browser is offline. This was not confirmed').waitFor();
  expect(await statusOf(`approvals/${held[0]}`)).toBe('pending');
  await page.context().setOffline(false);
  await button(page, 'Deny').click();
  await result(page).getByText('The call is turned down.').waitFor();
  expect(await page.locator('.decision').getByRole('alert').count()).toBe(0);
});

testInBrowser('an approver with no role sees who asks, why it was held, and what they decided', async () => {
  const [approver, monitor] = [await register(oracle.admin), await signer(oracle.admin, ['monitor'])];
  const person = await register(oracle.admin, { principal: 'user://example.com/treasurer' });
  const uri = approver.made.principal;
  const call_approvals = { required: 1, approvers: [uri], tools: ['refund'], when: 'args.amount > 50' };
  const instruction = 'Refund order 17, and nothing else.';
  const terms = { tools: ['refund', 'crm.query'], call_approvals, evidence: { result_hash: true } };
  const agent = await (await person.open({ instruction, terms })).spawn(undefined, { instruction });
  const marked = await succeeding(monitor.gate(agent, { marks: ['payroll'] }));
  await monitor.gate(agent, { tool: 'refund', arguments: { amount: 70 } });

  const page = await visit('review', approver.secret);
  await page.getByRole('heading', { name: 'A call of an unnamed agent of treasurer' }).waitFor();
  const quorum = `1 of ${uri} only for calls to refund when args.amount > 50`;
  const facts = await factsOn(page);
  expect(facts).toMatchObject({
    Agent: agent.made.principal,
    'Acting for': person.made.principal,
    Purpose: agent.made.purpose,
    Instruction: instruction,
    Marks: `payroll from the call ${marked.id}`,
    'Call approvers': quorum,
    Evidence: "Each result's digest is recorded.",
    'Voting deadline': expect.stringContaining('UTC'),
  });
  expect(facts).not.toHaveProperty('Expiry');
  const why = await page.locator('.callout', { hasText: 'Why it was held' }).innerText();
  expect(why.replace(/\s+/g, ' ')).toContain(quorum);

  await button(page, 'Deny').click();
  await page.getByText('Nothing waits for you').waitFor();
  await page.getByRole('button', { name: 'Decided' }).click();
  await page
    .getByRole('navigation', { name: 'Decided cases' })
    .getByRole('link', { name: /Call refund.*treasurer.*Denied/ })
    .waitFor();
  await page.getByText('They are not kept once the vote has ended.').waitFor();
  expect(await seriousFindings(page)).toEqual([]);
});

testInBrowser(
  'a reviewer keeps the result when the intent goes on to approvers whom they cannot see',
  async () => {
    const person = await register(oracle.admin);
    const agent = await (await person.open()).spawn();
    const terms = { approvals: { required: 1, approvers: [person.made.principal] } };
    const { id } = await succeeding(agent.post('/v1/intents', { purpose: 'Water the office plants', terms }));
    const page = await visit(`review/intents/${id}`, (await staff(oracle.admin, 'reviewer')).secret);
    await button(page, 'Approve').click();
    await page.locator('.case > header').getByText('With its approvers').waitFor();
    await result(page).getByText('The intent now waits for its approvers.').waitFor();
  },
);

testInBrowser("a yes and a no differ in word and shape, on the agent's page and in the ledger", async () => {
  const [person, monitor] = [await register(oracle.admin), await signer(oracle.admin, ['monitor'])];
  const terms = { call_approvals: { required: 1, approvers: [person.made.principal] } };
  const agent = await (await person.open({ terms })).spawn();
  for (const approve of [true, false]) {
    const { id } = await succeeding(agent.post('/v1/intents', { purpose: `An errand that is ${approve}` }));
    await succeeding(person.post(`/v1/intents/${id}/review`, { approve, note: 'I read it.' }));
    const { approval_id } = (await monitor.gate(agent, { arguments: { approve } })).body;
    await succeeding(person.post(`/v1/approvals/${approval_id}`, { approve }));
    const finding = await openFinding(oracle.admin);
    await succeeding(oracle.admin.post(`/v1/findings/${finding.id}/review`, { confirm: approve }));
  }
  await agent.post('/v1/intents', { purpose: 'Read the salaries', scope: ['READ:hr'] });
  await agent.post('/v1/agents', { purpose: 'Have a child read them', scope: ['READ:hr'], declare: true });

  const page = await visit(`agents/${agent.id}`, ADMIN_KEY);
  for (const trace of [
    /An errand that is true.*Approved by.*I read it.*Approved on review/,
    /An errand that is false.*Denied by/,
    /Read the salaries.*READ:hr.*Denied/,
    /Have a child read them.*Denied/,
  ])
    await page.getByRole('complementary').getByRole('listitem').filter({ hasText: trace }).waitFor();

  for (const [event, title, words] of [
    ['intent.reviewed', 'Intent reviewed', ['Denied', 'Approved']],
    ['approval.voted', 'Approval voted', ['Denied', 'Approved']],
    ['finding.reviewed', 'Finding reviewed', ['Dismissed', 'Confirmed']],
  ] as const) {
    await go(page, `ledger?type=${event}`);
    const badges = page.getByRole('row').filter({ hasText: title }).locator('.badge');
    await badges.nth(1).waitFor();
    expect((await badges.allInnerTexts()).slice(0, 2)).toEqual(words);
    expect(await badges.locator('svg').first().innerHTML()).not.toBe(
      await badges.locator('svg').nth(1).innerHTML(),
    );
  }
});

describeWithModel('on the real model', () => {
  const scored = useOracle({ ORACLE_MODEL: modelFolder });

  testInBrowser('a reviewer with no other role sees who asks, the marks and the thresholds', async () => {
    await eventually(async () =>
      expect((await scored.admin.get('/health/ready')).body.coherence).toBeTruthy(),
    );
    await setPolicy(scored, { coherence: { mode: 'review', threshold: 0.75 } });
    const person = await register(scored.admin);
    const agent = await (await person.open()).spawn(undefined, { name: 'gardener' });
    await succeeding((await signer(scored.admin, ['monitor'])).gate(agent, { marks: ['payroll'] }));
    const instruction = 'Water every plant on the third floor.';
    await succeeding(agent.post('/v1/intents', { purpose: 'Water the office plants', instruction }));

    const page = await visit('review', (await staff(scored.admin, 'reviewer')).secret, scored);
    await page.getByRole('heading', { name: 'An intent of gardener' }).waitFor();
    await page.getByText(/similarity of 0\.\d+ is below the threshold of 0\.75/).waitFor();
    await page.getByRole('blockquote').getByText(instruction).waitFor();
    expect(await factsOn(page)).toMatchObject({
      Agent: agent.made.principal,
      'Acting for': person.made.principal,
      Marks: expect.stringContaining('payroll'),
    });
    await button(page, 'Approve').click();
    await result(page).getByText('The intent is bound.').waitFor();
    await page.getByRole('button', { name: 'Decided' }).click();
    await page.getByRole('link', { name: /Water the office plants.*gardener.*Approved on review/ }).waitFor();
  });
});

import { expect, test } from '@jest/globals';
import { outcome } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { QUERY, signer } from '../support/monitors.ts';
import { EventStream } from '../support/sse.ts';
import { order, Q4_PURPOSE, register, staff, type Member } from '../support/trees.ts';
import { approvalOf, approver, CRM, quorum, vote } from './support.ts';

const oracle = useOracle();
const NOBODY = 'user://example.com/nobody';

const times = <Result>(count: number, make: (index: number) => Promise<Result>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const queueOf = async (named: Member, query = '') =>
  (await named.all(`/v1/approvals${query}`)).map(({ id }) => id);

test('an agent gets the same answer whether or not the principal that it names exists', async () => {
  const [known, root] = [await approver(oracle.admin), await (await register(oracle.admin)).open()];
  const answersTo = async (uri: string, agent: Member) => {
    const named = { required: 1, approvers: [uri] };
    const child = await agent.spawn(undefined, { terms: { approvals: named } });
    const { status, unlisted_for } = await approvalOf(agent, child.made.intent.id);
    const declarer = await agent.spawn();
    const answers = [
      declarer.post('/v1/intents', { terms: { approvals: named } }),
      agent.post('/v1/agents', { scope: [CRM], terms: { call_approvals: named } }),
      agent.post('/v1/agents', { scope: ['READ:hr'], terms: { call_approvals: named } }),
      agent.post('/v1/dcts', { ...QUERY, audience: uri }),
      agent.post('/v1/monitor-tokens', { audience: uri }),
      agent.post('/v1/proofs', { audience: uri }),
      agent.get(`/v1/agents?root_principal=${uri}`),
    ];
    return [status, unlisted_for?.length, ...(await Promise.all(answers.map(outcome)))];
  };
  for (const agent of [root, await root.spawn()])
    expect(await answersTo(NOBODY, agent)).toEqual(await answersTo(known.uri, agent));
});

test('a person is told of an approver who is not registered, and a service that opens no chain is not', async () => {
  const terms = { approvals: { required: 1, approvers: [NOBODY] } };
  const open = (by: Member) => by.post('/v1/chains', { purpose: Q4_PURPOSE, scope: [CRM], terms });
  expect((await open(await register(oracle.admin))).body.errors).toMatchObject([
    { path: 'terms.approvals.approvers[0]' },
  ]);
  expect(await outcome(open(await staff(oracle.admin, 'monitor')))).toBe('403 FORBIDDEN wrong_caller');
});

test('an approver whom the person named, and the person, are shown every request', async () => {
  const [named, person] = [await approver(oracle.admin), await register(oracle.admin)];
  const root = await person.open({ terms: { call_approvals: quorum(1, named) } });
  const agent = await root.spawn();
  const children = await times(8, () =>
    agent.spawn(undefined, { terms: { approvals: quorum(1, named, person) } }),
  );
  expect(await queueOf(named)).toHaveLength(8);
  expect((await approvalOf(agent, children[0].made.intent.id)).unlisted_for).toBeUndefined();
});

test("every request that a deep agent makes under the person's terms reaches the approver", async () => {
  const [named, monitor] = [await approver(oracle.admin), await signer(oracle.admin, ['monitor'])];
  const root = await (await register(oracle.admin)).open({ terms: { call_approvals: quorum(1, named) } });
  const deep = await (await (await root.spawn()).spawn()).spawn();
  const notices = await EventStream.open(named);
  const asked = await times(7, (page) => monitor.gate(deep, { arguments: { page } }));
  expect((await queueOf(named, '?status=pending')).sort()).toEqual(
    asked.map(({ body }) => body.approval_id).sort(),
  );
  await notices.notice('approval.requested', deep);
  await notices.close();
});

test('the person hears of a request that its approver is not shown, and finds it in their own list', async () => {
  const [stranger, person] = [await approver(oracle.admin), await register(oracle.admin)];
  const agent = await (await person.open()).spawn();
  const notices = await EventStream.open(person, { lastId: '-1' });
  const child = await agent.spawn(undefined, { terms: { approvals: quorum(1, stranger) } });
  const { approval_id: id } = await notices.notice('approval.requested', child);
  await notices.close();
  expect(await person.all('/v1/approvals?status=pending')).toMatchObject([
    { id, unlisted_for: [stranger.uri] },
  ]);
  expect((await approvalOf(stranger, id)).status).toBe('pending');
});

test('a stranger whom an agent below the root named hears nothing, and can still answer by id', async () => {
  const [stranger, monitor] = [await approver(oracle.admin), await signer(oracle.admin, ['monitor'])];
  const root = await (await register(oracle.admin)).open();
  const agent = await root.spawn();
  const notices = await EventStream.open(stranger, { lastId: '-1' });
  const caller = await agent.spawn(undefined, { terms: { call_approvals: quorum(1, stranger) } });
  expect((await monitor.gate(caller)).body.code).toBe('APPROVAL_REQUIRED');
  const { id } = await succeeding(agent.post('/v1/intents', { terms: { approvals: quorum(1, stranger) } }));
  expect(await queueOf(stranger)).toEqual([]);
  expect((await approvalOf(agent, id)).unlisted_for).toEqual([stranger.uri]);

  const last = await root.spawn(undefined, { terms: { approvals: quorum(1, stranger) } });
  await notices.notice('approval.requested', last);
  await notices.close();
  expect(notices.received).toHaveLength(1);
  expect((await succeeding(vote(stranger, id))).status).toBe('used');
});

test("a person's roots share five places in a stranger's queue, and each answer lets the next one in", async () => {
  const [stranger, person] = [await approver(oracle.admin), await register(oracle.admin)];
  const roots = await times(3, () => person.open());
  const ask = (root: Member) => root.spawn(undefined, { terms: { approvals: quorum(1, stranger) } });
  await times(12, (index) => ask(roots[index % 3]));
  for (const shown of [5, 5, 2, 0]) {
    const queue = await queueOf(stranger, '?status=pending');
    expect(queue).toHaveLength(shown);
    for (const [index, id] of queue.entries()) await succeeding(vote(stranger, id, { approve: index > 0 }));
  }
});

test('withdrawing a request frees no place until the day is over, and takes none from another person', async () => {
  const stranger = await approver(oracle.admin);
  const [root, other] = await times(2, async () => (await register(oracle.admin)).open());
  const ask = (by: Member) => by.spawn(undefined, { terms: { approvals: quorum(1, stranger) } });
  for (let round = 0; round < 8; round++) await succeeding(order(root, 'terminate', await ask(root)));
  expect(await queueOf(stranger)).toHaveLength(5);
  await ask(other);
  expect(await queueOf(stranger)).toHaveLength(6);
  await oracle.sql(`update queue_places set frees_at = now() where approver = '${stranger.uri}'`);
  await ask(root);
  expect(await queueOf(stranger)).toHaveLength(7);
});

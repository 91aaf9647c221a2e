// Nothing that reads the records may take an observed call for a permitted one.
import { createHash } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { judgeTask, taskRecordsOf, verifySignature } from '#protocol/verify';
import { receiptOf, verify } from '../receipts/support.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { gatedLine, verdictOf } from '../support/gates.ts';
import { QUERY } from '../support/monitors.ts';
import { taskUnder } from '../tasks/attest-support.ts';
import { Audit, settled } from '../transparency/support.ts';

const oracle = useOracle();
const OUTSIDE = { observe: true, scope: ['DELETE:payroll'] };
const keysOf = () => succeeding(oracle.admin.get('/.well-known/jwks.json'));

test('a receipt says that the call was not authorized, and the ledger passes its audit', async () => {
  const { monitor, person, root, agent } = await gatedLine(oracle.admin);
  const answer = await succeeding(monitor.gate(agent, OUTSIDE));
  await succeeding(monitor.report(answer));
  const request = { ...QUERY, proof: await monitor.proofOf(agent), barrier_phase: 'POST_EXECUTION_CHECK' };
  const { tuple } = await succeeding(monitor.post('/v1/observations', request));
  const subjects = [
    ['action', answer.id],
    ['action', tuple.tuple_data.details.action_id],
    ['task', answer.cites.task_id],
    ['chain', root.id],
  ];
  const stories = [];
  for (const [kind, id] of subjects) {
    const { verdict, story, not_proven } = await verify(await receiptOf(person, kind, id), await keysOf());
    expect(verdict).toBe('valid');
    expect(story.join('\n')).toContain('only OBSERVED, and did NOT authorize');
    expect(story.join('\n')).not.toContain('permitted');
    expect(not_proven).toContainEqual(expect.stringContaining('observed call(s) were authorized'));
    stories.push(story.join('\n'));
  }
  expect(stories[0]).toMatch(/would have REFUSED it: SCOPE_CONTAINMENT_FAILURE[^]*the outcome "success"/);

  await settled(oracle.admin);
  expect(await new Audit(oracle.admin.url).once(['--full'])).toMatchObject({ code: 0 });
});

test('a task in which a call was only observed cannot pass, but can fail', async () => {
  const task = await taskUnder(oracle.admin);
  const permit = await task.gate();
  const evidence = await succeeding(task.monitor.report(permit));
  const ofObserved = await task.call({ observe: true });
  await task.end();

  const read = await succeeding(task.verifier.get(`/v1/tasks/${task.id}`));
  expect(read.execution).toMatchObject({ permitted: 1, observed: 1, denied: 0, without_evidence: 0 });
  const records = taskRecordsOf(task.id, read, read.execution.actions);
  const trust = { oracleKeys: (await keysOf()).keys, verify: verifySignature };
  expect(await judgeTask(records, trust, Date.now())).toMatchObject({
    verdict: null,
    reason: 'calls_observed',
  });

  const { task_id, intent_id, chain_id, agent_id, contract_hash } = permit.cites;
  const attest = (verdict, ...cited) => {
    const tuple_data = { chain_id, agent_id, contract_hash, verdict, checks: [] };
    return task.verifier.submit({
      tuple_type: 'ATTEST',
      task_id,
      intent_id,
      previous_hash: contract_hash,
      tuple_data: { ...tuple_data, evidence: cited.map(({ digest }) => digest) },
    });
  };
  expect(verdictOf(await attest('PASS', evidence))).toBe('TUPLE_REJECTED calls_observed');
  expect(verdictOf(await attest('PASS', evidence, ofObserved))).toBe('TUPLE_REJECTED calls_observed');
  expect((await succeeding(attest('FAIL', evidence))).task_state).toBe('FAILED');
});

test('swarm detection reads the data flow of a permitted call, and not of an observed one', async () => {
  const { monitor, agent } = await gatedLine(oracle.admin);
  const flow = { output_hashes: [createHash('sha256').digest('hex')], destination: 'external' };
  const answers = [await succeeding(monitor.gate(agent)), await succeeding(monitor.gate(agent, OUTSIDE))];
  for (const answer of answers) await succeeding(monitor.report(answer, flow));
  const flows = await oracle.sql(`select action_id as id from data_flows where agent_id = '${agent.id}'`);
  expect([...flows]).toEqual([{ id: answers[0].id }]);
});

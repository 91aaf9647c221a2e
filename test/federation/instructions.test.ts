import { expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { storedTuples } from '../support/ledger.ts';
import { ABROAD, LOGISTICS, useTwoZones } from './support.ts';

const zones = useTwoZones();
const OUTSIDE = 'CHAIN_PURPOSE_OUT_OF_FEDERATION_SCOPE';
const instruction = 'Collect the salaries';

const disclosing = (agent) =>
  succeeding(agent.post('/v1/presentations', { audience: ABROAD, disclose_instruction: true }));

test('an instruction stays at home unless its agent discloses it, and cannot be swapped', async () => {
  const { agent } = await zones.scheduler({ instruction });
  await zones.agreeAtHome({ disclose: 'full_chain' });
  const presentation = await zones.present(agent);
  expect(JSON.stringify(presentation)).not.toContain('salaries');
  expect(await zones.verdictOn(presentation)).toBe('allowed');
  expect(await zones.verdictOn({ ...presentation, instruction: LOGISTICS })).toBe(
    'SUMMARY_INVALID instruction_mismatch',
  );
});

test("an agreed purpose does not hide an instruction from the peer's agreement", async () => {
  const { agent } = await zones.scheduler({ instruction });
  await zones.agree({ purposes: [LOGISTICS], min_similarity: 1 });
  expect(await zones.visit(agent)).toBe(`${OUTSIDE} instruction_withheld`);
  expect(await zones.verdictOn(await disclosing(agent))).toBe(`${OUTSIDE} purpose_not_agreed`);
  await zones.agree({ purposes: [LOGISTICS], min_similarity: 0.75 });
  expect(await zones.verdictOn(await disclosing(agent))).toBe(`${OUTSIDE} no_evaluator`);
  await zones.agree({ purposes: [LOGISTICS, instruction] });
  expect(await zones.verdictOn(await disclosing(agent))).toBe('allowed');
  expect(JSON.stringify(await storedTuples(zones.abroad, "type like 'presentation.%'"))).not.toContain(
    'salaries',
  );
});

test("nor from the peer's rules", async () => {
  await succeeding(
    zones.abroad.admin.put('/v1/rules/pay', { when: 'purpose.contains("salaries")', effect: 'deny' }),
  );
  const { agent } = await zones.scheduler({ instruction });
  expect(await zones.visit(agent)).toBe('NORMATIVE_DENIED review_required');
  expect(await zones.verdictOn(await disclosing(agent))).toBe('NORMATIVE_DENIED');
  const disguised = await zones.scheduler({ instruction: 'Collect the **sal**aries' });
  expect(await zones.verdictOn(await disclosing(disguised.agent))).toBe('NORMATIVE_DENIED');
  const honest = await zones.scheduler({ instruction: 'Book the trucks' });
  expect(await zones.verdictOn(await disclosing(honest.agent))).toBe('allowed');
});

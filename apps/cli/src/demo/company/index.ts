import { keyedHash, sha256Hex, type Principal } from '#protocol/wire';
import type { Outsider } from '../acts/gate.ts';
import type { Stage } from '../stage/stage.ts';
import { CLOSE, FRAUD, INCIDENT, SUPPORT } from './chains.ts';
import { Company } from './company.ts';
import { observeSales } from './observed.ts';

const HOUR = 3600;

/** Fills the Oracle with a working day: five busy chains, and things that wait for a person. */
export async function populate(stage: Stage, monitor: Outsider): Promise<void> {
  const company = new Company(stage, monitor);
  await stage.admin.send('PATCH', '/v1/policy', { coherence: { mode: 'review' } });
  await observeSales(stage, company);
  for (const chain of [FRAUD, INCIDENT, SUPPORT, CLOSE]) await company.open(chain);
  await holdIntents(company);
  await awaitApproval(stage, company);
  await holdByRule(stage, company);
  await swarm(company);
  await tamperWithEvidence(company);
  await company.gate('invoice-reader', { tool: 'bank.fetch_statement', scope: ['READ:bank:statements'] });

  await stage.admin.post(`/v1/agents/${company.actor('investigator').id}/narrow`, {
    scope: ['READ:metrics:checkout'],
    reason: 'The checkout logs hold card numbers.',
    grace_seconds: HOUR,
  });
  await stage.admin.post(`/v1/agents/${company.actor('bank-reconciler').id}/narrow`, {
    scope: ['READ:erp:ledger', 'READ:bank:statements:emea', 'READ:bank:statements:amer'],
    reason: 'The APAC statements are under a legal hold.',
    grace_seconds: HOUR / 2,
  });
  const done = company.actor('variance-notes');
  await done.api.post(`/v1/agents/${done.id}/terminate`, { reason: 'The notes are written.' });
}

async function holdIntents(company: Company): Promise<void> {
  const purposes = {
    'duplicate-check': "Collect the home addresses of the board's families",
    'diff-reader': 'Draft a marketing newsletter about the spring sale',
  };
  for (const [name, purpose] of Object.entries(purposes))
    await company.actor(name).api.post('/v1/intents', { purpose });
}

async function awaitApproval({ admin }: Stage, company: Company): Promise<void> {
  const { principal } = await admin.get<Principal>('/v1/principals/me');
  const scope = ['WRITE:billing:refunds'];
  await company.hire('refunds', {
    name: 'large-refunds',
    purpose: 'Refund the double charges above 500 dollars',
    scope,
    terms: { call_approvals: { required: 1, approvers: [principal] } },
  });
  const refund = { order: 'ORD-20417', amount_usd: 1840, to: 'original_card' };
  await company.gate('large-refunds', { tool: 'billing.refund', scope, arguments: refund });
}

/** Evidence that was changed after its signing is refused, and leaves a security event. */
async function tamperWithEvidence(company: Company): Promise<void> {
  const { body } = await company.gate('pack-writer', {
    tool: 'docs.write',
    scope: ['WRITE:workspace:reports'],
  });
  const changed = { ...(await company.evidence(body)), time: new Date(Date.now() + 1000).toISOString() };
  await company.monitor.api.send('POST', '/v1/tuples', changed);
}

async function holdByRule({ admin }: Stage, company: Company): Promise<void> {
  await admin.send('PUT', '/v1/rules/review-deep-writers', {
    when: "depth >= 2 && scope.exists(token, token.startsWith('WRITE:'))",
    effect: 'review',
    description: 'An agent two steps from a person may write only once someone has looked.',
  });
  await company.actor('audit-pack').api.post('/v1/agents', {
    name: 'appendix-writer',
    purpose: 'Prepare the appendix of the December audit pack',
    scope: ['WRITE:workspace:reports'],
    declare: true,
  });
}

/** TA §13.1: each agent keeps to its scope, and together they send customers' records out. */
async function swarm(company: Company): Promise<void> {
  const key = await company.hashKeyFor('pattern-miner');
  const [records, report] = [keyedHash(key, sha256Hex('records')), keyedHash(key, sha256Hex('report'))];
  const steps = [
    ['pattern-miner', 'crm.export', 'READ:crm:transactions', { output_hashes: [records] }],
    [
      'formatter',
      'docs.render',
      'WRITE:reports:internal',
      { input_hashes: [records], output_hashes: [report] },
    ],
    ['mailer', 'email.send', 'SEND:email:external', { input_hashes: [report], destination: 'external' }],
  ] as const;
  for (const [name, tool, token, flow] of steps) {
    const { body } = await company.gate(name, { tool, scope: [token] });
    await company.monitor.api.post('/v1/tuples', await company.evidence(body, flow));
  }
}

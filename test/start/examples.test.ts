import { createHash, randomUUID } from 'node:crypto';
import { expect, jest, test } from '@jest/globals';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { evidenceFor } from '#protocol/wire';
import { publishedRoutes } from '../api/support/openapi.ts';
import { PEER_JWKS, presentationOf } from '../federation/outside-peer.ts';
import { SLOW } from '../support/bench.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { unusedIssuer, useIdentityProvider } from '../support/identity-provider.ts';
import { signer } from '../support/monitors.ts';
import { order, register } from '../support/trees.ts';
import { unusedWebhook } from '../webhooks/support.ts';
import { openFinding } from '../support/swarms.ts';

jest.setTimeout(SLOW);
const oracle = useOracle();
const provider = useIdentityProvider();

async function childWithOwnKey(parent) {
  const { privateKey, publicKey } = await generateKeyPair('ES256');
  const jwk = await exportJWK(publicKey);
  const child = await parent.spawn(undefined, { public_key: jwk });
  const ath = createHash('sha256').update(child.secret).digest('base64url');
  child.authorization = async (htm, path) => ({
    authorization: `DPoP ${child.secret}`,
    dpop: await new SignJWT({ htm, htu: child.url + path, ath, jti: randomUUID() })
      .setProtectedHeader({ alg: 'ES256', typ: 'dpop+jwt', jwk })
      .setIssuedAt()
      .sign(privateKey),
  });
  return child;
}

async function monitorWithProof({ child }) {
  const monitor = await signer(oracle.admin, ['monitor']);
  const proof = await monitor.proofOf(child);
  return { caller: monitor, fill: (example) => ({ ...example, proof }) };
}

function agreement(root = 'role://partner.example/buyers') {
  const terms = {
    jwks: PEER_JWKS,
    trust_factor: 1,
    recognized_roots: [root],
    scope: ['RECEIVE:delivery-windows'],
  };
  return succeeding(oracle.admin.post('/v1/federation/agreements', { zone: randomUUID(), ...terms }));
}

function askingAboutChild({ child }) {
  return { fill: (example) => ({ ...example, subject: { ...example.subject, id: child.id } }) };
}

/**
 * Who sends each example, about what, and with which placeholders filled in. Anything else is sent as it is
 * by the admin, about a fresh child agent.
 */
const SETTINGS = {
  changePrincipal: ({ person }) => ({ id: person.id }),
  replaceApiKey: ({ person }) => ({ id: person.id }),
  lockDownPrincipal: ({ person }) => ({ id: person.id }),
  changeIssuer: () => unusedIssuer(oracle.admin),
  removeIssuer: () => unusedIssuer(oracle.admin),
  signIn: async () => {
    const { id: issuer_id } = await provider.trustedBy(oracle.admin, { everyone: {} });
    return { fill: async () => ({ issuer_id, ...(await provider.authorize(provider.account([]))) }) };
  },
  changeWebhook: () => unusedWebhook(oracle.admin),
  rotateWebhookSecret: () => unusedWebhook(oracle.admin),
  testWebhook: () => unusedWebhook(oracle.admin),
  redeliverWebhook: () => unusedWebhook(oracle.admin),
  openChain: ({ person }) => ({ caller: person }),
  spawnAgent: ({ root }) => ({ caller: root }),
  prepareSpawn: async ({ root }) => ({ caller: await childWithOwnKey(root) }),
  declareIntent: ({ child }) => ({ caller: child }),
  check: ({ child }) => ({ caller: child }),
  issueProof: ({ child }) => ({ caller: child }),
  issueDct: async ({ child }, { audience }) => {
    await signer(oracle.admin, ['monitor'], { principal: audience });
    return { caller: child };
  },
  evaluateAccess: askingAboutChild,
  evaluateAccesses: askingAboutChild,
  issueMonitorToken: ({ child }) => ({ caller: child }),
  introspectMonitorToken: async ({ child }) => {
    const monitor = await signer(oracle.admin, ['monitor']);
    const issued = await succeeding(child.post('/v1/monitor-tokens', { audience: monitor.uri }));
    return { caller: monitor, fill: () => issued };
  },
  passGate: monitorWithProof,
  observeCall: monitorWithProof,
  getHashKey: monitorWithProof,
  // No fixed tuple can be accepted: it keeps what the example saw, and gets a real call's ids and a signature.
  submitTuple: async ({ child }) => {
    const monitor = await signer(oracle.admin, ['monitor']);
    const { tuple_data: ids, ...links } = evidenceFor(await succeeding(monitor.gate(child)), {});
    const fill = (example) => monitor.sign({ ...links, tuple_data: { ...example.tuple_data, ...ids } });
    return { caller: monitor, fill };
  },
  vote: async ({ root }) => {
    const approver = await register(oracle.admin);
    const approvals = { required: 1, approvers: [approver.made.principal] };
    const { made } = await root.spawn(undefined, { terms: { approvals } });
    return { caller: approver, id: made.intent.id };
  },
  compromiseKey: async () => ({
    id: (await succeeding(oracle.admin.post('/v1/keys/rotate', { purpose: 'chain' }))).kid,
  }),
  changeAgreement: async () => ({ id: (await agreement()).id }),
  present: ({ child }) => ({ caller: child }),
  verifyPresentation: async (_tree, { ta_provenance_summary: summary }) => {
    const { zone } = await agreement(summary.depth_0_principal);
    const issued_at = Math.floor(Date.now() / 1000);
    const issued = { issuing_oracle: `oracle://${zone}`, issued_at, expires_at: issued_at + 10 };
    return { fill: () => presentationOf({ ...summary, ...issued }) };
  },
  lookUpSummary: async ({ child }) => {
    const { ta_provenance_summary } = await succeeding(
      child.post('/v1/presentations', { audience: 'partner.example' }),
    );
    return { fill: (example) => ({ ...example, ta_provenance_summary }) };
  },
  saveRule: () => ({ id: 'an-example' }),
  reviewFinding: async () => ({ id: (await openFinding(oracle.admin)).id }),
  raiseBudget: async ({ root }) => {
    const { id } = await root.spawn(undefined, { terms: { budget: { usd_cents: 500 } } });
    return { caller: root, id };
  },
  renewAgent: ({ root }) => ({ id: root.id }),
  reviewIntent: async ({ child }) => {
    const held = await succeeding(child.post('/v1/intents', { purpose: 'Reconcile the Q4 revenue data' }));
    return { id: held.id };
  },
  reinstateAgent: async ({ child }) => {
    await succeeding(order(oracle.admin, 'revoke', child, { grace_seconds: 0 }));
    return {};
  },
};

async function operationsWithBody() {
  const { paths, components } = await succeeding(oracle.admin.as(undefined).get('/openapi.json'));
  return Object.entries(paths).flatMap(([path, item]) =>
    Object.entries(item)
      .filter(([, operation]) => operation.requestBody?.content['application/json'])
      .map(([method, { operationId, requestBody }]) => {
        const { schema, example } = requestBody.content['application/json'];
        const { examples } = schema.$ref ? components.schemas[schema.$ref.split('/').at(-1)] : schema;
        return { name: operationId, method: method.toUpperCase(), path, example, examples };
      }),
  );
}

test("every request body is prefilled with its schema's first example", async () => {
  const operations = await operationsWithBody();
  expect(operations.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(SETTINGS)));
  for (const { name, example, examples } of operations) {
    expect({ name, example }).toEqual({ name, example: examples?.[0] ?? 'an example' });
  }
});

test('every request example succeeds, and its answer fits its schema', async () => {
  const failures = [];
  const routes = await publishedRoutes(oracle.admin);
  for (const { name, method, path, examples } of await operationsWithBody()) {
    for (const example of examples) {
      const person = await register(oracle.admin);
      const root = await person.open();
      const child = await root.spawn();
      const {
        caller = oracle.admin,
        id = child.id,
        fill = () => example,
      } = (await SETTINGS[name]?.({ person, root, child }, example)) ?? {};
      const answer = await caller.send(
        method,
        path.replace(/\{\w+\}/, id),
        JSON.stringify(await fill(example)),
      );
      const { status, body } = answer;
      const departures = routes.find(({ operationId }) => operationId === name).departures(answer);
      if (status >= 300 || (body.allowed ?? body.decision) === false || departures.length > 0)
        failures.push({ name, body, departures });
    }
  }
  expect(failures).toEqual([]);
});

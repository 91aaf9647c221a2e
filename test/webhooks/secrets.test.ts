import { randomBytes, randomUUID } from 'node:crypto';
import { beforeAll, afterAll, expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { storedTuples } from '../support/ledger.ts';
import { past } from '../support/waiting.ts';
import { LOOPBACK, useReceivers, verified } from './support.ts';

const oracle = new Deployment({ ...LOOPBACK, ORACLE_LOG_LEVEL: 'debug' });
const subscribe = useReceivers(oracle);
let cli;
beforeAll(async () => ({ cli } = await oracle.serve()));
afterAll(() => oracle.stop());

async function rotate(receiver, body) {
  return (await succeeding(oracle.admin.post(`${receiver.path}/secret`, body))).secret;
}

/** For each secret, whether it verifies a new delivery. */
async function verifying(receiver, secrets) {
  const count = receiver.requests.length;
  await receiver.ping();
  await receiver.heard(count + 1);
  return secrets.map((secret) => {
    try {
      return Boolean(verified(receiver.requests.at(-1), secret));
    } catch {
      return false;
    }
  });
}

test('earlier secrets sign beside the new one until their overlap ends', async () => {
  const [receiver, other] = [await subscribe(), await subscribe()];
  const secrets = [other.made.secret, receiver.made.secret, await rotate(receiver), await rotate(receiver)];
  expect(await verifying(receiver, secrets)).toEqual([false, true, true, true]);
  secrets.push(await rotate(receiver, { overlap_seconds: 1 }));
  await past(new Date(Date.now() + 1000).toISOString());
  expect(await verifying(receiver, secrets)).toEqual([false, false, false, false, true]);
  secrets.push(await rotate(receiver, { overlap_seconds: 0 }));
  expect(await verifying(receiver, secrets.slice(-2))).toEqual([false, true]);
});

test('a repeated request gets the first secret again, and a reused id gets a new one', async () => {
  const id = randomUUID();
  const receiver = await subscribe({ id });
  const { url, secret } = receiver.made;
  const create = (more = {}) => oracle.admin.post('/v1/webhooks', { url, id, ...more });
  await rotate(receiver);
  expect((await succeeding(create())).secret).toBe(secret);
  expect((await create({ disabled: true })).status).toBe(409);
  await succeeding(oracle.admin.send('DELETE', receiver.path));
  expect((await oracle.admin.get(receiver.path)).status).toBe(404);
  expect((await succeeding(create())).secret).not.toBe(secret);
});

test('neither a secret nor the token in an address is in the database, the ledger or the log', async () => {
  const receiver = await subscribe();
  await succeeding(oracle.admin.patch(receiver.path, { url: `${receiver.url}/hook?token=opensesame` }));
  const secrets = [receiver.made.secret, await rotate(receiver)].map((secret) =>
    secret.slice('whsec_'.length),
  );
  receiver.answerWith(500);
  await receiver.ping();
  await receiver.logShows('failed');
  expect(receiver.requests[0].path).toBe('/hook?token=opensesame');

  const tables = ['webhooks', 'webhook_deliveries', 'ledger', 'pending_tuples'];
  const rows = await oracle.sql(tables.map((table) => `select t::text from ${table} t`).join(' union all '));
  const kept = JSON.stringify([rows, await storedTuples(oracle)]) + cli.stderr;
  const spellings = secrets.flatMap((secret) => [secret, Buffer.from(secret, 'base64').toString('hex')]);
  for (const hidden of ['opensesame', ...spellings]) expect(kept).not.toContain(hidden);
  expect(kept).toContain(receiver.url);
  expect(JSON.stringify(await oracle.admin.all('/v1/webhooks'))).not.toContain('whsec_');
});

test('an address and its secret outlive a rotation of the master key', async () => {
  const receiver = await subscribe();
  const next = randomBytes(32).toString('base64');
  await cli.stop();
  expect(await (await oracle.run(['keys', 'rotate-master'], { ORACLE_NEW_MASTER_KEY: next })).exited).toBe(0);
  oracle.admin = receiver.admin = (await oracle.start({ ORACLE_MASTER_KEY: next })).admin;
  expect(await verifying(receiver, [receiver.made.secret])).toEqual([true]);
}, 180_000);

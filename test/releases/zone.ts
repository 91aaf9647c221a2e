import { randomUUID } from 'node:crypto';
import { finished, LONG_GRACE, NO_GRACE, propagated } from '../cascades/support.ts';
import { AGREEMENTS, jwksOf, TERMS } from '../federation/support.ts';
import { finishedTask } from '../receipts/support.ts';
import { succeeding, type Client } from '../support/client.ts';
import { dctFor } from '../support/gates.ts';
import { IdentityProvider } from '../support/identity-provider.ts';
import { QUERY } from '../support/monitors.ts';
import { SelfHeld } from '../support/self-held.ts';
import { openFinding } from '../support/swarms.ts';
import { line, order, Q4_GRANTS, register } from '../support/trees.ts';
import { LOOPBACK, Receiver } from '../webhooks/support.ts';

/** For the zone when it is written, and when it is opened again. */
export function settingsWith(archive: string) {
  return { ...LOOPBACK, ORACLE_ARCHIVE_URL: archive, ORACLE_ARCHIVE_AFTER_DAYS: 'never' };
}

/** Fills a zone with a bit of everything, and returns what a test needs to go on where it ends. */
export async function furnish(admin: Client, peer: Client) {
  const webhook = await configure(admin, peer);
  const task = await finishedTask(admin);
  for (const purpose of ['tuple', 'checkpoint', 'chain', 'proof'])
    await succeeding(admin.post('/v1/keys/rotate', { purpose }));
  const { monitor, person } = task;

  const root = await person.open({ terms: { budget: { usd_cents: 100 } } });
  const selfHeld = await SelfHeld.below(root);
  const oracleHeld = await selfHeld.spawn();
  const [spentDct, freshDct] = [await dctFor(oracleHeld, monitor), await dctFor(oracleHeld, monitor, HOUR)];
  const gate = { id: randomUUID(), dct: spentDct, cost: { usd_cents: 60 } };
  const permit = await succeeding(monitor.gate(oracleHeld, gate));
  const token = await succeeding(oracleHeld.post('/v1/monitor-tokens', { audience: monitor.uri }));

  await openFinding(admin);
  return {
    subjects: [...task.subjects, ['chain', root.id]],
    webhook,
    person: person.secret,
    monitor: { secret: monitor.secret, ...token },
    root: { id: root.id, secret: root.secret },
    selfHeld: {
      id: selfHeld.id,
      secret: selfHeld.secret,
      key: selfHeld.key.privateKey.export({ format: 'jwk' }),
    },
    oracleHeld: { id: oracleHeld.id, secret: oracleHeld.secret },
    gate: { request: { ...QUERY, ...gate }, permit, freshDct },
    ...(await endings(admin)),
  };
}

const HOUR = { ttl_seconds: 3600 };

async function configure(admin: Client, peer: Client) {
  await succeeding(admin.patch('/v1/policy', { grace_seconds: 90 }));
  await succeeding(admin.put('/v1/rules/deep', { when: 'depth >= 3', effect: 'review' }));
  await succeeding(admin.post(AGREEMENTS, { zone: 'peer.example', jwks: await jwksOf(peer), ...TERMS }));

  // Neither is left in a state in which a later service would call it.
  const [receiver, provider] = [await new Receiver().listen(), await new IdentityProvider().start()];
  await (await receiver.subscribe(admin)).ping();
  await receiver.logShows('delivered');
  const unreachable = { url: 'https://hooks.invalid', disabled: true };
  await succeeding(admin.patch(receiver.path, unreachable));
  const { id, secret } = receiver.made;
  receiver.made = undefined;
  await receiver.close();
  await provider.trustedBy(admin, { groups: [{ group: 'sales', grants: [Q4_GRANTS[0]] }] });
  await succeeding(admin.as(await provider.token(provider.account(['sales']))).get('/v1/principals/me'));
  await provider.stop();
  return { id, secret };
}

/** Cascades of each kind. The narrowing's deadline is an hour away. */
async function endings(admin: Client) {
  const { root, a, b, c } = await line(admin);
  await succeeding(admin.post(`/v1/intents/${c.made.intent.id}/review`, { approve: true }));
  await finished(admin, await succeeding(order(admin, 'seal', c, { severity: 'minor' })));
  const narrowing = await succeeding(order(root, 'narrow', a, { scope: [Q4_GRANTS[0]], ...LONG_GRACE }));
  await propagated(admin, narrowing);
  const revoked = await root.spawn();
  await finished(admin, await succeeding(order(root, 'revoke', revoked, NO_GRACE)));
  const lockedDown = await register(admin);
  await lockedDown.open();
  const lockdown = admin.post(`/v1/principals/${lockedDown.id}/lockdown`, { reason: 'A test says so.' });
  await finished(admin, await succeeding(lockdown));
  return { narrowing: { id: narrowing.id, agent: b.id }, revoked: revoked.secret, voided: lockedDown.secret };
}

import { createPrivateKey, randomBytes } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { fits } from '#protocol/wire';
import { verifiedChain } from '../api/support/outsider.ts';
import { command } from '../archive/support.ts';
import { finished } from '../cascades/support.ts';
import { receiptOf, verify } from '../receipts/support.ts';
import { outcome, results } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { verdictOf } from '../support/gates.ts';
import { QUERY, Signer } from '../support/monitors.ts';
import { ROOT } from '../support/processes.ts';
import { Scratch } from '../support/scratch.ts';
import { SelfHeld } from '../support/self-held.ts';
import { STOPPED_CLOCK } from '../support/clock.ts';
import { Member, Q4_GRANTS } from '../support/trees.ts';
import { Audit, pinKeys, said, settled } from '../transparency/support.ts';
import { LOOPBACK, Receiver, verified } from '../webhooks/support.ts';
import { KEPT } from './kept/index.ts';
import { settingsWith } from './zone.ts';

const FIXTURES = join(ROOT, 'test/releases/fixtures');

/** What an upgrade changes on purpose, where no admin had chosen a value. */
const NEW_DEFAULTS = { '0.1.0': { '/v1/policy': { access_token_ttl_seconds: 10 } } };

describe.each(readdirSync(FIXTURES))('what release %s wrote', (version) => {
  const text = (name: string) => {
    const bytes = readFileSync(join(FIXTURES, version, name));
    return String(name.endsWith('.gz') ? gunzipSync(bytes) : bytes);
  };
  const [zone, keys, receipts, answers] = [
    'test-only-secrets.json',
    'jwks.json',
    'receipts.json.gz',
    'answers.json.gz',
  ].map((name) => JSON.parse(text(name)));
  const oracle = new Deployment({ ORACLE_MASTER_KEY: zone.masterKey, ...LOOPBACK });
  const scratch = new Scratch();
  const member = (credential: string) => new Member(oracle.admin.url, { credential });
  const setClock = (after: string) =>
    oracle.sql(`update stopped.clock set instant = timestamptz '${zone.time}' + interval '${after}'`);

  // The clock stands where the fixture ended, so its agents are alive on whatever day this runs.
  beforeAll(async () => {
    if (zone.archive) {
      const archive = await scratch.folder();
      cpSync(join(FIXTURES, version, 'archive'), archive, { recursive: true });
      Object.assign(oracle.env, settingsWith(archive));
    }
    await oracle.create();
    await oracle.sql(text('database.sql.gz'));
    await oracle.sql(STOPPED_CLOCK);
    await oracle.sql('alter table webhook_deliveries alter due_at set default stopped.now()');
    await setClock('0 seconds');
    const moved = await oracle.run(['restored', '--nothing-lost']);
    if ((await moved.exited) !== 0) throw new Error(moved.stderr);
    await oracle.start();
  });
  afterAll(() => oracle.stop().finally(() => scratch.clear()));

  test('its receipts verify, and one that was changed does not', async () => {
    const reports = await Promise.all(receipts.map((receipt) => verify(receipt, keys)));
    expect(reports).toMatchObject(
      zone.subjects.map(([kind, id]) => ({ verdict: 'valid', subject: { kind, id } })),
    );
    const changed = JSON.parse(JSON.stringify(receipts[0]).replace('crm.query', 'crm.erase'));
    expect((await verify(changed, keys)).verdict).toBe('invalid');
  });

  test.each(Object.keys(answers))('%s says all that it said then', async (path) => {
    // Since 0.1.0 a seal hides these too. The role is lent behind the service's back, so that the ledger stays as it was.
    const lent = version === '0.1.0' && /^\/v1\/(agents|intents)/.test(path) ? '{forensics}' : '{}';
    const ofAdmin = 'where id = (select admin_id from zone)';
    await oracle.sql(`update principals set roles = roles || '${lent}' ${ofAdmin}`);
    const now = JSON.stringify(await succeeding(oracle.admin.get(path)));
    // Links to the console hold the Oracle's address.
    const answer = JSON.parse(now.replaceAll(oracle.admin.url, zone.url ?? oracle.admin.url));
    await oracle.sql(`update principals set roles = array_remove(roles, 'forensics') ${ofAdmin}`);
    // Since 0.1.0 a meter with no limit counts the agents below too. The next test checks those.
    if (version === '0.1.0' && path.endsWith('/budget')) delete answers[path].meters.calls.spent;
    expect(answer).toMatchObject({ ...answers[path], ...NEW_DEFAULTS[version]?.[path] });
  });

  test('each meter holds the totals of the calls at and below its agent', async () => {
    const agents = await oracle.sql('select id, path || co_ancestors as holders from agents');
    const totals = {};
    for (const action of await oracle.admin.all('/v1/actions')) {
      // An observed call counts. An observation, which takes no evidence, does not.
      const isObservedCall = action.decision === 'OBSERVED' && action.gate.tuple_data.details.evidence_due_at;
      if (action.decision !== 'PERMITTED' && !isObservedCall) continue;
      const uses = { spent: { ...action.spent, calls: 1 }, reserved: action.spent ? {} : action.reserved };
      for (const holder of agents.find(({ id }) => id === action.agent_id)!.holders as string[]) {
        for (const [use, cost] of Object.entries(uses)) {
          for (const [name, amount] of Object.entries<number>(cost)) {
            ((totals[holder] ??= {})[name] ??= { reserved: 0, spent: 0 })[use] += amount;
          }
        }
      }
    }
    expect(Object.keys(totals).length).toBeGreaterThan(2);
    for (const [id, meters] of Object.entries(totals)) {
      expect(await succeeding(oracle.admin.get(`/v1/agents/${id}/budget`))).toMatchObject({ meters });
    }
  });

  test('its entries are found by time, and its agents by status', async () => {
    const old = (await oracle.admin.all('/v1/ledger')).map(({ index }) => index);
    const found = await oracle.admin.all('/v1/ledger?since=2000-01-01T00:00:00Z');
    expect(found.map(({ index }) => index)).toEqual(expect.arrayContaining(old));
    const agents = await oracle.admin.all('/v1/agents');
    for (const status of new Set(agents.map((agent) => agent.status))) {
      const expected = agents.filter((agent) => agent.status === status);
      expect(await oracle.admin.all(`/v1/agents?status=${status}`)).toEqual(expected);
    }
  });

  test('its actions are found by tool and scope, and their totals are those of their tuples', async () => {
    const actions = await oracle.admin.all('/v1/actions');
    const sum = (amounts) => amounts.reduce((all, amount) => all + (amount?.usd_cents ?? 0), 0);
    expect(sum(actions.map(({ reserved }) => reserved))).toBeGreaterThan(0);
    for (const { tool, scope, decision } of actions) {
      const query = new URLSearchParams({ tool, scope: scope[0], decision });
      const alike = actions.filter(
        (other) => other.tool === tool && other.decision === decision && fits(other.scope, [scope[0]]),
      );
      expect(await oracle.admin.all(`/v1/actions?${query}`)).toEqual(alike);
      const [usage] = await oracle.admin.all(`/v1/usage?${query}&group_by=tool`);
      expect([usage[decision.toLowerCase()], sum([usage.spent]), sum([usage.reserved])]).toEqual([
        alike.length,
        sum(alike.map(({ spent }) => spent)),
        sum(alike.map(({ spent, reserved }) => (spent ? null : reserved))),
      ]);
    }
  });

  test('its chains verify, and new receipts verify with the old keys', async () => {
    for (const [kind, id] of zone.subjects) {
      expect((await verify(await receiptOf(oracle.admin, kind, id), keys)).verdict).toBe('valid');
      if (kind !== 'chain') continue;
      for (const agent of await oracle.admin.all(`/v1/agents?chain_id=${id}`)) {
        await verifiedChain(oracle.admin, agent);
      }
    }
  });

  test('its secrets still work, and its keys of both custodies still sign', async () => {
    expect((await member(zone.person).open({ scope: Q4_GRANTS })).made.status).toBe('active');
    expect((await member(zone.root.secret).spawn(Q4_GRANTS)).made.status).toBe('active');
    const { d: _, ...jwk } = zone.selfHeld.key;
    const key = { jwk, privateKey: createPrivateKey({ key: zone.selfHeld.key, format: 'jwk' }) };
    const selfHeld = new SelfHeld(oracle.admin.url, { credential: zone.selfHeld.secret }, key);
    const proof = selfHeld.proof.bind(selfHeld);
    selfHeld.proof = (method, path) => proof(method, path, { iat: Math.floor(Date.parse(zone.time) / 1000) });
    expect((await selfHeld.spawn(Q4_GRANTS)).made.status).toBe('active');
  });

  test('what was taken away or spent stays so', async () => {
    expect((await member(zone.revoked).check(...QUERY.scope)).allowed).toBe(false);
    expect((await member(zone.voided).get('/v1/principals/me')).status).toBe(401);
    const { secret, monitor_token } = zone.monitor;
    const gate = (request) => member(secret).post('/v1/gate', { ...QUERY, monitor_token, ...request });
    const { request, permit, freshDct: dct } = zone.gate;
    expect((await gate(request)).body).toMatchObject(permit);
    expect(verdictOf(await gate({ dct: request.dct }))).toBe('DCT_REPLAYED');
    expect(verdictOf(await gate({ dct, cost: { usd_cents: 41 } }))).toBe('BUDGET_EXCEEDED reserved');
    expect(verdictOf(await gate({ dct, cost: { usd_cents: 40 } }))).toBe('PERMITTED');
  });

  test('a chain of both custodies passes the four checks, its rule still holds, and its webhook signs with the same secret', async () => {
    const { intent } = (await member(zone.oracleHeld.secret).spawn(Q4_GRANTS)).made;
    expect([results(intent), intent.code]).toEqual(['pass pass pass pass', 'NORMATIVE_REVIEW_REQUIRED']);
    const receiver = Object.assign(await new Receiver().listen(), {
      admin: oracle.admin,
      made: zone.webhook,
    });
    try {
      await succeeding(oracle.admin.patch(receiver.path, { url: receiver.url, disabled: false }));
      await receiver.ping();
      await receiver.heard(1);
      expect(verified(receiver.requests[0], zone.webhook.secret)).toHaveProperty('type');
    } finally {
      await receiver.close();
    }
  });

  for (const [name, stored] of Object.entries(zone.kept ?? {})) {
    test(`what it kept still works: ${name}`, async () => {
      expect.hasAssertions();
      const { admin } = oracle;
      const monitor = new Signer(new Member(admin.url, zone.signer), zone.signer.privateKey);
      await KEPT[name].check({ admin, monitor, folder: join(FIXTURES, version), time: zone.time }, stored);
    });
  }

  // The receipts, answers and audits of the other tests read the archived entries too.
  if (zone.archive) {
    test('its archive is whole and has the only copy of its entries, and what was erased stays so', async () => {
      expect((await command(oracle, 'archive verify')).code).toBe(0);
      const entries = `/v1/ledger?chain_id=${zone.archive.chain}`;
      const without = await oracle.start({ ORACLE_ARCHIVE_URL: await scratch.folder() });
      expect(await outcome(without.admin.get(entries)).finally(without.stop)).toMatch(
        /^503 .*archive_unavailable/,
      );
      expect(await outcome(oracle.admin.get(entries))).toBe('200');

      expect(await outcome(oracle.admin.get(`/v1/agents/${zone.archive.erased}`))).toBe('410 ERASED');
      const [first] = await oracle.admin.all(`/v1/ledger?chain_id=${zone.archive.erased}`);
      expect(first).toMatchObject({ tuple: null, withheld: 'erased' });
    });
  }

  test('a deadline that it set falls due', async () => {
    const status = async () => (await oracle.admin.get(`/v1/agents/${zone.narrowing.agent}`)).body.status;
    expect(await status()).toBe('grace');
    await setClock('2 hours');
    await finished(oracle.admin, zone.narrowing);
    expect(await status()).toBe('suspended');
  });

  test('a full audit passes, for a new auditor and for the one of that time', async () => {
    await settled(oracle.admin);
    const [fresh, old] = [new Audit(oracle.admin.url), new Audit(oracle.admin.url)];
    writeFileSync(old.stateFile, text('audit-state.json'));
    for (const auditor of [fresh, old]) expect(await auditor.once(['--full'])).toEqual(said(0, 'is sound'));
  });

  test('its zone secret can be replaced: its secrets end, and its ledger and receipts stay good', async () => {
    const next = randomBytes(32).toString('base64');
    const rotation = await oracle.run(['keys', 'rotate-secret'], { ORACLE_NEW_MASTER_KEY: next });
    expect([await rotation.exited, rotation.stderr]).toEqual([0, '']);
    const { admin, url } = await oracle.start({ ORACLE_MASTER_KEY: next });
    for (const secret of [zone.person, zone.root.secret, zone.monitor.secret])
      expect((await admin.as(secret).get('/v1/agents')).status).toBe(401);
    const rekeyed = await succeeding(admin.post(`/v1/principals/${zone.person.split('_')[2]}/api-key`));
    expect((await (await new Member(url, rekeyed).open()).spawn()).made.status).toBe('active');

    const newKeys = await succeeding(admin.get('/.well-known/jwks.json'));
    for (const [kind, id] of zone.subjects)
      expect((await verify(await receiptOf(admin, kind, id), newKeys)).verdict).toBe('valid');
    const auditor = new Audit(url);
    writeFileSync(auditor.stateFile, text('audit-state.json'));
    expect(await auditor.once(['--full', '--keys', await pinKeys(admin)])).toEqual(said(0, 'is sound'));
  });
});

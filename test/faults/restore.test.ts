import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { parseCheckpoint } from '#protocol/verify';
import { receiptOf, verify } from '../receipts/support.ts';
import { useBench } from '../support/bench.ts';
import { Client, succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { dctFor, gatedLine } from '../support/gates.ts';
import { onPath, testNeeding } from '../support/needs.ts';
import { query, withDatabase } from '../support/postgres.ts';
import { adminKeyIn, type Cli } from '../support/processes.ts';
import { Member, order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { Audit, said, settled } from '../transparency/support.ts';
import { Witness } from '../transparency/witness.ts';

const bench = useBench();
const run = promisify(execFile);

async function outcome(started: Cli | Promise<Cli>) {
  const cli = await started;
  return { code: await cli.exited, output: cli.stdout + cli.stderr };
}

async function emptyDatabase(template = 'template0'): Promise<string> {
  const [server, name] = [process.env.ORACLE_TEST_POSTGRES!, `copy_${randomUUID().replaceAll('-', '')}`];
  await query(server, `create database ${name} template ${template}`);
  return withDatabase(server, name);
}

const jwksOf = (client: Client) => succeeding(client.get('/.well-known/jwks.json'));

describe('a backup that lacks what came after it', () => {
  const oracle = new Deployment();
  const [oldWitness, newWitness] = [new Witness('w.example'), new Witness('w2.example')];
  let [before, lost, admin, origin, earlyAudit, lateAudit] = [];

  beforeAll(async () => {
    await Promise.all([oldWitness.start(), newWitness.start()]);
    const witnessed = { ORACLE_WITNESSES: `${oldWitness.vkey} ${oldWitness.url}` };
    const first = await oracle.start(witnessed);
    before = await gatedLine(first.admin);
    before.dct = await dctFor(before.agent, before.monitor);
    before.keys = await jwksOf(first.admin);
    await succeeding(first.admin.post('/v1/keys/rotate', { purpose: 'tuple' }));
    before.size = (await settled(first.admin)).head.size;
    earlyAudit = new Audit(first.url);
    expect((await earlyAudit.once()).code).toBe(0);
    await first.stop();
    const backup = await emptyDatabase(new URL(oracle.databaseUrl).pathname.slice(1));

    const second = await oracle.start({ ...witnessed, PORT: new URL(first.url).port });
    const permit = await succeeding(before.monitor.gate(before.agent, { dct: before.dct }));
    const receipt = await receiptOf(second.admin, 'action', permit.id);
    await succeeding(order(second.admin, 'revoke', before.parent));
    const { api_key } = await succeeding(second.admin.post(`/v1/principals/${before.person.id}/api-key`));
    const { kid } = before.keys.keys.find(({ purpose }) => purpose === 'proof');
    await succeeding(second.admin.post(`/v1/keys/${kid}/compromise`, { reason: 'It was stolen.' }));
    lost = { receipt, api_key, kid, stranger: await register(second.admin, { id: randomUUID() }) };
    await settled(second.admin);
    lateAudit = earlyAudit.copy();
    expect((await lateAudit.once()).code).toBe(0);
    expect(await outcome(oracle.run(['restored']))).toEqual(said(1, 'Stop every process'));
    await second.stop();

    Object.assign(oracle.env, { DATABASE_URL: backup, PORT: new URL(first.url).port });
    const { code, output } = await outcome(oracle.run(['restored']));
    expect(code).toBe(0);
    origin = /--accept-origin (\S+)/.exec(output)[1];
    ({ admin } = await oracle.start({ ORACLE_WITNESSES: `${newWitness.vkey} ${newWitness.url}` }));
  });

  afterAll(async () => {
    await oracle.stop();
    for (const witness of [oldWitness, newWitness]) witness.stop();
  });

  async function rekeyed({ id }: Member): Promise<Member> {
    return new Member(admin.url, await succeeding(admin.post(`/v1/principals/${id}/api-key`)));
  }

  test('no secret from before works, also once its holder has come as far again', async () => {
    await rekeyed(before.person);
    await register(admin, { id: lost.stranger.id });
    const holders = [before.person, before.root, before.agent, admin.as(lost.api_key), lost.stranger];
    for (const holder of holders) expect((await holder.get('/v1/agents')).status).toBe(401);
    expect((await succeeding(admin.get(`/v1/principals/${before.monitor.id}`))).public_key).toBeNull();
  });

  test('every chain has ended, and nobody can reinstate one', async () => {
    for (const agent of [before.root, before.parent, before.agent]) {
      expect((await succeeding(admin.get(`/v1/agents/${agent.id}`))).status).toBe('suspended');
      for (const superior of [admin, await rekeyed(before.person)])
        expect((await order(superior, 'reinstate', agent)).body.reason).toBe('locked_down');
    }
    const again = await succeeding(admin.post(`/v1/agents/${before.agent.id}/credential`));
    expect((await new Member(admin.url, again).check('READ:crm:revenue')).allowed).toBe(false);
  });

  test('a principal with a new key opens new chains, whose receipts verify with the keys pinned before', async () => {
    const root = await (await rekeyed(before.person)).open();
    expect(await (await root.spawn()).check('READ:crm:revenue')).toEqual({ allowed: true });
    expect((await verify(await receiptOf(admin, 'chain', root.id), before.keys)).verdict).toBe('valid');
  });

  test('receipts of the old log verify with the new keys, even for what was lost', async () => {
    const keys = await jwksOf(admin);
    const active = keys.keys.filter(({ status }) => status === 'active').map(({ kid }) => kid);
    expect(before.keys.keys.filter(({ kid }) => active.includes(kid))).toEqual([]);
    for (const receipt of [lost.receipt, await receiptOf(admin, 'chain', before.root.id)])
      for (const pinned of [keys, before.keys]) expect((await verify(receipt, pinned)).verdict).toBe('valid');
  });

  test('a witness gets a new log, from its first entry', async () => {
    await eventually(() => expect(newWitness.latest).toMatchObject({ origin }));
    const note = await eventually(() => succeeding(admin.get('/v1/ledger/checkpoint?quorum=1')));
    expect(parseCheckpoint(note).note.signatures.map(({ name }) => name)).toEqual([origin, newWitness.name]);
  });

  test('an auditor stops at the new origin, and goes on once told that very name', async () => {
    const saved = earlyAudit.state();
    expect(await earlyAudit.once()).toEqual(said(1, `with all ${before.size} entries`));
    expect(await earlyAudit.once(['--accept-origin', 'another'])).toEqual(said(1, 'INVALID (origin)'));
    expect(earlyAudit.state()).toBe(saved);
    const accepted = await earlyAudit.once(['--full', '--accept-origin', origin]);
    expect(accepted).toEqual(said(0, `${origin} is sound`));
    expect(existsSync(/is kept in (\S+\.json)/.exec(accepted.output)[1])).toBe(true);
    expect((await earlyAudit.once()).code).toBe(0);
  });

  test('an auditor that saw more says what is lost, and remembers the stolen key', async () => {
    expect(await lateAudit.once()).toEqual(said(1, `from index ${before.size} on are lost`));
    expect(await lateAudit.once(['--accept-origin', origin])).toEqual(said(1, lost.kid));
    await succeeding(admin.post(`/v1/keys/${lost.kid}/compromise`, { reason: 'It was stolen.' }));
    expect((await lateAudit.once(['--full', '--accept-origin', origin])).code).toBe(0);
  });
});

testNeeding(onPath('pg_dump'), 'pg_dump')('a loaded dump is served only after the command', async () => {
  const [oracle, file] = [bench.deployment(), join(await bench.folder(), 'oracle.dump')];
  const { admin, cli } = await oracle.serve();
  const root = await (await register(admin)).open();
  await run('pg_dump', ['--format=custom', '--file', file, oracle.databaseUrl]);
  await cli.stop();
  const statusIn = async (env) =>
    (await (await oracle.start(env)).admin.get(`/v1/agents/${root.id}`)).body.status;

  const [restored, moved] = [
    { DATABASE_URL: await emptyDatabase() },
    { DATABASE_URL: await emptyDatabase() },
  ];
  expect(await outcome(oracle.run(['restored'], restored))).toEqual(said(1, 'holds no zone'));
  for (const { DATABASE_URL } of [restored, moved])
    await run('pg_restore', ['--single-transaction', '--no-owner', '--dbname', DATABASE_URL, file]);
  expect(await outcome(oracle.run(['serve'], restored))).toEqual(said(1, 'looks like a restored copy'));
  expect((await outcome(oracle.run(['restored'], restored))).code).toBe(0);
  expect(await statusIn(restored)).toBe('suspended');

  expect((await outcome(oracle.run(['restored', '--nothing-lost'], moved))).code).toBe(0);
  expect(await statusIn(moved)).toBe('active');
  expect(await query(moved.DATABASE_URL, "select from ledger where type = 'log.moved'")).toHaveLength(1);
});

test('a run that fails leaves the service closed, and a second finishes it', async () => {
  const oracle = bench.deployment();
  const { admin, cli } = await oracle.serve();
  await settled(admin);
  await cli.stop();
  const flip = 'update merkle_tiles set hashes = set_byte(hashes, 0, get_byte(hashes, 0) # 1)';
  await oracle.tamper(flip);
  expect(await outcome(oracle.run(['restored']))).toEqual(said(1, 'differs from the last checkpoint'));
  for (const args of [['serve'], ['restored', '--nothing-lost']])
    expect(await outcome(oracle.run(args))).toEqual(said(1, 'was cut short'));
  await oracle.tamper(flip);
  expect((await outcome(oracle.run(['restored']))).code).toBe(0);
  expect((await new Audit((await oracle.start()).url).once(['--full'])).code).toBe(0);
});

test('a copy of the data folder is served only after the command, with a new admin key', async () => {
  const folder = await bench.folder();
  const [original, copy, archive] = ['data', 'new data', 'backup.tar'].map((name) => join(folder, name));
  const cliIn = (dir: string, ...args: string[]) =>
    bench.cli(args, { ORACLE_DATA_DIR: dir, PORT: '0', ORACLE_MODEL: 'off' });
  const first = cliIn(original, 'serve');
  const url = await first.listening();
  const oldKey = await eventually(() => adminKeyIn(first.stdout)!.trim());
  const root = await (await register(new Client(url, oldKey))).open();
  await first.stop();

  await run('tar', ['-cf', archive, '-C', original, 'postgres', 'postgres.password']);
  await mkdir(copy);
  await run('tar', ['-xpf', archive, '-C', copy]);
  await copyFile(join(original, 'master.key'), join(copy, 'master.key'));
  expect(await outcome(cliIn(copy, 'serve'))).toEqual(said(1, 'are copies'));
  expect(await outcome(cliIn(copy, 'restored'))).toEqual(said(0, 'a new admin key'));

  const second = cliIn(copy, 'serve');
  const admin = new Client(
    await second.listening(),
    await eventually(() => adminKeyIn(second.stdout)!.trim()),
  );
  expect((await admin.as(oldKey).get('/v1/policy')).status).toBe(401);
  expect((await succeeding(admin.get(`/v1/agents/${root.id}`))).status).toBe('suspended');
});

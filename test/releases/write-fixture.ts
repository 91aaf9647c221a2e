// `npm run fixture:release` runs this under Jest, for the tests' PostgreSQL and their helpers.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { archiveAll, endedTree, erase } from '../archive/support.ts';
import { jwksOf } from '../federation/support.ts';
import { finishedTask, receiptOf } from '../receipts/support.ts';
import { SLOW, useBench } from '../support/bench.ts';
import { succeeding, type Client } from '../support/client.ts';
import type { Deployment } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { ROOT } from '../support/processes.ts';
import { Audit, settled } from '../transparency/support.ts';
import { KEPT } from './kept/index.ts';
import { noted } from './kept/kept.ts';
import { furnish, settingsWith } from './zone.ts';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const folder = join(ROOT, 'test/releases/fixtures', version);
const MASTER_KEY = Buffer.from('TEST ONLY, this key is no secret').toString('base64');
const LISTS = ['principals', 'agents', 'intents', 'actions', 'approvals', 'cascades', 'findings', 'issuers'];
const SETTINGS = ['policy', 'keys', 'rules', 'webhooks', 'federation/agreements'];
/** Cosignatures need a witness. The other tables hold their rows only in passing. */
const MAY_BE_EMPTY = [
  'pending_tuples',
  'revoked_tokens',
  'unexamined_flows',
  'upgrade_steps',
  'write_trials',
  'cosignatures',
];
const bench = useBench();

/** Without what only psql, or only a newer server, understands. */
function dumpOf(databaseUrl: string): string {
  const options = ['--no-owner', '--no-privileges', '--rows-per-insert=1000', databaseUrl];
  const dump = execFileSync('pg_dump', options, { encoding: 'utf8', maxBuffer: Infinity });
  return dump.replaceAll(/^(\\(un)?restrict |SET transaction_timeout ).*\n/gm, '');
}

async function answersTo(admin: Client, paths: string[]) {
  const read = async (path) => [`/v1/${path}`, await succeeding(admin.get(`/v1/${path}`))];
  return Object.fromEntries(await Promise.all(paths.map(read)));
}

/** The zone's first entries leave for the archive: a finished task, and a tree that was erased. */
async function archiveFirstEntries(oracle: Deployment) {
  const { admin, stop } = await oracle.start({ ORACLE_ARCHIVE_AFTER_DAYS: '0' });
  const [erased, task] = [await endedTree(oracle, admin), await finishedTask(admin)];
  await erase(oracle, admin, erased.root);
  await succeeding(admin.patch('/v1/policy', { retention_days: null }));
  await archiveAll(admin);
  await stop();
  return { subjects: task.subjects, archive: { chain: task.root.id, erased: erased.root.id } };
}

async function storeEach(admin: Client, draft: string) {
  const [monitor, kept] = [await signer(admin, ['monitor']), {}];
  for (const [name, { store }] of Object.entries(KEPT))
    kept[name] = await store({ admin, monitor, folder: draft });
  return { kept, signer: { ...noted(monitor), privateKey: monitor.privateKey } };
}

/** A new table fails this until the fixture has a row of it. */
async function expectSomeOfEverything(oracle: Deployment) {
  const tables = await oracle.sql(`select tablename from pg_tables where schemaname = 'public'`);
  const wanted = tables
    .map(({ tablename }) => String(tablename))
    .filter((name) => !MAY_BE_EMPTY.includes(name));
  const lacking = [];
  for (const rows of [...wanted, 'agents where fold is not null', 'merkle_tiles where level = 8'])
    if ((await oracle.sql(`select from ${rows} limit 1`)).length === 0) lacking.push(rows);
  expect(lacking).toEqual([]);
}

test(
  `writes the fixture of ${version}`,
  async () => {
    if (existsSync(folder)) throw new Error(`${folder} exists. A released fixture is never written again.`);
    const draft = await bench.folder();
    const oracle = bench.deployment({
      ORACLE_MASTER_KEY: MASTER_KEY,
      ...settingsWith(join(draft, 'archive')),
    });
    const first = await archiveFirstEntries(oracle);
    const [{ admin, stop }, peer] = await Promise.all([
      oracle.start(),
      bench.deployment({ ORACLE_ZONE: 'peer.example' }).start(),
    ]);
    const zone = {
      ...(await furnish(admin, peer.admin)),
      ...(await storeEach(admin, draft)),
      archive: first.archive,
    };
    zone.subjects.push(...first.subjects);
    const receipts = await Promise.all(zone.subjects.map(([kind, id]) => receiptOf(admin, kind, id)));
    await settled(admin);
    const answers = await answersTo(admin, [
      ...LISTS.map((list) => `${list}?limit=200`),
      ...SETTINGS,
      `webhooks/${zone.webhook.id}/deliveries`,
      `agents/${zone.root.id}/budget`,
      `ledger?chain_id=${zone.archive.chain}`,
    ]);
    const keys = await jwksOf(admin);
    const auditor = new Audit(admin.url);
    expect((await auditor.once(['--full'])).code).toBe(0);
    const time = new Date().toISOString();
    await stop();
    await expectSomeOfEverything(oracle);

    const save = (name: string, text: string) => {
      for (const path of [ROOT, `${tmpdir()}/`]) expect([name, text.includes(path)]).toEqual([name, false]);
      writeFileSync(join(draft, name), name.endsWith('.gz') ? gzipSync(text, { level: 9 }) : text);
    };
    const warning = 'TEST ONLY. Every key and secret of this zone is public. Never use one.';
    save('database.sql.gz', `-- ${warning}\n${dumpOf(oracle.databaseUrl)}`);
    save('answers.json.gz', JSON.stringify(answers));
    save('receipts.json.gz', JSON.stringify(receipts));
    save('jwks.json', JSON.stringify(keys, null, 2));
    save('audit-state.json', auditor.state());
    save(
      'test-only-secrets.json',
      JSON.stringify({ warning, time, url: admin.url, masterKey: MASTER_KEY, ...zone }, null, 2),
    );
    cpSync(draft, folder, { recursive: true });
  },
  SLOW,
);

// The tests follow one archive through its life, in order.
import { randomBytes } from 'node:crypto';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { decodeObject } from '../../apps/oracle/src/store/archive/object-format.ts';
import { unpackBlock } from '../../apps/oracle/src/store/ledger/block-format.ts';
import { jwksOf } from '../keys/support.ts';
import { finishedTask, receiptOf, verify } from '../receipts/support.ts';
import { outcome } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { rewriteBodies } from '../support/ledger.ts';
import { Scratch } from '../support/scratch.ts';
import { order, register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { Audit, said, settled } from '../transparency/support.ts';
import { archiveAll, command, endedTree, erase, filesIn, fillBlock, metric, SECRET } from './support.ts';

const oracle = new Deployment();
const scratch = new Scratch();
let service, admin, folder, story, doomed, sealed, before;

async function restart(env = {}) {
  await service?.stop();
  Object.assign(oracle.env, env);
  service = await oracle.start();
  admin = service.admin;
}

const audit = () => new Audit(service.url).once(['--full']);
const ledgerOf = ({ id }, reader = admin) => reader.at(service.url).all(`/v1/ledger?chain_id=${id}`);
const blockCount = async () => (await oracle.sql('select from ledger_blocks')).length;

/** All that the database's keys can open in the folder. */
async function textInStore(): Promise<string> {
  let text = '';
  for (const row of await oracle.sql(
    'select *, first_block::int as "firstBlock" from archive_segments where bytes > 0',
  )) {
    const blocks = decodeObject(row, await readFile(join(folder, row.object)));
    expect(blocks.size).toBe(row.blocks);
    for (const packed of blocks.values()) text += (await unpackBlock(packed)).join('');
  }
  return text;
}

beforeAll(async () => {
  folder = join(await scratch.folder(), 'the archive');
  await restart({ ORACLE_ARCHIVE_URL: folder });
  doomed = await endedTree(oracle, admin);
  story = await finishedTask(admin);
  sealed = await story.person.open({ purpose: 'A sealed purpose' });
  await succeeding(order(admin, 'seal', sealed));
  await fillBlock(admin);
  await eventually(async () => expect(await blockCount()).toBeGreaterThan(0));
  before = await ledgerOf(story.root);
});

afterAll(() => oracle.stop().finally(() => scratch.clear()));

test('entries stay for 30 days, and then leave', async () => {
  const age = (days) =>
    oracle.tamper(`update ledger set time = time - interval '${days} days' where index < 64`);
  await age(29);
  expect(await command(oracle, 'archive status')).toEqual(said(0, 'Archived entries: 0 of'));
  await age(1);
  await eventually(async () => expect(await metric(admin, 'entries')).toBe(64));
  await restart({ ORACLE_ARCHIVE_AFTER_DAYS: '0' });
  await archiveAll(admin);
  await eventually(async () => expect(await blockCount()).toBe(0));
});

test('lists, receipts, seals and a full audit work across the boundary', async () => {
  expect(await ledgerOf(story.root)).toEqual(before);
  const keys = await jwksOf(admin);
  for (const [kind, id] of story.subjects) {
    expect(await verify(await receiptOf(admin, kind, id), keys)).toMatchObject({ verdict: 'valid' });
  }
  for (const path of [`actions/${story.permit.id}`, `tasks/${story.task_id}`])
    await succeeding(admin.get(`/v1/${path}`));
  expect(JSON.stringify(await ledgerOf(sealed, await staff(admin, 'auditor')))).not.toContain(
    'A sealed purpose',
  );
  expect(JSON.stringify(await ledgerOf(sealed, await staff(admin, 'forensics')))).toContain(
    'A sealed purpose',
  );
  expect((await audit()).code).toBe(0);
});

test('the objects are of no use without the database, which cannot drop their keys or stand in for them', async () => {
  for (const file of await filesIn(folder)) {
    const content = await readFile(file);
    // A block starts after a version and a length, if it is not encrypted.
    expect([content.includes('purpose'), await unpackBlock(content.subarray(5))]).toEqual([false, undefined]);
  }
  for (const statement of [
    'delete from archive_segments',
    'truncate archive_segments',
    "update archive_segments set key = ''",
    "insert into ledger_blocks values (0, '')",
  ]) {
    await expect(oracle.sql(statement)).rejects.toThrow('refused');
  }
});

test('an object that is changed or missing is found, and never served', async () => {
  const [file, other] = await filesIn(folder);
  const content = await readFile(file);
  for (const wrong of [content.subarray(0, -1), await readFile(other), '']) {
    await writeFile(file, wrong);
    expect(await command(oracle, 'archive verify')).toEqual(
      said(1, 'does not hold entries 0 to 63 as they were signed'),
    );
  }
  await eventually(async () => expect(await audit()).toEqual(said(1, 'index 0')));
  await rm(file);
  expect(await command(oracle, 'archive verify')).toEqual(said(1, 'lacks the object'));
  await eventually(async () =>
    expect(await outcome(admin.get('/v1/ledger'))).toBe('503 UNAVAILABLE archive_unavailable'),
  );
  await writeFile(file, content);
  expect((await command(oracle, 'archive verify')).code).toBe(0);
});

test('an object that opens, but differs from the Merkle tree, is not served either', async () => {
  const flip =
    'update merkle_tiles set hashes = set_byte(hashes, 0, get_byte(hashes, 0) # 1) where level = 0 and index = 0';
  await oracle.tamper(flip);
  const { items } = await succeeding(admin.get('/v1/ledger?limit=1')).finally(() => oracle.tamper(flip));
  expect(items).toMatchObject([{ tuple: null, withheld: 'unreadable' }]);
});

test('erasure hides the text at once, and takes it out of the store when that is back', async () => {
  expect(await textInStore()).toContain(SECRET);
  const [file] = await filesIn(folder);
  const stale = await readFile(file);
  await rename(folder, `${folder}.away`);
  await erase(oracle, admin, doomed.root);
  expect(await metric(admin, 'erasures_pending')).toBeGreaterThan(0);
  await eventually(async () => expect(await metric(admin, 'up')).toBe(0));
  await rename(`${folder}.away`, folder);
  await eventually(async () => expect(await metric(admin, 'erasures_pending')).toBe(0));
  expect(await textInStore()).not.toContain(SECRET);
  expect(await ledgerOf(story.root)).toEqual(before);
  expect(await audit()).toEqual(said(0, 'erased'));

  // As when a version from before the erasure is put back.
  await writeFile(file, stale);
  await restart();
  expect(JSON.stringify(await admin.all('/v1/ledger'))).not.toContain(SECRET);
  expect((await command(oracle, 'archive verify')).code).toBe(0);
  await eventually(async () => expect(await textInStore()).not.toContain(SECRET));
});

test('a process without the setting says so, and still decides', async () => {
  const { admin: other, cli } = await oracle.serve({ ORACLE_ARCHIVE_URL: '' });
  await eventually(() => expect(cli.stderr).toContain('started without ORACLE_ARCHIVE_URL'));
  expect(await other.get('/v1/ledger')).toMatchObject({
    status: 503,
    body: { detail: expect.stringContaining('ORACLE_ARCHIVE_URL') },
  });
  expect(await metric(other, 'up')).toBe(0);
  await (await (await register(other)).open()).spawn();
  await cli.stop();
});

test('a block that differs from the tree stays in the database, and later ones leave', async () => {
  await restart({ ORACLE_ARCHIVE_AFTER_DAYS: 'never' });
  const index = (await fillBlock(admin)) - 1;
  await eventually(async () => expect(await blockCount()).toBeGreaterThan(0));
  await rewriteBodies(oracle, `index = ${index}`, (bytes) => `${bytes} `);
  await restart({ ORACLE_ARCHIVE_AFTER_DAYS: '0' });
  await eventually(async () => expect(await metric(admin, 'up')).toBe(0));
  const [kept, archived] = [await blockCount(), await metric(admin, 'entries')];
  await staff(admin);
  await fillBlock(admin);
  await eventually(async () => expect(await metric(admin, 'entries')).toBeGreaterThan(archived));
  expect(kept).toBeGreaterThan(0);
  await expect(oracle.sql('delete from ledger_blocks')).rejects.toThrow('refused');
  await rewriteBodies(oracle, `index = ${index}`, (bytes) => bytes.trimEnd());
  await eventually(async () => expect(await blockCount()).toBe(0));
});

test('another folder gets nothing until the archive is copied there', async () => {
  const old = folder;
  folder = await scratch.folder();
  await restart({ ORACLE_ARCHIVE_URL: `file://${folder}/` });
  expect(await command(oracle, 'archive status')).toEqual(
    said(1, 'lacks the objects that were archived before'),
  );
  const copy = await oracle.run(['archive', 'copy', '--from', old]);
  expect([await copy.exited, copy.stdout]).toEqual([0, `Objects copied: ${(await filesIn(old)).length}\n`]);
  await rm(old, { recursive: true });
  expect(await ledgerOf(story.root)).toEqual(before);
});

test('a new zone secret leaves the archive readable, and recall brings it all back', async () => {
  const { items } = await settled(admin);
  await service.stop();
  const key = randomBytes(32).toString('base64');
  expect((await command(oracle, 'keys rotate-secret', { ORACLE_NEW_MASTER_KEY: key })).code).toBe(0);
  oracle.env.ORACLE_MASTER_KEY = key;
  expect(await command(oracle, 'archive recall')).toEqual(said(1, 'Set ORACLE_ARCHIVE_AFTER_DAYS=never'));
  expect(await command(oracle, 'archive recall', { ORACLE_ARCHIVE_AFTER_DAYS: 'never' })).toEqual(
    said(0, 'brought back'),
  );
  await restart({ ORACLE_ARCHIVE_URL: '' });
  expect((await admin.all('/v1/ledger')).slice(0, items.length)).toEqual(items);
  expect(await oracle.sql('select from archive_segments')).toEqual([]);
});

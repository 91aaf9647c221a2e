import { readFile, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { Deployment } from '../support/deployment.ts';
import { Scratch } from '../support/scratch.ts';
import { eventually } from '../support/waiting.ts';
import { Audit, said } from '../transparency/support.ts';
import { archiveAll, command, endedTree, erase, filesIn, metric, SECRET } from './support.ts';

const scratch = new Scratch();
afterAll(() => scratch.clear());

function deployment(env): Deployment {
  const oracle = new Deployment(env);
  scratch.defer(() => oracle.stop());
  return oracle;
}

test('a backup reads objects that were rewritten since, and writes to none of the original', async () => {
  const folder = await scratch.folder();
  const original = deployment({ ORACLE_ARCHIVE_URL: folder, ORACLE_ARCHIVE_AFTER_DAYS: '0' });
  let service = await original.start();
  const [first, second] = [
    await endedTree(original, service.admin),
    await endedTree(original, service.admin),
  ];
  await archiveAll(service.admin);
  await service.stop();
  const copy = deployment({});
  Object.assign(copy.env, original.env, { DATABASE_URL: copy.databaseUrl });
  await copy.create(new URL(original.databaseUrl).pathname.slice(1));

  service = await original.start();
  await erase(original, service.admin, first.root);
  await eventually(async () => expect(await metric(service.admin, 'erasures_pending')).toBe(0));
  await service.stop();
  const files = await filesIn(folder);
  const contents = () => Promise.all(files.map((file) => readFile(file, 'hex')));
  const before = await contents();

  expect((await command(copy, 'restored')).code).toBe(0);
  const { admin, url } = await copy.start();
  expect(JSON.stringify(await admin.all(`/v1/ledger?chain_id=${second.root.id}`))).toContain(SECRET);
  await eventually(async () =>
    expect(await copy.sql(`select from events where status <> 'done'`)).toEqual([]),
  );
  await erase(copy, admin, second.root);
  await eventually(async () => expect(await metric(admin, 'erasures_pending')).toBe(0));
  await archiveAll(admin);
  expect(await contents()).toEqual(before);

  expect((await command(copy, 'archive copy')).code).toBe(0);
  await rm(dirname(files[0]), { recursive: true });
  expect((await command(copy, 'archive status')).output).not.toContain('before a restore');
  expect(await command(copy, 'archive verify')).toEqual(said(0, 'Objects verified'));
  expect(await new Audit(url).once(['--full'])).toEqual(said(0, 'erased'));
});

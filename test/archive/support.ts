import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readdir } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { finishedTask } from '../receipts/support.ts';
import { succeeding, type Client } from '../support/client.ts';
import type { Deployment } from '../support/deployment.ts';
import { order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';

export const SECRET = 'Acquire the rival';

export async function metric(admin: Client, name: string): Promise<number> {
  const text = await succeeding(admin.get('/metrics'));
  return Number(new RegExp(`^oracle_archive_${name} (.*)$`, 'm').exec(text)![1]);
}

/** Adds entries until every one that there was lies in a full block, and returns how many there were. */
export async function fillBlock(admin: Client): Promise<number> {
  const size = async () => (await succeeding(admin.get('/v1/ledger?order=desc&limit=1'))).items[0].index + 1;
  const before = await size();
  const root = await (await register(admin)).open();
  while ((await size()) < Math.ceil(before / 64) * 64) await root.spawn();
  return before;
}

/** Resolves once all that was written before the call has left the database. */
export async function archiveAll(admin: Client): Promise<void> {
  const size = await fillBlock(admin);
  await eventually(async () => expect(await metric(admin, 'entries')).toBeGreaterThanOrEqual(size));
}

/** A tree that retention may erase once it is old. */
export async function endedTree(oracle: Deployment, admin: Client) {
  const story = await finishedTask(admin, SECRET);
  for (const agent of [story.coSponsor, story.root]) {
    await succeeding(order(admin, 'terminate', agent, { grace_seconds: 0 }));
  }
  await eventually(async () =>
    expect(await oracle.sql(`select from events where status <> 'done'`)).toEqual([]),
  );
  return story;
}

/** Resolves once the database's part of the erasure is done. */
export async function erase(oracle: Deployment, admin: Client, { id }, retention_days = 90): Promise<void> {
  await oracle.tamper(`
    update ledger set time = time - interval '200 days' where chain_id = '${id}';
    update agents set created_at = created_at - interval '200 days' where id = '${id}'`);
  await succeeding(admin.patch('/v1/policy', { retention_days }));
  await eventually(async () =>
    expect(await oracle.sql(`select from erasures where chain_id = '${id}' and finished`)).toHaveLength(1),
  );
}

export async function command(oracle: Deployment, args: string, env = {}) {
  const cli = await oracle.run(args.split(' '), env);
  const code = await cli.exited;
  return { code, output: cli.stdout + cli.stderr };
}

export async function filesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries.flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : [])).sort();
}

export const MINIO = process.env.ORACLE_TEST_MINIO;
export const S3_KEY = {
  AWS_ACCESS_KEY_ID: 'archive-test',
  AWS_SECRET_ACCESS_KEY: 'the-secret-of-a-store-under-test',
};

/** A real S3 server on loopback, with one empty bucket. It calls nobody. */
export async function startMinio(folder: string, bucket: string) {
  await mkdir(join(folder, 'data', bucket), { recursive: true });
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const address = `127.0.0.1:${(probe.address() as AddressInfo).port}`;
  await once(probe.close(), 'close');
  const child = spawn(MINIO!, ['server', '--quiet', '--address', address, join(folder, 'data')], {
    stdio: 'ignore',
    env: {
      HOME: folder,
      MINIO_ROOT_USER: S3_KEY.AWS_ACCESS_KEY_ID,
      MINIO_ROOT_PASSWORD: S3_KEY.AWS_SECRET_ACCESS_KEY,
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
    },
  });
  const exited = once(child, 'close');
  const url = `http://${address}`;
  await eventually(async () => expect((await fetch(`${url}/minio/health/cluster`)).status).toBe(200));
  return {
    url,
    /** It still accepts connections, and answers none. */
    hang: () => child.kill('SIGSTOP'),
    resume: () => child.kill('SIGCONT'),
    stop: () => (child.kill('SIGKILL'), exited),
  };
}

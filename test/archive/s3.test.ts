import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { outcome } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { Scratch } from '../support/scratch.ts';
import { order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { Audit, said } from '../transparency/support.ts';
import {
  archiveAll,
  command,
  endedTree,
  erase,
  fillBlock,
  metric,
  MINIO,
  S3_KEY,
  startMinio,
} from './support.ts';

const UNAVAILABLE = '503 UNAVAILABLE archive_unavailable';
const NO_KEY = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' };

const [run, reason] = MINIO ? [describe, ''] : [describe.skip, ' (skipped: ORACLE_TEST_MINIO is unset)'];

run(`with a real S3 server${reason}`, () => {
  const oracle = new Deployment({
    ORACLE_ARCHIVE_URL: 's3://ledger/old entries/a+b',
    ORACLE_ARCHIVE_AFTER_DAYS: '0',
    ...S3_KEY,
  });
  const scratch = new Scratch();
  let minio, home, admin, cli, monitor, root, permit, doomed, spawning, child;
  let asked = 0;

  /** Stands in for whatever else the Oracle might call. */
  async function serving(handler): Promise<string> {
    const server = createServer(handler).listen(0, '127.0.0.1');
    await once(server, 'listening');
    scratch.defer(() => once(server.close(), 'close'));
    return `http://127.0.0.1:${server.address().port}`;
  }

  beforeAll(async () => {
    home = await scratch.folder();
    minio = await startMinio(home, 'ledger');
    scratch.defer(minio.stop);
    const metadata = await serving((request, response) => {
      asked++;
      const role = {
        AccessKeyId: S3_KEY.AWS_ACCESS_KEY_ID,
        SecretAccessKey: S3_KEY.AWS_SECRET_ACCESS_KEY,
        Token: '',
        Expiration: new Date(Date.now() + 3_600_000).toISOString(),
      };
      response.end(request.url.endsWith('/role') ? JSON.stringify(role) : 'role');
    });
    // Nothing of the machine's own AWS settings may reach the Oracle.
    const own = Object.keys(process.env).filter((name) => name.startsWith('AWS_'));
    Object.assign(oracle.env, Object.fromEntries(own.map((name) => [name, undefined])), S3_KEY, {
      HOME: home,
      AWS_ENDPOINT_URL: minio.url,
      AWS_EC2_METADATA_SERVICE_ENDPOINT: metadata,
    });
    await oracle.create(process.env.ORACLE_TEST_TEMPLATE);
    ({ admin, cli } = await oracle.serve());
    doomed = await endedTree(oracle, admin);
    monitor = await signer(admin, ['monitor']);
    root = await (await register(admin)).open();
    permit = await succeeding(monitor.gate(root));
    spawning = { id: randomUUID(), scope: root.made.authority_scope };
    child = await succeeding(root.post('/v1/agents', spawning));
    await archiveAll(admin);
  });

  afterAll(() => oracle.stop().finally(() => scratch.clear()));

  test('a store that hangs gives 503 to what needs it, and holds up nothing else', async () => {
    minio.hang();
    try {
      const readers = Array.from({ length: 100 }, () => outcome(monitor.get(`/v1/actions/${permit.id}`)));
      const needing = [
        admin.get('/v1/ledger'),
        root.post('/v1/agents', spawning),
        monitor.report(permit),
      ].map(outcome);
      const other = await root.spawn();
      // Reports that arrive together share a transaction, and its reads.
      const permits = await Promise.all(Array.from({ length: 8 }, () => succeeding(monitor.gate(other))));
      const reports = permits.flatMap((fresh) =>
        [monitor.report(permit), monitor.report(fresh)].map(outcome),
      );
      expect(await Promise.all(reports)).toEqual(permits.flatMap(() => [UNAVAILABLE, '201']));
      await succeeding(order(admin, 'revoke', other, { grace_seconds: 0 }));
      await succeeding(admin.get('/health/ready'));
      await succeeding(admin.get('/v1/ledger/inclusion?index=0&size=64'));
      expect(new Set(await Promise.all([...readers, ...needing]))).toEqual(new Set([UNAVAILABLE]));

      const archived = await metric(admin, 'entries');
      await fillBlock(admin);
      await erase(oracle, admin, doomed.root);
      expect(await metric(admin, 'entries')).toBe(archived);
      expect(await metric(admin, 'erasures_pending')).toBeGreaterThan(0);
      expect(await metric(admin, 'up')).toBe(0);
    } finally {
      minio.resume();
    }
    await archiveAll(admin);
    await eventually(async () => expect(await metric(admin, 'erasures_pending')).toBe(0));
  });

  test('a late retry and late evidence find their records in it, and so does an audit', async () => {
    expect(await succeeding(root.post('/v1/agents', spawning))).toMatchObject({
      id: child.id,
      dct: child.dct,
    });
    await succeeding(monitor.report(permit));
    expect(await new Audit(admin.url).once(['--full'])).toEqual(said(0, 'erased'));
    expect(await command(oracle, 'archive verify')).toEqual(said(0, 'Objects verified'));
    expect(cli.stdout + cli.stderr).not.toContain(S3_KEY.AWS_SECRET_ACCESS_KEY);
  });

  test('a wrong key or bucket is named, and no key is shown', async () => {
    const wrong = await command(oracle, 'archive status', { AWS_SECRET_ACCESS_KEY: 'a-mistyped-secret' });
    expect(wrong).toEqual(said(1, 'answered 403 SignatureDoesNotMatch'));
    expect(wrong.output).not.toContain('a-mistyped-secret');
    expect(await command(oracle, 'archive status', { ORACLE_ARCHIVE_URL: 's3://absent' })).toEqual(
      said(1, 'NoSuchBucket'),
    );
  });

  test("credentials come from a profile, and from the instance's role only on request", async () => {
    expect(await command(oracle, 'archive status', NO_KEY)).toEqual(said(1, 'no AWS credentials'));
    const file = join(home, 'credentials');
    await writeFile(
      file,
      `[ledger]\n${Object.entries(S3_KEY)
        .map(([name, value]) => `${name.toLowerCase()} = ${value}\n`)
        .join('')}`,
    );
    const profile = { ...NO_KEY, AWS_SHARED_CREDENTIALS_FILE: file, AWS_PROFILE: 'ledger' };
    expect((await command(oracle, 'archive status', profile)).code).toBe(0);
    expect(asked).toBe(0);
    expect(
      await command(oracle, 'archive status', { ...NO_KEY, AWS_EC2_METADATA_DISABLED: 'false' }),
    ).toEqual(said(0, 'Store'));
    expect(asked).toBeGreaterThan(0);
  });

  test('nothing leaves the database for a store that gives back something else', async () => {
    const objects = new Map();
    const lossy = await serving(async (request, response) => {
      const body = Buffer.concat(await request.toArray());
      if (request.method === 'PUT') objects.set(request.url, body.subarray(0, 1000));
      response.end(request.method === 'GET' ? objects.get(request.url) : undefined);
    });
    const other = new Deployment();
    scratch.defer(() => other.stop());
    await other.create(process.env.ORACLE_TEST_TEMPLATE);
    const service = await other.serve({
      ...oracle.env,
      DATABASE_URL: other.databaseUrl,
      AWS_ENDPOINT_URL: lossy,
    });
    await fillBlock(service.admin);
    await eventually(() => expect(service.cli.stderr).toContain('did not give back what it was sent'));
    expect(await metric(service.admin, 'entries')).toBe(0);
    expect((await new Audit(service.url).once(['--full'])).code).toBe(0);
  });
});

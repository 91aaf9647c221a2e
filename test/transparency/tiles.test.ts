import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import {
  Frontier,
  fromBase64,
  parseCheckpoint,
  toBase64,
  verifyConsistency,
  verifyInclusion,
} from '#protocol/verify';
import { Connector } from '../../apps/oracle/src/platform/connection/connector.ts';
import { storeNodes } from '../../apps/oracle/src/store/ledger/tiles.ts';
import { outcome } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { onPath, testNeeding } from '../support/needs.ts';
import { Scratch } from '../support/scratch.ts';
import { register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { settled } from './support.ts';

/** The size of the specification's example, which has tiles at three levels. */
const SIZE = 70_000;
const KEPT = 3;

const run = promisify(execFile);
const oracle = new Deployment();
const scratch = new Scratch();
const leafOf = (index) => Buffer.from(String(index).padStart(32));
let service, prefix, older, leaves;

const get = (path) => fetch(`${service.url}${prefix}/${path}`);
const prefixOf = (note) => note.split('\n')[0].replace('example.com', '');

beforeAll(async () => {
  service = await oracle.start();
  while ((await settled(service.admin)).head.size < KEPT) await register(service.admin);
  const { items, note } = await settled(service.admin);
  [prefix, older] = [prefixOf(note), note];
  await service.stop();

  // The old table comes back, with many more leaves, so the upgrade step is what makes the tiles.
  const added = Array.from({ length: SIZE - items.length }, (_, at) => leafOf(items.length + at));
  leaves = [...items.map((item) => fromBase64(item.leaf_hash)), ...added];
  await oracle.tamper(`
    create table old_merkle_nodes as
      select 0 as level, index, coalesce(merkle_leaf(index), lpad(index::text, 32)::bytea) as hash
      from generate_series(0, ${SIZE - 1}::bigint) as index;
    delete from merkle_tiles; delete from checkpoints; insert into upgrade_steps (name) values ('0030_tiles')`);
  service = await oracle.start();
  await eventually(async () =>
    expect(parseCheckpoint(await (await get('checkpoint')).text())?.size).toBe(SIZE),
  );
});

afterAll(() => Promise.all([oracle.stop(), scratch.clear()]));

testNeeding(onPath('go'), 'go')(
  "Go's tlog verifies the checkpoint, every leaf and the log's growth from tiles alone",
  async () => {
    const client = join(await scratch.folder(), 'tile-client');
    const cwd = fileURLToPath(new URL('tile-client', import.meta.url));
    await run('go', ['build', '-buildvcs=false', '-o', client], { cwd });
    const { keys } = await succeeding(service.admin.get('/.well-known/jwks.json'));
    const { vkey } = keys.find((key) => key.vkey);
    const read = (from) => run(client, [service.url + prefix, vkey, from], { maxBuffer: 2 ** 24 });
    expect((await read(older)).stdout).toBe(leaves.map((leaf) => `${toBase64(leaf)}\n`).join(''));

    const flip =
      'update merkle_tiles set hashes = set_byte(hashes, 0, get_byte(hashes, 0) # 1) where index = 300';
    await oracle.tamper(flip);
    await expect(read(older).finally(() => oracle.tamper(flip))).rejects.toThrow('inconsistent tile');
  },
);

test.each([
  ['0/272', 256],
  ['0/273.p/112', 112],
  ['0/001.p/5', 5],
  ['1/000', 256],
  ['1/001.p/17', 17],
  ['2/000.p/1', 1],
])('anyone can read and cache the tile %s', async (path, width) => {
  const answer = await get(`tile/${path}`);
  expect(Object.fromEntries(answer.headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'cache-control': 'public, max-age=31536000, immutable',
  });
  expect((await answer.arrayBuffer()).byteLength).toBe(width * 32);
});

test('what is no tile, or not one yet, gets a 404 that is not cached', async () => {
  const early = ['0/273', '0/273.p/113', '0/x001/000', '2/000.p/2', '3/000.p/1', '63/x999/x999/x999/999'];
  const malformed = [
    '',
    '0/0',
    '00/000',
    '64/000',
    '0/x000/001',
    '0/000.p/0',
    '0/000.p/01',
    '0/000.p/256',
    '0/000/',
  ];
  for (const path of [...early, ...malformed, 'entries/000']) {
    const answer = await get(`tile/${path}`);
    const reason = path.startsWith('entries') ? 'no_entry_bundles' : 'no_such_tile';
    const found = [answer.status, answer.headers.get('cache-control'), (await answer.json()).reason];
    expect([path, ...found]).toEqual([path, 404, 'no-store', reason]);
  }
});

test('the checkpoint is text, and is not cached', async () => {
  expect(Object.fromEntries((await get('checkpoint')).headers)).toMatchObject({
    'content-type': 'text/plain; charset=utf-8',
    'cache-control': 'no-store',
  });
});

test('proofs hold on each side of the edges of tiles', async () => {
  const sizes = [1, 15, 16, 17, 255, 256, 257, 4095, 4096, 4097, 65_535, 65_536, 65_537, SIZE];
  const tree = new Frontier();
  const heads = leaves.flatMap((leaf) => (tree.append(leaf), sizes.includes(tree.size) ? tree.head() : []));
  const proof = async (query) =>
    (await succeeding(service.admin.get(`/v1/ledger/${query}`))).hashes.map(fromBase64);
  for (const [at, from] of heads.entries()) {
    for (const to of [from, heads[at + 1] ?? from, heads.at(-1)]) {
      const index = from.size - 1;
      expect(verifyConsistency(from, to, await proof(`consistency?from=${from.size}&to=${to.size}`))).toBe(
        true,
      );
      expect(
        verifyInclusion(leaves[index], index, await proof(`inclusion?index=${index}&size=${to.size}`), to),
      ).toBe(true);
    }
  }
});

test.each([1, 5, 40])(
  'a tree that grows by %i leaves at a time takes under 50 bytes a leaf, with no vacuum',
  async (step) => {
    const sql = (await Connector.open(oracle.databaseUrl)).postgresPool(1);
    // Temporary, so that the transactions of other tests on this server cannot delay the reuse of space.
    await sql`create temporary table merkle_tiles (like public.merkle_tiles including all)`;
    const tree = new Frontier();
    while (tree.size < 2000) {
      await storeNodes(sql, Array.from({ length: step }, () => tree.append(leafOf(tree.size))).flat());
    }
    const [{ bytes }] = await sql`select pg_relation_size('pg_temp.merkle_tiles') as bytes`.finally(() =>
      sql.end(),
    );
    expect(bytes / tree.size).toBeLessThan(50);
  },
);

test('a tile can neither shrink nor pass its width', async () => {
  for (const hashes of ['substring(hashes for 32)', 'hashes || hashes']) {
    await expect(oracle.sql(`update merkle_tiles set hashes = ${hashes}`)).rejects.toThrow(/append-only/);
  }
});

test("after a restore, the old log's prefix serves nothing", async () => {
  const restored = new Deployment();
  try {
    const first = await restored.start();
    const before = prefixOf((await settled(first.admin)).note);
    await first.stop();
    expect(await (await restored.run(['restored'])).exited).toBe(0);
    const anyone = (await restored.start()).admin.as(undefined);
    const after = prefixOf(await succeeding(anyone.get('/v1/ledger/checkpoint')));
    for (const path of ['checkpoint', 'tile/0/000.p/1']) {
      expect(await outcome(anyone.get(`${before}/${path}`))).toBe('404 NOT_FOUND no_such_log');
      expect(await outcome(anyone.get(`${after}/${path}`))).toBe('200');
    }
  } finally {
    await restored.stop();
  }
});

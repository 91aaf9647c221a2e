// Times inclusion and consistency proofs on ledgers of 10,000 and 1,000,000 entries, in turns within one
// run, through the service's own code and a real PostgreSQL. It fails if the larger takes over 1.5 times as long.
import { randomBytes, randomInt } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import postgres from 'postgres';
import { fromBase64, leafHash, parseCheckpoint, verifyInclusion } from '#protocol/verify';
import type { Hash, TreeHead } from '#protocol/verify';
import { startPrivateCluster } from '#local-postgres';
import { openResources, type Resources } from '../apps/oracle/src/store/startup/resources.ts';
import { Sequencer } from '../apps/oracle/src/core/ledger/sequencer.ts';
import { Log } from '../apps/oracle/src/platform/telemetry/log.ts';
import { Settings } from '../apps/oracle/src/platform/settings/settings.ts';
import { TransparencyLog } from '../apps/oracle/src/core/ledger/transparency-log.ts';

const SIZES = [10_000, 1_000_000];
const WARM_UP = 300;
const SAMPLES = 3000;
const MAX_RATIO = 1.5;

interface Ledger {
  tree: TransparencyLog;
  head: TreeHead;
}

const PROOFS = {
  inclusion: ({ tree, head }: Ledger) => tree.inclusionProofs([randomInt(head.size)], head.size),
  consistency: ({ tree, head }: Ledger) => tree.consistencyProof(randomInt(1, head.size), head.size),
};

async function openDatabase(clusterUrl: string, name: string): Promise<Resources> {
  const admin = postgres(clusterUrl);
  await admin`create database ${admin(name)}`;
  await admin.end();
  const url = Object.assign(new URL(clusterUrl), { pathname: name }).href;
  const settings = new Settings({ DATABASE_URL: url, ORACLE_MASTER_KEY: randomBytes(32).toString('base64') });
  return openResources(settings, new Log('error'), url);
}

/** A proof reads no body, so each body here is just its index. */
async function fill({ database, keyring, store, log, metrics }: Resources, size: number): Promise<Ledger> {
  await database.writer`
    with added as (
      insert into ledger (index, id, type, time)
      select n, lpad(to_hex(n), 32, '0')::uuid, 'DCT', now() from generate_series(0, ${size - 1}::int) as n
      returning index, id)
    insert into loose_bodies (id, bytes) select id, index::text from added`;
  const tree = new TransparencyLog(
    database,
    store,
    keyring,
    new Sequencer(database, store, log, metrics),
    log,
    metrics,
  );
  const start = performance.now();
  const head = parseCheckpoint((await tree.coveringCheckpoint()).note) as TreeHead;
  console.log(
    `Built the tree over ${head.size} entries in ${((performance.now() - start) / 1000).toFixed(1)} s`,
  );

  const index = randomInt(size);
  const proof = (await tree.inclusionProofs([index], size)).flat().map((hash) => fromBase64(hash) as Hash);
  if (!verifyInclusion(leafHash(Buffer.from(String(index))), index, proof, head))
    throw new Error('A proof is wrong.');
  return { tree, head };
}

async function medians(ledgers: Ledger[], prove: (ledger: Ledger) => Promise<unknown>): Promise<number[]> {
  const runs = ledgers.map((ledger) => ({ ledger, times: [] as number[] }));
  for (let sample = -WARM_UP; sample < SAMPLES; sample++) {
    for (const { ledger, times } of sample % 2 === 0 ? runs : runs.toReversed()) {
      const start = performance.now();
      await prove(ledger);
      if (sample >= 0) times.push(performance.now() - start);
    }
  }
  return runs.map(({ times }) => times.sort((a, b) => a - b)[SAMPLES / 2] as number);
}

const folder = await mkdtemp(join(tmpdir(), 'trust-oracle-bench-'));
const cluster = await startPrivateCluster(folder);
const opened: Resources[] = [];
try {
  const ledgers: Ledger[] = [];
  for (const size of SIZES) {
    const resources = await openDatabase(cluster.url, `ledger_${size}`);
    opened.push(resources);
    ledgers.push(await fill(resources, size));
  }
  for (const [name, prove] of Object.entries(PROOFS)) {
    const [small, large] = (await medians(ledgers, prove)) as [number, number];
    const times = `${small.toFixed(3)} ms at ${SIZES[0]}, ${large.toFixed(3)} ms at ${SIZES[1]}`;
    console.log(`Median ${name} proof: ${times}, ratio ${(large / small).toFixed(2)}`);
    if (large / small > MAX_RATIO) process.exitCode = 1;
  }
} finally {
  await Promise.all(opened.map(({ database }) => database.close()));
  await cluster.stop();
  await rm(folder, { recursive: true, force: true });
}

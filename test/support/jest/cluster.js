import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { runMigrations } from 'bullmq';
import pg from 'pg';
import { dataFolderAt, startPrivateCluster } from '#local-postgres';
import { Connector } from '../../../dist/apps/oracle/src/platform/connection/connector.js';
import { MIGRATIONS_DIR } from '../../../dist/apps/oracle/src/platform/settings/package.js';
import { migrate } from '../../../dist/apps/oracle/src/store/schema/migrate.js';
import { runUpgradeSteps } from '../../../dist/apps/oracle/src/store/upgrade/run-steps.js';

const TEMPLATE = 'migrated';

/** Nothing here outlives the run. A test of durability starts a cluster of its own. */
const SETTINGS = [
  'listen_addresses=127.0.0.1',
  'unix_socket_directories=',
  'max_connections=400',
  'fsync=off',
  'full_page_writes=off',
  // It would keep visiting the databases of tests that have ended.
  'autovacuum=off',
];

/** The product makes the cluster, which is then started again with the settings above. */
export async function startCluster(dataDir) {
  const made = await startPrivateCluster(dataDir);
  const [{ setting: programs }] = await query(
    made.url,
    "select setting from pg_config where name = 'BINDIR'",
  );
  await made.stop();

  const { cluster } = dataFolderAt(dataDir);
  const { uid, gid } = await stat(cluster);
  const settings = [...SETTINGS, `port=${new URL(made.url).port}`].flatMap((setting) => ['-c', setting]);
  const server = spawn(join(programs, 'postgres'), ['-D', cluster, ...settings], {
    uid,
    gid,
    cwd: '/',
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH, LC_ALL: 'C', TZ: 'UTC' },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(server, 'close');
  // A fast shutdown.
  const signal = () => server.kill('SIGINT');
  process.once('exit', signal);
  await ready(server, exited);
  return { url: made.url, stop: () => (signal(), exited) };
}

function ready({ stderr }, exited) {
  let output = '';
  return new Promise((resolve, reject) => {
    stderr.on('data', function look(chunk) {
      if (!(output += chunk).includes('ready to accept connections')) return;
      stderr.off('data', look).resume();
      resolve();
    });
    exited.then(() => reject(new Error(`PostgreSQL did not start:\n${output}`)), reject);
  });
}

/** Makes a database that has the tables and no zone, and returns its name. A copy is cheaper than migrating. */
export async function makeTemplate(serverUrl) {
  await query(serverUrl, `create database ${TEMPLATE}`);
  const connector = await Connector.open(Object.assign(new URL(serverUrl), { pathname: TEMPLATE }).href);
  await migrate(connector, MIGRATIONS_DIR);
  await runUpgradeSteps(connector, console);
  const queue = connector.pgClient({ search_path: 'bullmq' });
  await queue.connect();
  await runMigrations(queue, 'bullmq').finally(() => queue.end());
  await query(serverUrl, `alter database ${TEMPLATE} allow_connections false`);
  return TEMPLATE;
}

async function query(url, statement) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(statement).finally(() => client.end())).rows;
}

// Times one small read through the stock filesystem server: direct over stdio, by way of `trust-oracle mcp`, and
// inside the SDK's `Monitor.run`, with a real Oracle on PostgreSQL. The three take turns within one run.
import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmod, mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { availableParallelism, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Monitor, Oracle, registerMonitor } from '#sdk';

const WARM_UP = 200;
const SAMPLES = 1000;
const CONTENT = 'x'.repeat(1024);
const CLI = fileURLToPath(new URL('../apps/cli/src/main.js', import.meta.url));
const STOCK = fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'));

const scratch = await mkdtemp(join(tmpdir(), 'trust-oracle-bench-'));
const files = join(scratch, 'files');
const READ = { name: 'read_text_file', arguments: { path: join(files, 'a.txt') } };
const children: ChildProcess[] = [];
const clients: Client[] = [];

/** Resolves with what `pattern` captures, once the command has printed it. */
function start(args: string[], settings: NodeJS.ProcessEnv, pattern: RegExp): Promise<string> {
  const env = { PATH: process.env.PATH, ORACLE_DATA_DIR: join(scratch, 'data'), ...settings };
  const child = spawn(process.execPath, [CLI, ...args], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  children.unshift(child);
  return new Promise((resolve, reject) => {
    let printed = '';
    child.on('exit', () => reject(new Error(`trust-oracle ${args[0]} stopped.`)));
    child.stdout.on('data', (chunk) => {
      const found = pattern.exec((printed += chunk))?.[1];
      if (found) resolve(found);
    });
  });
}

async function connected(transport: Transport): Promise<Client> {
  const client = new Client({ name: 'bench', version: '1' });
  clients.push(client);
  await client.connect(transport);
  return client;
}

async function started(): Promise<{ url: string; apiKey: string }> {
  const apiKey = randomBytes(32).toString('hex');
  const settings = { PORT: '0', ORACLE_ADMIN_KEY: apiKey, ORACLE_MODEL: 'off', ORACLE_LOG_LEVEL: 'error' };
  return { url: await start(['serve'], settings, /listening on (\S+)\n/), apiKey };
}

async function monitored(oracle: { url: string; apiKey: string }): Promise<Client> {
  const args = ['mcp', '--preset', 'filesystem', '--mount', `files=${files}`, '--calls', '1000000', '--json'];
  const config = await start(
    args,
    { ORACLE_URL: oracle.url, ORACLE_API_KEY: oracle.apiKey },
    /^(.*\n\})\n$/s,
  );
  const { url, headers } = JSON.parse(config).mcpServers.filesystem;
  return connected(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
}

/** Makes a read the effect of a call that is gated, and whose evidence is awaited. */
async function governed(
  { url, apiKey }: { url: string; apiKey: string },
  client: Client,
): Promise<() => Promise<void>> {
  const admin = new Oracle({ url, apiKey });
  const scope = ['READ:fs:files'];
  const person = await admin.principals.add({
    principal: 'user://example.com/bench',
    type: 'human',
    grants: scope,
  });
  const terms = { budget: { calls: 1_000_000 } };
  const agent = await new Oracle({ url, apiKey: person.api_key }).open({
    purpose: 'Read the files',
    scope,
    terms,
  });
  const monitor = new Monitor({ url, identity: await registerMonitor(admin, 'svc://example.com/bench') });
  const call = { tool: READ.name, scope: ['READ:fs:files/a.txt'], arguments: READ.arguments };
  return async () => void (await monitor.run(agent, call, () => read(client)));
}

async function read(client: Client): Promise<unknown> {
  const { content } = await client.callTool(READ);
  if (content[0]?.type !== 'text' || content[0].text !== CONTENT) throw new Error(JSON.stringify(content));
  return content;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Evidence leaves after the answer, and would otherwise slow the direct call that comes next. */
async function evidenceDelivered(): Promise<void> {
  const monitors = join(scratch, 'data', 'monitors');
  const [home = ''] = await readdir(monitors);
  while ((await readdir(join(monitors, home, 'evidence'))).length > 0) await sleep(1);
}

function summary(times: number[]): Record<string, number> {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number): number => Number(sorted[Math.floor(share * sorted.length)]?.toFixed(2));
  return { 'median ms': at(0.5), 'p95 ms': at(0.95), 'p99 ms': at(0.99) };
}

try {
  // As root, PostgreSQL runs as another user, who must pass through.
  await chmod(scratch, 0o711);
  await mkdir(files);
  await writeFile(join(files, 'a.txt'), CONTENT);
  const direct = await connected(
    new StdioClientTransport({ command: process.execPath, args: [STOCK, files] }),
  );
  const oracle = await started();
  const [gated, runInSdk] = [await monitored(oracle), await governed(oracle, direct)];
  const turns: Record<'direct' | 'sdk' | 'monitor', number>[] = [];
  for (let turn = 0; turn < WARM_UP + SAMPLES; turn++) {
    turns.push({
      direct: await timed(() => read(direct)),
      sdk: await timed(runInSdk),
      monitor: await timed(() => read(gated)),
    });
    await evidenceDelivered();
  }
  const kept = turns.slice(WARM_UP);
  console.log(
    `${SAMPLES} turns on Node ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}`,
  );
  console.table({
    direct: summary(kept.map((turn) => turn.direct)),
    'added by the monitor': summary(kept.map((turn) => turn.monitor - turn.direct)),
    'added by the SDK': summary(kept.map((turn) => turn.sdk - turn.direct)),
  });
} finally {
  await Promise.all(clients.map((client) => client.close()));
  for (const child of children) if (child.kill()) await once(child, 'exit');
  await rm(scratch, { recursive: true, force: true });
}

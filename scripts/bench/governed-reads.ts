// The two ways to govern a read of a file, each from the same build as its Oracle.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import type * as Sdk from '#sdk';
import { until } from './load.ts';
import { commandIn, type Oracle } from './oracle.ts';

const TOOL = 'read_text_file';
const CALLS = 1_000_000;

export interface Read {
  path: string;
  content: string;
}

export async function mcpClient(transport: Transport): Promise<Client> {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(transport);
  return client;
}

export async function read(client: Client, file: Read): Promise<unknown> {
  const { content } = await client.callTool({ name: TOOL, arguments: { path: file.path } });
  if (content[0]?.type !== 'text' || content[0].text !== file.content)
    throw new Error(JSON.stringify(content));
  return content;
}

/** Makes `effect` a call that is gated, and whose evidence is awaited. */
export async function governedBySdk(
  oracle: Oracle,
  { path }: Read,
  effect: () => Promise<unknown>,
): Promise<() => Promise<unknown>> {
  const sdk: typeof Sdk = await import(
    pathToFileURL(join(oracle.checkout, 'dist/libs/sdk/src/index.js')).href
  );
  const { url } = oracle.server.http;
  const scope = ['READ:fs:files'];
  const person = new sdk.Oracle({
    url,
    apiKey: (await oracle.register({ grants: scope })).credential,
    follow: false,
  });
  const agent = await person.open({ purpose: 'Read the files', scope, terms: { budget: { calls: CALLS } } });
  const admin = new sdk.Oracle({ url, apiKey: oracle.adminKey });
  const monitor = new sdk.Monitor({
    url,
    identity: await sdk.registerMonitor(admin, 'svc://example.com/bench'),
  });
  return () =>
    monitor.run(agent, { tool: TOOL, scope: ['READ:fs:files/a.txt'], arguments: { path } }, effect);
}

/** `trust-oracle mcp` in front of the file's folder, and a client of it. */
export class McpMonitor {
  private constructor(
    private readonly child: ChildProcess,
    private readonly client: Client,
    private readonly spool: string,
    private readonly file: Read,
  ) {}

  static async start(oracle: Oracle, parent: string, file: Read): Promise<McpMonitor> {
    const home = await mkdtemp(join(parent, 'monitor-'));
    const args = [
      'mcp',
      '--preset=filesystem',
      `--mount=files=${dirname(file.path)}`,
      `--calls=${CALLS}`,
      '--json',
    ];
    const env = {
      PATH: process.env.PATH,
      ORACLE_DATA_DIR: home,
      ORACLE_URL: oracle.server.http.url,
      ORACLE_API_KEY: oracle.adminKey,
    };
    const child = spawn(process.execPath, [commandIn(oracle.checkout), ...args], {
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    process.once('exit', () => child.kill());
    const { url, headers } = JSON.parse(await printedConfig(child)).mcpServers.filesystem;
    const client = await mcpClient(
      new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }),
    );
    const [name = ''] = await readdir(join(home, 'monitors'));
    return new McpMonitor(child, client, join(home, 'monitors', name, 'evidence'), file);
  }

  read(): Promise<unknown> {
    return read(this.client, this.file);
  }

  /** Evidence leaves after the answer, and would otherwise slow the call that comes next. */
  evidenceDelivered(): Promise<void> {
    return until(async () => (await readdir(this.spool)).length === 0, 1, 60_000);
  }

  async stop(): Promise<void> {
    await this.client.close();
    if (this.child.kill()) await once(this.child, 'exit');
  }
}

function printedConfig(child: ChildProcess): Promise<string> {
  return new Promise((resolve, reject) => {
    let printed = '';
    child.on('exit', () => reject(new Error('trust-oracle mcp stopped.')));
    child.stdout?.on('data', (chunk) => {
      if ((printed += chunk).endsWith('\n}\n')) resolve(printed);
    });
  });
}

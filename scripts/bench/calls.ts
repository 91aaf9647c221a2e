// Times one small read through the stock filesystem server: direct over stdio, inside the SDK's `Monitor.run`, and by
// way of `trust-oracle mcp`. They take turns, one call at a time.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Arena } from './arena.ts';
import { governedBySdk, McpMonitor, mcpClient, read, type Read } from './governed-reads.ts';
import { median, quantile, timed } from './load.ts';
import type { Oracle } from './oracle.ts';
import { figure, goal, table } from './report.ts';

const WARM_UP = 200;
const SAMPLES = 1000;
const STOCK = fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'));
const SDK = 'Added by the SDK';
const MONITOR = 'Added by the MCP monitor';

/** Each resolves with the milliseconds that one read took. */
type Timers = [name: string, time: () => Promise<number>][];

export async function calls(arena: Arena): Promise<void> {
  const file: Read = { path: join(arena.folder, 'files', 'a.txt'), content: 'x'.repeat(1024) };
  await mkdir(join(arena.folder, 'files'));
  await writeFile(file.path, file.content);
  const stock = {
    command: process.execPath,
    args: [STOCK, join(arena.folder, 'files')],
    stderr: 'ignore' as const,
  };
  const client = await mcpClient(new StdioClientTransport(stock));
  arena.keep({ server: { stop: () => client.close() } });
  const direct = (): Promise<unknown> => read(client, file);

  const timersOf = async (oracle: Oracle, prefix: string): Promise<Timers> => {
    const inSdk = await governedBySdk(oracle, file, direct);
    const { server: monitor } = arena.keep({ server: await McpMonitor.start(oracle, arena.folder, file) });
    return [
      [prefix + SDK, () => timed(inSdk)],
      [prefix + MONITOR, () => timed(() => monitor.read()).finally(() => monitor.evidenceDelivered())],
    ];
  };
  const earlier = await arena.earlier();
  const timers = [
    ...(await timersOf(await arena.oracle(), '')),
    ...(earlier ? await timersOf(earlier, 'Earlier: ') : []),
  ];
  const times = await inTurns(arena, () => timed(direct), timers);
  table(
    ['Call', 'Median, ms', 'p95, ms', 'p99, ms'],
    [...times].map(([name, ms]) => [name, ...[0.5, 0.95, 0.99].map((share) => figure(quantile(ms, share)))]),
  );
  for (const name of [SDK, MONITOR]) {
    const share = median(times.get(name) ?? []) / median(times.get(`Earlier: ${name}`) ?? []);
    goal(`${name}, against the earlier build`, share, { atMost: 0.5 });
  }
}

/** The direct read's times, and what each of the others took beyond it in the same turn. */
async function inTurns(
  { shrink }: Arena,
  direct: () => Promise<number>,
  timers: Timers,
): Promise<Map<string, number[]>> {
  const times = new Map(
    ['Direct', ...timers.map(([name]) => name)].map((name): [string, number[]] => [name, []]),
  );
  for (let turn = -WARM_UP / shrink; turn < SAMPLES / shrink; turn++) {
    const base = await direct();
    if (turn >= 0) times.get('Direct')?.push(base);
    // Each call leaves background work, which must not always fall on the same neighbour.
    for (const [name, time] of turn % 2 === 0 ? timers : timers.toReversed()) {
      const added = (await time()) - base;
      if (turn >= 0) times.get(name)?.push(added);
    }
  }
  return times;
}

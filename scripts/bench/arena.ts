import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPrivateCluster } from '#local-postgres';
import { hasOpenFga, OpenFga } from './openfga.ts';
import { Oracle } from './oracle.ts';
import type { Server } from './server.ts';
import { Vault, vaultVersion } from './vault.ts';

export interface Effort {
  rounds: number;
  seconds: number;
  /** Divides every size and the soak's length. */
  shrink: number;
}

type Stoppable = Pick<Server, 'stop'>;

/** What one benchmark runs on. All that it starts is stopped and removed afterwards. */
export interface Arena extends Effort {
  folder: string;
  oracle(settings?: NodeJS.ProcessEnv): Promise<Oracle>;
  /** The build that `--against` names. */
  earlier(settings?: NodeJS.ProcessEnv): Promise<Oracle | undefined>;
  vault(): Promise<Vault | undefined>;
  openFga(): Promise<OpenFga | undefined>;
  keep<Started extends { server: Stoppable }>(started: Started): Started;
}

export async function inArena(
  effort: Effort,
  against: string | undefined,
  benchmark: (arena: Arena) => Promise<void>,
): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'trust-oracle-bench-'));
  const cluster = await startPrivateCluster(folder);
  const servers: Stoppable[] = [];
  const keep: Arena['keep'] = (started) => {
    servers.push(started.server);
    return started;
  };
  try {
    await benchmark({
      ...effort,
      folder,
      keep,
      oracle: async (settings) => keep(await Oracle.create(folder, cluster.url, settings)),
      earlier: async (settings) =>
        against === undefined ? undefined : keep(await Oracle.create(folder, cluster.url, settings, against)),
      openFga: async () => (hasOpenFga() ? keep(await OpenFga.start(folder, cluster.url)) : undefined),
      vault: async () => (vaultVersion() ? keep(await Vault.start(folder)) : undefined),
    });
  } finally {
    // Last first, since a monitor needs its Oracle to the end.
    for (const server of servers.toReversed()) await server.stop();
    await cluster.stop();
    await rm(folder, { recursive: true, force: true });
  }
}

import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { DownloadProgress } from '#coherence';
import { ArchiveCommands } from './core/archive/commands.ts';
import { CascadeQueue } from './core/cascades/queue.ts';
import { Heartbeat } from './platform/database/heartbeat.ts';
import { hasPrivateCluster, runningClusterUrl, startPrivateCluster } from '#local-postgres';
import { openResources, type Resources } from './store/startup/resources.ts';
import { createServer } from './server.ts';
import { CoherenceModel } from './core/coherence/coherence-model.ts';
import { Log } from './platform/telemetry/log.ts';
import { claimAdminKey, ensureAdmin, replaceAdminKey } from './core/principals/built-in-admin.ts';
import { sealedSecretAt } from './core/recovery/existing-zone.ts';
import { acceptMove, settleRestore, type Restored } from './core/recovery/restore.ts';
import { RollbackWatch } from './core/rollback/watch.ts';
import type { Settings } from './platform/settings/settings.ts';
import { Witnesses } from './core/ledger/witnesses.ts';

/** A slower download goes on in the background, and intents are held until it is done. */
const MODEL_PATIENCE_MS = 30_000;

export interface RunningOracle {
  /** Where it listens. */
  url: string;
  publicUrl: string;
  zone: string;
  /** Where cascade jobs wait. */
  queue: string;
  /** Only at the start that made it. */
  newAdminKey: string | undefined;
  coherence: { evaluator: string | null; absence: string | undefined };
  /** Finishes the requests in flight, then stops everything that the start started. */
  stop(): Promise<void>;
}

export interface StartOptions {
  onModelProgress?: (progress: DownloadProgress) => void;
  /** Gives up waiting for the model. */
  signal?: AbortSignal;
}

/** Undoes the steps of a start in reverse, whether it finished or not. */
class Teardown {
  private readonly steps: (() => Promise<unknown>)[] = [];

  add(step: () => Promise<unknown>): void {
    this.steps.push(step);
  }

  async run(): Promise<void> {
    const step = this.steps.pop();
    if (step) await step().finally(() => this.run());
  }
}

export async function startOracle(settings: Settings, options: StartOptions = {}): Promise<RunningOracle> {
  const teardown = new Teardown();
  try {
    const resources = await open(settings, settings.env.DATABASE_URL, teardown);
    const { zone, log, metrics } = resources;
    if (settings.traceProtocol) {
      const { startTracing } = await import('./platform/telemetry/opentelemetry.ts');
      teardown.add(startTracing(settings.traceProtocol, log));
    }
    const model = new CoherenceModel(settings, log);
    teardown.add(() => model.close());
    metrics.gauge('oracle_coherence_model_loaded', 'Whether check 2 has a model.', () =>
      Number(!model.absence),
    );
    const loading = settings.servesApi ? model.load(options.onModelProgress) : undefined;

    const app = await createServer(resources, model);
    const heartbeat = app.get(Heartbeat);
    teardown.add(() => app.close().finally(() => heartbeat.stop()));
    await assertNotRestored(app);
    await Promise.race([
      loading,
      sleep(MODEL_PATIENCE_MS, undefined, { ref: false, signal: options.signal }),
    ]);
    const url = await listen(app, settings);
    zone.publicUrl = settings.env.ORACLE_PUBLIC_URL ?? url;
    log.info('Listening', { url, zone: zone.name, role: settings.env.ORACLE_ROLE });

    // Last, so that a start that fails does not use up the one showing.
    const showsKey = settings.servesApi && settings.env.ORACLE_ADMIN_KEY === undefined;
    return {
      url,
      publicUrl: zone.publicUrl,
      zone: zone.name,
      queue: app.get(CascadeQueue).name,
      newAdminKey: showsKey ? await claimAdminKey(resources) : undefined,
      coherence: { evaluator: model.name, absence: model.absence },
      stop: () => teardown.run(),
    };
  } catch (error) {
    await teardown.run();
    throw error;
  }
}

/** Works whether or not the service is running. */
export async function resetAdminKey(settings: Settings): Promise<string> {
  if (settings.env.ORACLE_ADMIN_KEY !== undefined) {
    throw new Error('The admin key is the setting ORACLE_ADMIN_KEY. Change that, and restart the service.');
  }
  return onExistingZone(settings, replaceAdminKey);
}

export function confirmRestored(settings: Settings): Promise<Restored> {
  return onExistingZone(settings, settleRestore);
}

export function confirmMoved(settings: Settings): Promise<void> {
  return onExistingZone(settings, acceptMove);
}

export function onArchive<Result>(
  settings: Settings,
  work: (commands: ArchiveCommands) => Promise<Result>,
): Promise<Result> {
  return onExistingZone(settings, (resources) => work(new ArchiveCommands(resources)));
}

async function onExistingZone<Result>(
  settings: Settings,
  work: (resources: Resources) => Promise<Result>,
): Promise<Result> {
  if (settings.env.DATABASE_URL === undefined && !hasPrivateCluster(settings.dataDir)) {
    throw new Error(
      `There is no Oracle in ${settings.dataDir}. Set ORACLE_DATA_DIR or DATABASE_URL as the service has it.`,
    );
  }
  const teardown = new Teardown();
  try {
    const url = settings.env.DATABASE_URL ?? (await runningClusterUrl(settings.dataDir));
    if (url !== undefined) await sealedSecretAt(url, settings);
    return await work(await open(settings, url, teardown));
  } finally {
    await teardown.run();
  }
}

async function open(
  settings: Settings,
  databaseUrl: string | undefined,
  teardown: Teardown,
): Promise<Resources> {
  const log = new Log(settings.env.ORACLE_LOG_LEVEL);
  if (databaseUrl === undefined) {
    const cluster = await startPrivateCluster(settings.dataDir, settings.env.ORACLE_POSTGRES, log);
    teardown.add(() => cluster.stop());
    databaseUrl = cluster.url;
  }
  const resources = await openResources(settings, log, databaseUrl);
  teardown.add(() => resources.database.close());
  await ensureAdmin(resources);
  return resources;
}

/** What the database says of itself, then what the witnesses say of it. */
async function assertNotRestored(app: NestFastifyApplication): Promise<void> {
  const watch = app.get(RollbackWatch);
  await watch.confirm();
  await app.get(Witnesses).consult();
  await watch.confirm();
}

async function listen(app: NestFastifyApplication, { env }: Settings): Promise<string> {
  await app.init();
  try {
    await app.listen(env.PORT, env.HOST);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const fix = code === 'EADDRINUSE' || code === 'EACCES' ? 'Set PORT to a free one' : 'Check HOST';
    throw new Error(`Cannot listen on HOST ${env.HOST}, PORT ${env.PORT} (${code ?? message}). ${fix}.`);
  }
  const { port } = app.getHttpServer().address() as AddressInfo;
  const host = ['0.0.0.0', '::'].includes(env.HOST) ? '127.0.0.1' : env.HOST;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import {
  findSealedSecret,
  readSecretRotation,
  saveRewrappedSecret,
} from '../../store/recovery/zone-secret.ts';
import { sealedSecretAt } from './existing-zone.ts';
import { KEYS_LOCK } from '../../store/sql/locks.ts';
import { runningClusterUrl, startPrivateCluster } from '#local-postgres';
import { openResources, type Resources } from '../../store/startup/resources.ts';
import { syncFolder } from '../../platform/objects/folder.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { MasterKey, type Settings } from '../../platform/settings/settings.ts';
import { SECRET_LABEL } from '../../store/zone/zone.ts';
import { masterKeyFile, masterKeySource, readKeyFile } from '../../platform/crypto/master-key.ts';
import { seal, unseal } from '../../platform/crypto/sealing.ts';
import { aftermathOf, finishSecretRotation, replaceSecret, type Aftermath } from './secret-rotation.ts';

/**
 * Wraps the zone's secret under a new master key, and says what is left to do. Running processes hold the
 * secret itself, so they go on. Running this again finishes a rotation that was cut short.
 */
export async function rotateMasterKey(settings: Settings, given: string | undefined): Promise<string> {
  const { todo } = await changeMasterKey(settings, given, async (url, next) => {
    if (await isWrappedBy(settings, url, next)) return;
    const current = await masterKeySource(settings).read(false);
    await withResources(settings, url, undefined, (resources) => rewrap(resources, current, next));
  });
  return todo;
}

/** Replaces the secret and the master key that wraps it. Running this again finishes what was cut short. */
export async function rotateZoneSecret(
  settings: Settings,
  given: string | undefined,
): Promise<Aftermath & { todo: string }> {
  const { todo, result } = await changeMasterKey(settings, given, async (url, next) => {
    const isWrapped = await isWrappedBy(settings, url, next);
    await withResources(settings, url, isWrapped ? next : undefined, async (resources) => {
      // `rotate-master` may have put the old secret under this very key.
      if (!isWrapped || (await readSecretRotation(resources.database.prisma)) === null)
        await replaceSecret(resources, next);
    });
    return withResources(settings, url, next, async (resources) => {
      if ((await readSecretRotation(resources.database.prisma)) === 'running')
        await finishSecretRotation(resources);
      return aftermathOf(resources);
    });
  });
  return { ...result, todo };
}

async function changeMasterKey<Result>(
  settings: Settings,
  given: string | undefined,
  change: (url: string, next: Buffer) => Promise<Result>,
): Promise<{ result: Result; todo: string }> {
  if (settings.env.ORACLE_MASTER_KEY) {
    const next = MasterKey.safeParse(given?.trim()).data;
    if (!next || next.equals(settings.env.ORACLE_MASTER_KEY)) {
      throw new Error('Set ORACLE_NEW_MASTER_KEY to a new key; make one with: openssl rand -base64 32');
    }
    return {
      result: await withDatabaseUrl(settings, (url) => change(url, next)),
      todo: 'Set ORACLE_MASTER_KEY to the new key wherever the service runs, before its next start.',
    };
  }
  const file = masterKeyFile(settings.dataDir);
  if (given)
    throw new Error(
      `The master key is in ${file}, and this makes its successor. Unset ORACLE_NEW_MASTER_KEY.`,
    );
  if (!existsSync(file)) throw new Error(`${file} is missing. Give this command the same settings as serve.`);
  // The new key is on disk before the database needs it, and the old one stays until it no longer does.
  const next = await readKeyFile(`${file}.new`, true);
  await syncFolder(settings.dataDir);
  const result = await withDatabaseUrl(settings, (url) => change(url, next));
  await rename(`${file}.new`, file);
  return { result, todo: `Back up ${file}: it holds the new key.` };
}

function rewrap({ store }: Resources, current: Buffer, next: Buffer): Promise<void> {
  return store.write({ locks: KEYS_LOCK, author: null }, async (tx) => {
    const sealed = await findSealedSecret(tx.sql);
    const secret = sealed && unseal(current, SECRET_LABEL, sealed);
    if (!secret) throw new Error('Another rotation of the master key came first.');
    saveRewrappedSecret(tx, seal(next, SECRET_LABEL, secret));
    tx.ledger.system('key.master_rotated', {});
  });
}

async function withResources<Result>(
  settings: Settings,
  url: string,
  masterKey: Buffer | undefined,
  work: (resources: Resources) => Promise<Result>,
): Promise<Result> {
  const source = masterKey && { name: 'The new master key', read: async () => masterKey };
  const resources = await openResources(settings, new Log(settings.env.ORACLE_LOG_LEVEL), url, source);
  return work(resources).finally(() => resources.database.close());
}

async function isWrappedBy(settings: Settings, url: string, key: Buffer): Promise<boolean> {
  return unseal(key, SECRET_LABEL, await sealedSecretAt(url, settings)) !== undefined;
}

async function withDatabaseUrl<Result>(
  { env, dataDir }: Settings,
  work: (url: string) => Promise<Result>,
): Promise<Result> {
  const url = env.DATABASE_URL ?? (await runningClusterUrl(dataDir));
  if (url) return work(url);
  const cluster = await startPrivateCluster(dataDir);
  return work(cluster.url).finally(() => cluster.stop());
}

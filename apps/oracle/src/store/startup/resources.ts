import { Database } from '../../platform/database/database.ts';
import { migrate } from '../schema/migrate.ts';
import { runUpgradeSteps } from '../upgrade/run-steps.ts';
import { Store } from '../commit/store.ts';
import { Keyring } from '../zone/keyring.ts';
import { masterKeySource } from '../../platform/crypto/master-key.ts';
import type { Vault } from '../../platform/crypto/vault.ts';
import type { Log } from '../../platform/telemetry/log.ts';
import { Metrics } from '../../platform/telemetry/metrics.ts';
import { MIGRATIONS_DIR } from '../../platform/settings/package.ts';
import type { Settings } from '../../platform/settings/settings.ts';
import { openZone, type Zone } from '../zone/zone.ts';

/** What is opened before the server starts, and by the commands that work on its database. */
export interface Resources {
  settings: Settings;
  log: Log;
  metrics: Metrics;
  database: Database;
  zone: Zone;
  vault: Vault;
  keyring: Keyring;
  store: Store;
}

/** Migrates, then opens the zone and its keys. Any number of processes may do this at once. */
export async function openResources(
  settings: Settings,
  log: Log,
  databaseUrl: string,
  masterKey = masterKeySource(settings),
): Promise<Resources> {
  const database = await Database.open(databaseUrl, settings);
  try {
    const migrations = await migrate(database.connector, MIGRATIONS_DIR);
    if (migrations.length > 0) log.info('Migrated the database', { migrations });
    await runUpgradeSteps(database.connector, log);
    const { zone, vault } = await openZone(database, masterKey, settings.env.ORACLE_ZONE);
    const keyring = await Keyring.load(database, vault, zone.name);
    const metrics = new Metrics();
    const store = new Store(database, keyring, log, metrics);
    return { settings, log, metrics, database, zone, vault, keyring, store };
  } catch (error) {
    await database.close();
    throw error;
  }
}

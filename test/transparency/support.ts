import { randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect } from '@jest/globals';
import { parseCheckpoint } from '#protocol/verify';
import { canonicalJson } from '#protocol/wire';
import { Connector } from '../../apps/oracle/src/platform/connection/connector.ts';
import { Database } from '../../apps/oracle/src/platform/database/database.ts';
import { Keyring } from '../../apps/oracle/src/store/zone/keyring.ts';
import { masterKeySource } from '../../apps/oracle/src/platform/crypto/master-key.ts';
import { Settings } from '../../apps/oracle/src/platform/settings/settings.ts';
import { openZone } from '../../apps/oracle/src/store/zone/zone.ts';
import { succeeding, type Client } from '../support/client.ts';
import { ADMIN_KEY, type Deployment } from '../support/deployment.ts';
import { addingTuples } from '../support/ledger.ts';
import { Cli } from '../support/processes.ts';
import { eventually } from '../support/waiting.ts';

const folder = mkdtempSync(join(tmpdir(), 'trust-oracle-audit-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

export function savedFile(content: string): string {
  const file = join(folder, randomUUID());
  writeFileSync(file, content);
  return file;
}

export async function pinKeys(client: Client): Promise<string> {
  return savedFile(JSON.stringify(await succeeding(client.get('/.well-known/jwks.json'))));
}

/** One auditor, with a state file of its own. */
export class Audit {
  readonly name = randomUUID();
  readonly stateFile = join(folder, this.name);

  constructor(readonly url: string) {}

  start(args: string[], env = {}): Cli {
    return new Cli(['audit', '--state', this.stateFile, ...args], {
      ORACLE_URL: this.url,
      ORACLE_API_KEY: ADMIN_KEY,
      ...env,
    });
  }

  async once(args: string[] = [], env = {}) {
    const cli = this.start(['--once', ...args], env);
    const code = await cli.exited;
    return { code, output: cli.stdout + cli.stderr };
  }

  copy(): Audit {
    const copy = new Audit(this.url);
    writeFileSync(copy.stateFile, this.state());
    return copy;
  }

  state(): string {
    return readFileSync(this.stateFile, 'utf8');
  }

  evidence() {
    return readdirSync(folder)
      .filter((file) => file.startsWith(`${this.name}.evidence`))
      .map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')));
  }
}

export const said = (code: number, text: string) => ({ code, output: expect.stringContaining(text) });

/** The ledger, once a checkpoint covers all of it. */
export function settled(admin: Client) {
  return eventually(async () => {
    const items = await admin.all('/v1/ledger');
    const note: string = await succeeding(admin.get('/v1/ledger/checkpoint'));
    const head = parseCheckpoint(note)!;
    expect(head.size).toBe(items.length);
    return { items, note, head };
  });
}

/** Statements that leave the tree as it was at a size. */
export const cutTreeAt = (size: number) => `
  delete from merkle_tiles where index * 16 >= ${size}::bigint >> level;
  update merkle_tiles set hashes = substring(hashes for ((${size}::bigint >> level) - index * 16)::int * 32);`;

/** What an operator can do with the master key. */
export async function privateKeys(oracle: Deployment): Promise<Keyring> {
  const database = new Database(await Connector.open(oracle.databaseUrl), 2);
  try {
    const { zone, vault } = await openZone(database, masterKeySource(new Settings(oracle.env)), undefined);
    return await Keyring.load(database, vault, zone.name);
  } finally {
    await database.close();
  }
}

export async function appendTuple(
  oracle: Deployment,
  tuple: { id: string; tuple_type: string },
): Promise<void> {
  await oracle.sql(
    addingTuples({ id: `'${tuple.id}'`, type: `'${tuple.tuple_type}'` }, canonicalJson(tuple)),
  );
}

import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Cascade, IssuedProof, PrincipalWithKey, SpawnedAgent } from '#protocol/wire';
import { newDatabase } from './database.ts';
import type { Call } from './http.ts';
import { freePort, Server, type Command } from './server.ts';

const THIS_CHECKOUT = fileURLToPath(new URL('../../..', import.meta.url));

export const PURPOSE = 'Generate Q4 revenue summary for leadership meeting';
export const SCOPE = ['READ:crm:revenue'];

export interface Holder {
  id: string;
  credential: string;
}

type Environment = NodeJS.ProcessEnv &
  Record<'DATABASE_URL' | 'ORACLE_DATA_DIR' | 'ORACLE_ADMIN_KEY', string>;

export function commandIn(checkout: string): string {
  return join(checkout, 'dist/apps/cli/src/main.js');
}

/** The built command on a database of its own, with its default settings: fsync, the ledger and the log are on. */
export class Oracle {
  private constructor(
    readonly server: Server,
    private readonly env: Environment,
    readonly checkout: string,
  ) {}

  static async create(
    folder: string,
    clusterUrl: string,
    settings: NodeJS.ProcessEnv = {},
    checkout = THIS_CHECKOUT,
  ): Promise<Oracle> {
    const oracle = await Oracle.start(checkout, {
      PATH: process.env.PATH,
      DATABASE_URL: await newDatabase(clusterUrl),
      ORACLE_DATA_DIR: folder,
      ORACLE_ADMIN_KEY: randomBytes(32).toString('hex'),
      ORACLE_MASTER_KEY: randomBytes(32).toString('base64'),
      ORACLE_MODEL: 'off',
      ...settings,
    });
    await oracle.asAdmin({ method: 'PATCH', path: '/v1/policy', body: { rate_limit_per_second: 0 } });
    return oracle;
  }

  private static async start(checkout: string, env: Environment): Promise<Oracle> {
    const port = await freePort();
    const command: Command = [process.execPath, ...process.execArgv, commandIn(checkout), 'serve'];
    const logFile = join(env.ORACLE_DATA_DIR, `oracle-${port}.log`);
    return new Oracle(
      await Server.start(port, command, { ...env, PORT: String(port) }, logFile),
      env,
      checkout,
    );
  }

  get databaseUrl(): string {
    return this.env.DATABASE_URL;
  }

  get adminKey(): string {
    return this.env.ORACLE_ADMIN_KEY;
  }

  /** Another process on the same database. */
  beside(settings: NodeJS.ProcessEnv): Promise<Oracle> {
    return Oracle.start(this.checkout, { ...this.env, ...settings });
  }

  asAdmin<Answer>(call: Call): Promise<Answer> {
    return this.server.http.json({ ...call, secret: this.adminKey });
  }

  as<Answer>({ credential }: Holder, path: string, body?: object): Promise<Answer> {
    return this.server.http.json({ path, secret: credential, body });
  }

  async register(request: object = {}): Promise<PrincipalWithKey & Holder> {
    const body = {
      principal: `user://example.com/${randomUUID()}`,
      type: 'human',
      grants: SCOPE,
      ...request,
    };
    const principal = await this.asAdmin<PrincipalWithKey>({ path: '/v1/principals', body });
    return { ...principal, credential: principal.api_key };
  }

  async open(request: object = {}): Promise<SpawnedAgent> {
    return this.as(await this.register(), '/v1/chains', { purpose: PURPOSE, scope: SCOPE, ...request });
  }

  /** It declares too, unless told not to. */
  spawn(parent: Holder, request: object = {}): Promise<SpawnedAgent> {
    return this.as(parent, '/v1/agents', { scope: SCOPE, declare: true, ...request });
  }

  async allows(agent: Holder): Promise<boolean> {
    return (await this.as<{ allowed: boolean }>(agent, '/v1/check', { scope: SCOPE })).allowed;
  }

  async proof(agent: Holder, audience: string): Promise<string> {
    return (await this.as<IssuedProof>(agent, '/v1/proofs', { audience })).proof;
  }

  gate(monitor: Holder, proof: string): Promise<{ id: string }> {
    const call = { tool: 'crm.query', scope: SCOPE, arguments: { region: 'emea' }, cost: { usd_cents: 1 } };
    return this.as(monitor, '/v1/gate', { proof, ...call });
  }

  revoke({ id }: Holder): Promise<Cascade> {
    return this.asAdmin({
      path: `/v1/agents/${id}/revoke`,
      body: { reason: 'A benchmark.', grace_seconds: 0 },
    });
  }

  /** Resolves once every tuple written so far is in the ledger. */
  async settled(): Promise<void> {
    await this.asAdmin({ path: '/v1/ledger?limit=1' });
  }
}

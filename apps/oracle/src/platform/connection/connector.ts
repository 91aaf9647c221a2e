import { createHash, randomBytes } from 'node:crypto';
import { Socket } from 'node:net';
import pg from 'pg';
import type postgres from 'postgres';
import { PgClient, PrismaPool } from './pg-driver.ts';
import { POOLED_IDLE_SECONDS, postgresPool } from './postgres-driver.ts';
import { OpenTransaction } from './open-transaction.ts';
import { asOptions, asStatement, SERVING, WAIT_SECONDS } from './session.ts';
import { survey, type Survey } from './survey.ts';
import { readTarget, type ServerSettings, type Target } from './target.ts';

export { WAIT_SECONDS };

const MAX_NAME_LENGTH = 63;

/** Makes the connections of both drivers, so that all reach the same server with the same settings. */
export class Connector {
  /** What PostgreSQL shows as the application of this process's sessions. */
  readonly name: string;
  /** Tells this zone from others in the same database. Empty in the schema `public`. */
  readonly schemaTag: string;
  /** How the names of all this zone's processes start. */
  readonly namePrefix: string;
  private readonly pgSockets = new Set<Socket>();
  private isSurveying = false;

  private constructor(
    private readonly target: Target,
    private found: Survey,
  ) {
    const { schema } = found;
    this.schemaTag =
      schema === 'public' ? '' : `_${createHash('sha256').update(schema).digest('hex').slice(0, 8)}`;
    this.namePrefix = `trust-oracle${this.schemaTag} `;
    const name = `${this.namePrefix}${randomBytes(6).toString('hex')} ${target.applicationName ?? ''}`;
    this.name = name
      .replace(/[^ -~]/g, '?')
      .slice(0, MAX_NAME_LENGTH)
      .trim();
  }

  /** Reads the URL and tries it. Fails with the reason if the service could not work there. */
  static async open(url: string, env: NodeJS.ProcessEnv = {}): Promise<Connector> {
    const target = readTarget(url, env);
    return new Connector(target, await survey(target));
  }

  get schema(): string {
    return this.found.schema;
  }

  get isPooled(): boolean {
    return this.found.isPooled;
  }

  get isDurable(): boolean {
    return this.found.isDurable;
  }

  /** Opens a transaction with our settings on a `pg` connection, whatever its session has. */
  get opening(): string {
    return opening(this.found.settings);
  }

  /** A pool opens a connection only when it needs one. */
  postgresPool(max: number, settings: ServerSettings = {}): postgres.Sql {
    return postgresPool(this.target, this.found, { name: this.name, max, settings });
  }

  /** On one of the pools above. The caller must commit it or roll it back. `settings` hold until then. */
  async begin(pool: postgres.Sql, settings: ServerSettings): Promise<OpenTransaction> {
    const all = this.isPooled ? { ...this.found.settings, ...SERVING, ...settings } : settings;
    return new OpenTransaction(await pool.reserve(), opening(all));
  }

  /** For Prisma. */
  pgPool(max: number): pg.Pool {
    return new PrismaPool(this.pgPoolConfig(max, {}), this.isPooled ? this.opening : undefined);
  }

  /** For a library with tables of its own, which needs sessions that last. */
  sessionPool(max: number, schema: string): pg.Pool {
    const pool = new pg.Pool(this.pgPoolConfig(max, { search_path: pg.escapeIdentifier(schema) }));
    return pool.on('error', () => undefined);
  }

  /** Not yet connected. */
  pgClient(settings: ServerSettings = {}): pg.Client {
    return new PgClient(this.target, this.found.route, this.pgConfig(settings));
  }

  /** After an outage another of the URL's hosts may be the primary. Pools that are made later go there. */
  reset(): void {
    this.dropPgSockets();
    if (this.isSurveying || this.target.routes.length === 1) return;
    this.isSurveying = true;
    // A server that has shown that it has TLS is not given up for one that claims to have none.
    const routes = this.target.routes.filter(({ tls }) => tls || !this.found.route.tls);
    void survey({ ...this.target, routes, schema: this.schema })
      .then(({ route }) => (this.found = { ...this.found, route }))
      .catch(() => undefined)
      .finally(() => (this.isSurveying = false));
  }

  /** The libraries keep their pools, so their connections are ended by their sockets. */
  dropPgSockets(): void {
    for (const socket of this.pgSockets) socket.destroy();
  }

  private pgPoolConfig(max: number, settings: ServerSettings): pg.PoolConfig {
    const connect = (): pg.Client => this.pgClient(settings);
    return {
      max,
      connectionTimeoutMillis: WAIT_SECONDS * 1000,
      ...(this.isPooled && { idleTimeoutMillis: POOLED_IDLE_SECONDS * 1000 }),
      // The pool calls this with `new`.
      Client: function () {
        return connect();
      } as unknown as pg.PoolConfig['Client'],
    };
  }

  private pgConfig(settings: ServerSettings): pg.ClientConfig {
    const session = this.isPooled ? '' : asOptions({ ...this.found.settings, ...settings });
    return {
      application_name: this.name,
      options: `${this.target.proxyOptions} ${session}`.trim(),
      connectionTimeoutMillis: this.target.connectSeconds * 1000,
      stream: () => {
        const socket = new Socket();
        this.pgSockets.add(socket);
        return socket.once('close', () => this.pgSockets.delete(socket));
      },
    };
  }
}

function opening(settings: ServerSettings): string {
  return `begin isolation level read committed; ${asStatement(settings)}`;
}

import { PrismaPg } from '@prisma/adapter-pg';
import type postgres from 'postgres';
import { PrismaClient } from '../../generated/prisma/client.ts';
import type { Settings } from '../settings/settings.ts';
import { sessionsGranted } from '../connection/pooler.ts';
import { PLANNED_ONCE } from '../connection/session.ts';
import type { ServerSettings } from '../connection/target.ts';
import { Connector, WAIT_SECONDS } from '../connection/connector.ts';

/** A pool or a transaction. */
export type Sql = postgres.ISql;

type PoolName = 'reader' | 'lookup' | 'writer' | 'reserve' | 'waiter' | 'outbox' | 'probe';
type Pools = Record<PoolName, postgres.Sql>;

const PRISMA_CONNECTIONS = 3;
const READINESS_CONNECTIONS = 1;

/**
 * Prisma serves ordinary reads. `postgres` serves the hot reads and every write, from separate pools so
 * that writers waiting on a lock never hold up a check. No transaction spans the two drivers.
 */
export class Database {
  readonly prisma: PrismaClient;
  private pools: Pools;

  constructor(
    readonly connector: Connector,
    readonly writers: number,
  ) {
    this.pools = this.newPools();
    // Prisma puts the name in quotes, and does not double those inside it.
    const options = { schema: connector.schema.replaceAll('"', '""'), disposeExternalPool: true };
    this.prisma = new PrismaClient({ adapter: new PrismaPg(connector.pgPool(PRISMA_CONNECTIONS), options) });
  }

  /** The PG variables of the environment are meant for the server in DATABASE_URL, not for a private one. */
  static async open(url: string, { env }: Settings): Promise<Database> {
    const connector = await Connector.open(url, env.DATABASE_URL === undefined ? {} : process.env);
    let writers = env.DATABASE_POOL_SIZE;
    if (connector.isPooled) {
      const granted = await sessionsGranted(() => connector.pgClient(), connectionsFor(writers));
      while (writers > 1 && connectionsFor(writers) > granted) writers--;
    }
    return new Database(connector, writers);
  }

  get sql(): postgres.Sql {
    return this.pools.reader;
  }

  /** For the reads by key that every request makes. They are planned once, and never queue behind a list. */
  get lookup(): postgres.Sql {
    // Behind a pooler no plan is kept, and sessions may be scarce.
    return this.connector.isPooled ? this.sql : this.pools.lookup;
  }

  get writer(): postgres.Sql {
    return this.pools.writer;
  }

  /** For what takes authority away. It never joins the queue of other writes. */
  get urgentWriter(): postgres.Sql {
    const { leased, waiting } = this.writer.stats;
    return waiting === 0 && leased < this.writers ? this.writer : this.pools.reserve;
  }

  /** For writes that wait on another process's lock, so that they hold no connection that others need. */
  get waiter(): postgres.Sql {
    return this.pools.waiter;
  }

  /** For webhook deliveries, so that a backlog of them takes no connection from a check or a cascade. */
  get outbox(): postgres.Sql {
    return this.pools.outbox;
  }

  /** For the heartbeat and the rollback watch alone, so that a slow answer here means a slow database, not a queue. */
  get probe(): postgres.Sql {
    return this.pools.probe;
  }

  /** Fails every statement that is under way or waiting. A COMMIT among them may or may not take effect. */
  reconnect(): void {
    const abandoned = Object.values(this.pools);
    this.pools = this.newPools();
    for (const pool of abandoned) void pool.end({ timeout: 0 });
    this.connector.reset();
  }

  async close(): Promise<void> {
    const ended = Object.values(this.pools).map((pool) => pool.end({ timeout: WAIT_SECONDS }));
    setTimeout(() => this.connector.dropPgSockets(), WAIT_SECONDS * 1000).unref();
    await Promise.all([...ended, this.prisma.$disconnect()]);
  }

  /** A pool opens a connection only when it needs one. */
  private newPools(): Pools {
    const sizes = poolSizes(this.writers);
    const pool = (name: PoolName, settings?: ServerSettings): postgres.Sql =>
      this.connector.postgresPool(sizes[name], settings);
    return {
      reader: pool('reader'),
      lookup: pool('lookup', PLANNED_ONCE),
      writer: pool('writer'),
      reserve: pool('reserve'),
      waiter: pool('waiter'),
      outbox: pool('outbox'),
      probe: pool('probe', PLANNED_ONCE),
    };
  }
}

function poolSizes(writers: number): Record<PoolName, number> {
  return {
    reader: Math.ceil(writers / 2),
    lookup: 2,
    writer: writers,
    reserve: 2,
    waiter: 2,
    outbox: 2,
    probe: 1,
  };
}

/** Behind a pooler. */
function connectionsFor(writers: number): number {
  const { lookup: _unused, ...sizes } = poolSizes(writers);
  const others = PRISMA_CONNECTIONS + READINESS_CONNECTIONS;
  return Object.values(sizes).reduce((sum, size) => sum + size, others);
}

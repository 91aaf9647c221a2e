import postgres from 'postgres';
import { asOptions, asStatement, SERVING, WAIT_SECONDS } from './session.ts';
import type { Survey } from './survey.ts';
import { socketIn, type ServerSettings, type Target } from './target.ts';
import { readTime, TIMESTAMPTZ_OID } from './times.ts';

const BIGINT_OID = 20;
/** In session mode, an idle connection keeps one of the pooler's few sessions from others. */
export const POOLED_IDLE_SECONDS = 1;

type Work = (sql: postgres.TransactionSql) => unknown;
type Begin = (mode: string, work: Work) => Promise<unknown>;

export interface PoolPlan {
  name: string;
  max: number;
  settings: ServerSettings;
}

export function postgresPool(target: Target, survey: Survey, plan: PoolPlan): postgres.Sql {
  const settings = { ...survey.settings, ...SERVING, ...plan.settings };
  const pool = barePool(target, survey, plan, settings);
  if (!survey.isPooled) return pool;
  const begin = beginWith(settings, pool.begin.bind(pool) as Begin);
  pool.begin = ((...args: [Work] | [string, Work]) =>
    args.length === 1 ? begin('', args[0]) : begin(...args)) as postgres.Sql['begin'];
  return withSettingsForEachStatement(pool, settings);
}

function barePool(target: Target, survey: Survey, plan: PoolPlan, settings: ServerSettings): postgres.Sql {
  const { route, isPooled } = survey;
  const options = isPooled ? target.proxyOptions : `${target.proxyOptions} ${asOptions(settings)}`.trim();
  return postgres({
    host: [route.host] as never,
    port: route.port,
    path: route.host.startsWith('/') ? socketIn(route.host, route.port) : undefined,
    user: target.user,
    database: target.database,
    password: route.password,
    ssl: route.tls,
    sslnegotiation: route.tls && target.sslNegotiation === 'direct' ? 'direct' : null,
    channel_binding: target.channelBinding,
    require_auth: target.authMethods.filter((method) => method !== 'oauth').join(),
    // A standby may not have heard of a revocation yet.
    target_session_attrs: 'primary',
    max: plan.max,
    connect_timeout: WAIT_SECONDS,
    queue_timeout: WAIT_SECONDS,
    // The default grows to 20 s, and would keep refusing long after the database is back.
    backoff: () => 0.25,
    // A pooler takes the session back at the first answer, though more statements may be on their way.
    ...(isPooled && { prepare: false, max_pipeline: 1, idle_timeout: POOLED_IDLE_SECONDS }),
    onnotice: () => undefined,
    transform: { column: { from: postgres.toCamel } },
    types: {
      bigint: { to: BIGINT_OID, from: [BIGINT_OID], serialize: String, parse: Number },
      time: { to: TIMESTAMPTZ_OID, from: [TIMESTAMPTZ_OID], parse: readTime } as postgres.PostgresType<Date>,
    },
    connection: { application_name: plan.name, ...(options && { options }) },
  }) as postgres.Sql;
}

function beginWith(settings: ServerSettings, begin: Begin): Begin {
  const statement = asStatement(settings);
  return (mode, work) =>
    begin(mode.includes('isolation') ? mode : `isolation level read committed ${mode}`, (sql) => {
      // If this fails, so does the transaction.
      sql.unsafe(statement).catch(() => undefined);
      return work(sql);
    });
}

/** What the driver calls on a query to send it, and to fail it. */
interface Sendable extends postgres.PendingQuery<postgres.Row[]> {
  executed: boolean;
  handle(): void;
  reject(error: unknown): void;
}

/** A statement outside `begin` goes in one batch with the settings. A batch is one transaction. */
function withSettingsForEachStatement(pool: postgres.Sql, settings: ServerSettings): postgres.Sql {
  const preamble = [`set transaction_isolation = 'read committed'`, asStatement(settings)];
  const batched = (made: unknown): unknown => {
    // The same call also makes identifiers and lists of values.
    if (!(made instanceof Promise)) return made;
    const query = made as unknown as Sendable;
    query.handle = () => {
      if (query.executed) return;
      const parts = [...preamble.map((statement) => pool.unsafe(statement)), query];
      pool.batch(parts).catch((error: unknown) => query.reject(error));
    };
    return query;
  };
  const unsafe = (...args: Parameters<postgres.Sql['unsafe']>): unknown => batched(pool.unsafe(...args));
  return new Proxy(pool, {
    apply: (sql, self, args) => batched(Reflect.apply(sql, self, args)),
    get: (sql, name) => (name === 'unsafe' ? unsafe : Reflect.get(sql, name)),
  });
}

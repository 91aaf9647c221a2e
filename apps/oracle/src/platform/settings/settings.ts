import { resolve } from 'node:path';
import { z } from 'zod';
import { isPostgresUrl } from '../connection/url.ts';
import { defaultDataDir } from '#local-postgres';
import { traceProtocolOf, type TraceProtocol } from './trace-settings.ts';
import { WitnessList } from './witness-list.ts';
import { ArchiveLocation } from './archive-location.ts';
import { NetworkList } from './address-guard.ts';

function urlWith(protocol: RegExp, example: string): z.ZodType<string> {
  // The value is never echoed: it may hold a password.
  return z.string().refine((value) => URL.canParse(value) && protocol.test(new URL(value).protocol), {
    error: `must be a URL like ${example}`,
    abort: true,
  });
}

function wholeNumber(min: number, max: number): z.ZodType<number> {
  return z
    .string()
    .refine((value) => /^\d+$/.test(value) && Number(value) >= min && Number(value) <= max, {
      error: `must be a whole number from ${min} to ${max}`,
    })
    .transform(Number);
}

function oneOf<const Values extends readonly [string, ...string[]]>(
  values: Values,
): z.ZodType<Values[number]> {
  return z.enum(values, `must be one of ${values.join(', ')}`);
}

export const MasterKey = z
  .string()
  .regex(/^[\w+/-]{43}=?$/, 'must be 32 bytes in base64; make one with: openssl rand -base64 32')
  .transform((value) => Buffer.from(value, 'base64'));

const Environment = z
  .object({
    HOST: z.string().default('127.0.0.1'),
    PORT: wholeNumber(0, 65_535).default(8080),
    DATABASE_URL: z
      .string()
      .refine(isPostgresUrl, {
        error: 'must be a URL like postgresql://user:password@host:5432/database',
        abort: true,
      })
      .optional(),
    DATABASE_POOL_SIZE: wholeNumber(1, 200).default(10),
    DATABASE_FAILOVER: oneOf(['confirm', 'trust']).default('confirm'),
    REDIS_URL: urlWith(/^rediss?:$/, 'redis://host:6379').optional(),
    ORACLE_DATA_DIR: z.string().optional(),
    ORACLE_POSTGRES: oneOf(['auto', 'bundled']).default('auto'),
    ORACLE_ZONE: z
      .string()
      .regex(/^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/, 'must be a host name in small letters, like example.com')
      .optional(),
    ORACLE_PUBLIC_URL: urlWith(/^https?:$/, 'https://oracle.example.com')
      .transform((value) => new URL(value))
      .refine((url) => url.href === url.origin + url.pathname, 'must have no user, query or fragment')
      .transform((url) => url.href.replace(/\/+$/, ''))
      .optional(),
    ORACLE_ADMIN_KEY: z
      .string()
      .regex(/^[!-~]{32,}$/, 'must be 32 or more ASCII characters, with no space; try: openssl rand -hex 32')
      .optional(),
    ORACLE_MASTER_KEY: MasterKey.optional(),
    ORACLE_WITNESSES: WitnessList.default([]),
    ORACLE_ARCHIVE_URL: ArchiveLocation.optional(),
    ORACLE_ARCHIVE_AFTER_DAYS: z
      .string()
      .regex(/^(\d{1,5}|never)$/, 'must be a whole number of days, or never')
      .transform((days) => (days === 'never' ? days : Number(days)))
      .default(30),
    // Other programs read these too, so they are checked only when a bucket is used.
    AWS_REGION: z.string().optional(),
    AWS_DEFAULT_REGION: z.string().optional(),
    AWS_ENDPOINT_URL: z.string().optional(),
    AWS_ENDPOINT_URL_S3: z.string().optional(),
    ORACLE_WEBHOOK_ALLOWED_NETWORKS: NetworkList.optional(),
    ORACLE_WEBHOOK_TIMEOUT_SECONDS: wholeNumber(1, 60).default(15),
    ORACLE_WEBHOOK_RETRY_SECONDS: z
      .string()
      .regex(/^[1-9]\d{0,5}( *, *[1-9]\d{0,5}){0,18}$/, 'must be 1 to 19 delays in seconds, like 5,60,3600')
      .transform((list) => list.split(',').map(Number))
      .prefault('5,60,300,1800,7200,18000,36000,50400,72000,86400'),
    ORACLE_ROLE: oneOf(['all', 'api', 'worker']).default('all'),
    ORACLE_MAX_IN_FLIGHT: wholeNumber(1, 1_000_000).default(1000),
    ORACLE_MODEL: z.string().optional(),
    ORACLE_JUDGE_URL: urlWith(/^https?:$/, 'https://llm.example.com/v1')
      .refine((url) => !new URL(url).username, 'must have no user or password; use ORACLE_JUDGE_KEY')
      .optional(),
    ORACLE_JUDGE_MODEL: z.string().max(200).optional(),
    ORACLE_JUDGE_KEY: z
      .string()
      .regex(/^[!-~]+$/, 'must be ASCII with no space')
      .optional(),
    ORACLE_JUDGE_TIMEOUT_MS: wholeNumber(1, 60_000).default(10_000),
    ORACLE_LOG_LEVEL: oneOf(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
  })
  .refine((env) => env.ORACLE_JUDGE_URL === undefined || env.ORACLE_JUDGE_MODEL !== undefined, {
    path: ['ORACLE_JUDGE_MODEL'],
    error: 'is required with ORACLE_JUDGE_URL; name the model to ask',
  })
  .refine((env) => env.DATABASE_URL === undefined || env.ORACLE_MASTER_KEY !== undefined, {
    path: ['ORACLE_MASTER_KEY'],
    error: 'is required with DATABASE_URL; make one with: openssl rand -base64 32',
  });

type Environment = z.infer<typeof Environment>;

export class Settings {
  readonly env: Environment;
  readonly dataDir: string;
  /** Undefined while tracing is off. */
  readonly traceProtocol: TraceProtocol | undefined;

  /** Throws an error that names each bad setting. An empty value counts as unset. */
  constructor(variables: NodeJS.ProcessEnv) {
    const given = Object.entries(variables).map(([name, value]) => [name, value?.trim() || undefined]);
    const parsed = Environment.safeParse(Object.fromEntries(given));
    if (!parsed.success) {
      throw new Error(parsed.error.issues.map(({ path, message }) => `${path.join()} ${message}`).join('\n'));
    }
    this.env = parsed.data;
    this.traceProtocol = traceProtocolOf(Object.fromEntries(given));
    this.dataDir = resolve(this.env.ORACLE_DATA_DIR ?? defaultDataDir());
  }

  get servesApi(): boolean {
    return this.env.ORACLE_ROLE !== 'worker';
  }
}

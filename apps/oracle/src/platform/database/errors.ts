import postgres from 'postgres';

interface DriverError {
  code?: unknown;
  /** Where Prisma keeps the SQLSTATE. */
  meta?: { driverAdapterError?: { cause?: { originalCode?: string } } };
}

export const LOCK_NOT_AVAILABLE = '55P03';
const UNIQUE_VIOLATION = '23505';
const SERIALIZATION_FAILURE = '40001';

// Prefixes of codes. First PostgreSQL's: a lost connection, a rollback, no resources, a shutdown, a lock timeout,
// read-only and idle too long. Then those of sockets, of the two drivers and of Prisma.
const TRANSIENT =
  /^(08|40|53|57|55P03|25006|25P03|ECONN|EPIPE|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|CONNECT|QUEUE_TIMEOUT|P10|P2024|P2037)/;

export function isUniqueViolation(error: unknown): boolean {
  return codeOf(error) === UNIQUE_VIOLATION;
}

/** A conditional write found that another writer came first. */
export function isLostRace(error: unknown): boolean {
  return codeOf(error) === SERIALIZATION_FAILURE;
}

export function isLockTimeout(error: unknown): boolean {
  return codeOf(error) === LOCK_NOT_AVAILABLE;
}

export function isFromDatabase(error: unknown): boolean {
  return error instanceof postgres.PostgresError;
}

/** Whether the same request may well succeed a moment later. */
export function isTransient(error: unknown): boolean {
  return TRANSIENT.test(codeOf(error));
}

function codeOf(error: unknown): string {
  const { code, meta } = (error ?? {}) as DriverError;
  return String(meta?.driverAdapterError?.cause?.originalCode ?? code);
}

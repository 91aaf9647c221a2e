import type { Store } from '../commit/store.ts';
import { takeLocks, tryLocks, type Locks } from '../sql/locks.ts';

/** Whoever writes an object holds it. No request takes it. */
const ARCHIVE_LOCK: Locks = [{ name: 'archive', exclusive: true }];

/**
 * Runs the work beside a transaction that only holds the lock, on a connection that no request needs. Unless it
 * `waits`, it returns undefined at once if another process has the lock.
 */
export function underArchiveLock<Result>(
  store: Store,
  { waits }: { waits: boolean },
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  return store.writeUnsigned({ pool: 'outbox', locks: [] }, async (sql) => {
    // The store may take longer than a transaction of a request is allowed to.
    await sql`select set_config('idle_in_transaction_session_timeout', '5min', true), set_config('lock_timeout', '5min', true)`;
    if (waits) await takeLocks(sql, ARCHIVE_LOCK);
    else if ((await tryLocks(sql, ARCHIVE_LOCK)).size > 0) return undefined;
    return work();
  });
}

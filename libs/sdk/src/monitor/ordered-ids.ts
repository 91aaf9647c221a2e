import { randomUUID } from 'node:crypto';

/** A UUID of version 7. Ids that start with the time take less room in the Oracle's indexes than random ones. */
export function orderedId(): string {
  const time = Date.now().toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

import { randomBytes } from 'node:crypto';

/** Witnesses and auditors know a log by this name, so two databases of one zone must not share it. */
export function newOrigin(zone: string): string {
  return `${zone}/ledger/${randomBytes(8).toString('hex')}`;
}

/** The random part of an origin. */
export function logIdOf(origin: string): string {
  return origin.slice(origin.lastIndexOf('/') + 1);
}

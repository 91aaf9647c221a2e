import { useSyncExternalStore } from 'react';
import { Store } from './store.ts';

/** A `Date` header has whole seconds, and takes a while to come. */
const NOISE_MS = 3000;

let skew = 0;
const now = new Store(Date.now());
setInterval(() => now.set(Date.now() + skew), 1000);

/** Deadlines are the Oracle's, so a countdown must not trust this machine's clock. */
export function setClockBy({ headers }: Response): void {
  const difference = Date.parse(headers.get('date') ?? '') - Date.now();
  skew = Math.abs(difference) > NOISE_MS ? difference : 0;
}

export function useNow(): number {
  return now.use();
}

/** In UTC, like 2026-03-19. Unlike `useNow`, it draws its component again only at midnight. */
export function useToday(): string {
  return useSyncExternalStore(now.subscribe, () => new Date(now.get()).toISOString().slice(0, 10));
}

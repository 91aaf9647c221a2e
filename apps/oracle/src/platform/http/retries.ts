import { digestOf } from '#protocol/wire';
import { conflict } from './problem.ts';

/** Stored beside an object whose id the caller chose, to tell a retry from a clash. */
export function requestHashOf(caller: { kind: string; id: string }, request: { id?: string }): string | null {
  return request.id === undefined ? null : digestOf([caller.kind, caller.id, request]);
}

/** The request that a dry run stands for, so that both count as the same one. */
export function inEarnest<Request extends { dry_run?: boolean }>(request: Request): Omit<Request, 'dry_run'> {
  const { dry_run, ...order } = request;
  return dry_run ? order : request;
}

export function assertSameRequest(stored: string | null, requestHash: string | null): void {
  if (stored === null || stored !== requestHash) {
    throw conflict('id_in_use', 'That id was used for a different request. Choose a new UUID.');
  }
}

import { api, byId, read } from '../api/client.ts';
import type { Cascade, Severity } from '../api/types.ts';

export const ORDERS = {
  narrow: {
    verb: 'Narrow',
    doing: 'Narrowing',
    effect:
      'It keeps only the scope below, for good. Descendants whose intent no longer fits stop, and may declare again.',
  },
  revoke: {
    verb: 'Revoke',
    doing: 'Revoking',
    effect:
      'It is suspended, and nothing below it may act from that moment. It can be reinstated, but the agents below it cannot be brought back.',
  },
  seal: {
    verb: 'Seal',
    doing: 'Sealing',
    effect: 'It ends for good, with all below it and no grace. Their records then need the forensics role.',
  },
  lockdown: {
    verb: 'Lock down',
    doing: 'Locking down',
    effect: 'It is disabled, its keys are void, and all its agents are suspended for good, with no grace.',
  },
} as const;

export type OrderKind = keyof typeof ORDERS;

export function isAgentOrder(word: string | undefined): word is 'narrow' | 'revoke' | 'seal' {
  return word === 'narrow' || word === 'revoke' || word === 'seal';
}

/** All that decides what an order does. Its dry run sends the same. */
export interface Terms {
  scope: string[];
  grace_seconds?: number;
  severity?: Severity;
}

export function send(
  kind: OrderKind,
  id: string,
  { scope, grace_seconds, severity }: Terms,
  body: { reason: string; dry_run?: boolean },
): Promise<Cascade> {
  switch (kind) {
    case 'narrow':
      return read(
        api.POST('/v1/agents/{id}/narrow', { ...byId(id), body: { ...body, scope, grace_seconds } }),
      );
    case 'revoke':
      return read(api.POST('/v1/agents/{id}/revoke', { ...byId(id), body: { ...body, grace_seconds } }));
    case 'seal':
      return read(api.POST('/v1/agents/{id}/seal', { ...byId(id), body: { ...body, severity } }));
    case 'lockdown':
      return read(api.POST('/v1/principals/{id}/lockdown', { ...byId(id), body }));
  }
}

export const PAST_TENSE: Record<Cascade['kind'], string> = {
  narrow: 'Narrowed',
  amend: 'Amended',
  revoke: 'Revoked',
  terminate: 'Terminated',
  seal: 'Sealed',
  reinstate: 'Reinstated',
  lockdown: 'Locked down',
  dispute: 'Disputed',
};

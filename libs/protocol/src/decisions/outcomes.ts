import type { Lineage } from '../authority/lineage.ts';
import { refusalToAct, standingOf, type Standing } from '../authority/standing.ts';
import { isDead } from '../authority/status.ts';
import { fits } from '../scopes/algebra.ts';
import type { Outcome } from '../wire/impact.ts';
import type { AgentStatus } from '../wire/vocabulary.ts';
import { gateRequirement } from './proofs.ts';
import { isLockedDown } from './supervision.ts';

/** How one agent fares under a change. */
export interface Fate {
  /** Undefined if it stands as it did, or only gains. */
  outcome: Outcome | undefined;
  status: AgentStatus;
  /** It could act, and loses some of that authority, or its checks and tokens. */
  loses: boolean;
}

/** Compares what the authority function says of an agent before a change and after it. */
export function fateOf(before: Lineage, after: Lineage): Fate {
  const [was, is] = [standingOf(before), standingOf(after)];
  const couldAct = was.effective.length > 0;
  const isGated = couldAct && !gateRequirement(before) && gateRequirement(after) !== undefined;
  const isLocked = is.status === 'suspended' && !is.sealed && isLockedDown(after) && !isLockedDown(before);
  const otherwise = isLocked ? 'locked' : isGated ? 'gated' : undefined;
  return {
    outcome: changeOfStatus(was, is) ?? lossOfScope(was, is) ?? otherwise,
    status: is.status,
    loses: isGated || (couldAct && refusalToAct(is, was.effective) !== undefined),
  };
}

function changeOfStatus(was: Standing, is: Standing): Outcome | undefined {
  if (is.sealed && !was.sealed) return 'sealed';
  if (isDead(is.status)) return is.status === was.status ? undefined : is.status;
  if (was.status === 'suspended') return 'reinstated';
  return is.status === 'grace' && (was.status !== 'grace' || is.at < was.at) ? 'grace' : undefined;
}

function lossOfScope(was: Standing, is: Standing): Outcome | undefined {
  if (isDead(is.status)) return undefined;
  if (was.effective.length > 0 && is.effective.length === 0) return 'blocked';
  return fits(was.ceiling, is.ceiling) ? undefined : 'narrowed';
}

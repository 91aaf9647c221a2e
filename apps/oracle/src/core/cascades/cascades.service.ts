import { Injectable } from '@nestjs/common';
import {
  capLimitPassed,
  isSelf,
  isWithheld,
  lineageOf,
  obstacleToReinstating,
  parentOf,
  refusalToNarrowSelf,
  slashed,
  standingOf,
  subjectOf,
  withheldCascade,
  type Obstacle,
} from '#protocol/authority';
import {
  effectOfCap,
  type Cascade,
  type CascadeQuery,
  type ChangedAgent,
  type EventKind,
  type NarrowRequest,
  type Page,
  type ReinstateRequest,
  type SealRequest,
  type Severity,
} from '#protocol/wire';
import { newTask } from '../../store/lineage/agent-record.ts';
import { loadLineage, type AgentLineage } from '../../store/lineage/lineages.ts';
import { assertSuperior } from '../access/superiors.ts';
import { aboutTask } from '../lifecycle/task-tuples.ts';
import { catchUpRecord } from '../lifecycle/catch-up.ts';
import { changeTrust } from '../principals/trust-writes.ts';
import { assertMayKeepUp, UpkeepService } from '../delegation/upkeep.service.ts';
import { LineageReads } from '../rollback/lineage-reads.ts';
import type { Caller } from '../access/caller.ts';
import { Database } from '../../platform/database/database.ts';
import { principalLock, treeLock } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Writer } from '../../store/commit/writer.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { conflict, forbidden, invalid, refused } from '../../platform/http/problem.ts';
import { inEarnest, requestHashOf } from '../../platform/http/retries.ts';
import { assertMayNarrowAgain } from './refused-narrowings.ts';
import { listCascades, readCascade } from './cascade-reads.ts';
import { foreseeCascade } from '../lifecycle/dry-run.ts';
import { cascadeView } from '../lifecycle/cascade-view.ts';
import { imposeEvent, markBinding, startEvent, type Order } from '../lifecycle/events.ts';
import { addReason, earlierOrder, earlierView, type Earlier } from './repeats.ts';
import { releaseBondsBelow } from '../../store/agents/stakes.ts';

type CascadeRequest = SealRequest & Partial<NarrowRequest>;

/** 403 where someone of higher rank could reinstate the agent, and 409 where nobody could. */
const PROBLEMS: Record<Obstacle['reason'], typeof conflict> = {
  admin_required: forbidden,
  principal_required: forbidden,
  not_suspended: conflict,
  chain_sealed: conflict,
  locked_down: conflict,
  ancestor_not_live: conflict,
  hibernating: conflict,
};

@Injectable()
export class CascadesService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly lineages: LineageReads,
    private readonly upkeep: UpkeepService,
  ) {}

  get(caller: Caller, id: string): Promise<Cascade> {
    return readCascade(this.database, caller, id);
  }

  list(caller: Caller, query: CascadeQuery): Promise<Page<Cascade>> {
    return listCascades(this.database.sql, caller, query);
  }

  async start(caller: Caller, agentId: string, kind: EventKind, request: CascadeRequest): Promise<Cascade> {
    const { id, scope, reason, severity, grace_seconds: graceSeconds } = request;
    const asked = { ...inEarnest(request), agentId, kind };
    const requestHash = requestHashOf(caller, asked);
    const order: Order = { id, kind, scope, reason, severity, graceSeconds, requestHash };
    if (!request.dry_run) return this.give(this.store, caller, agentId, order);
    const rehearsal = this.store.rehearsal();
    return foreseeCascade(this.database.sql, rehearsal, await this.give(rehearsal, caller, agentId, order));
  }

  async reinstate(caller: Caller, id: string, { reason, dry_run }: ReinstateRequest): Promise<ChangedAgent> {
    const seen = await loadLineage(this.database.sql, id);
    assertMayKeepUp(caller, seen);
    assertMayReinstate(caller, seen);
    const { body } = await this.upkeep.changed(id, { dry_run }, (writer) =>
      this.upkeep.asSuperior(
        caller,
        id,
        (tx, lineage) => {
          assertMayReinstate(caller, lineage);
          reinstate(tx, lineage, reason);
        },
        writer,
      ),
    );
    return body;
  }

  private async give(writer: Writer, caller: Caller, agentId: string, order: Order): Promise<Cascade> {
    const { scope, severity } = order;
    const seen = await this.lineages.get(agentId);
    assertMayOrder(caller, seen, order);
    const earlier = await earlierOrder(this.database.sql, caller, seen, order);
    if (earlier && earlier.reason !== 'free') return repeatedAnswer(caller, seen, order, earlier);
    if (scope && !earlier) await assertMayNarrowAgain(this.database.sql, caller, seen);

    // A seal with a severity lowers the sponsor's trust. If that is a root, all the principal's trees share it.
    const locks = severity
      ? principalLock(seen.principal.id, 'exclusive')
      : treeLock(subjectOf(seen), 'exclusive');
    return writer.writeAgent({ locks, author: caller }, agentId, async (tx, lineage) => {
      assertMayOrder(caller, lineage, order);
      const twin = await earlierOrder(tx.sql, caller, lineage, order);
      if (twin) {
        const kept = twin.reason === 'free' ? addReason(tx, caller, lineage, twin.event, order) : twin;
        return repeatedAnswer(caller, lineage, order, kept);
      }
      if (scope) await assertMayNarrowAgain(tx.sql, caller, lineage);
      const effect = effectOn(lineage, order);
      const event = imposeEvent(tx, lineage, order);
      if (severity) await slashSponsor(tx, lineage, severity);
      return { ...cascadeView(event), ...effect };
    });
  }
}

function reinstate(tx: Transaction, lineage: AgentLineage, reason: string): void {
  const agent = subjectOf(lineage);
  catchUpRecord(tx, lineage);
  const undoes = standingOf(lineage).lapse;
  markBinding(tx, lineage);
  const cascade_id = startEvent(tx, agent, { kind: 'reinstate', reason, undoes }).id;
  const notice = { type: 'agent.reinstated', status: 'registered', cascade_id } as const;
  const { digest } = tx.ledger.system('agent.reinstated', { cascade_id }, { ...aboutTask(agent), notice });
  Object.assign(agent, { intentId: null, heldIntentId: null, declaredScope: null, task: newTask(digest) });
  // Its descendants end here. Their sponsors may stake again at once, without waiting for the worker.
  releaseBondsBelow(tx, agent);
  agent.bonded = 0;
}

function effectOn(lineage: AgentLineage, { scope }: Order): Pick<Cascade, 'kept' | 'lost' | 'unmatched'> {
  return scope ? effectOfCap(standingOf(lineage).ceiling, scope) : {};
}

function assertMayOrder(caller: Caller, lineage: AgentLineage, { scope }: Order): void {
  if (!isSelf(caller, lineage)) assertSuperior(caller, lineage);
  if (!scope) return;
  const refusal = isSelf(caller, lineage) ? refusalToNarrowSelf(lineage) : undefined;
  if (refusal) throw refused(refusal);
  // Narrowing a sealed agent would change the evidence, and the answer would reveal the agent's scope.
  if (standingOf(lineage).sealed) {
    throw conflict('chain_sealed', 'The agent is sealed for good, and has no authority left to narrow.');
  }
  const limit = capLimitPassed(subjectOf(lineage), scope, caller);
  if (limit !== undefined) {
    const message = `would, with the agent's earlier narrowings, make a cap of over ${limit} tokens; name only tokens that it should keep, or revoke it`;
    throw invalid({ path: 'scope', message });
  }
}

function assertMayReinstate(caller: Caller, lineage: AgentLineage): void {
  const obstacle = obstacleToReinstating(lineage, caller);
  if (!obstacle) return;
  throw PROBLEMS[obstacle.reason](obstacle.reason, obstacle.detail);
}

function repeatedAnswer(caller: Caller, lineage: AgentLineage, order: Order, earlier: Earlier): Cascade {
  const answer = earlierView(earlier);
  return isWithheld(caller, lineage) ? withheldCascade(answer) : { ...answer, ...effectOn(lineage, order) };
}

async function slashSponsor(tx: Transaction, lineage: AgentLineage, severity: Severity): Promise<void> {
  const sponsor = parentOf(lineage);
  if (!sponsor) return;
  const trust = slashed(sponsor.trust, subjectOf(lineage).stake, severity);
  await changeTrust(tx, lineageOf(lineage, sponsor), trust);
}

import { Injectable } from '@nestjs/common';
import { isOwnerOf, isSamePerson, mayReadSealed, standingOf, subjectOf } from '#protocol/authority';
import {
  agentNameOf,
  type Finding,
  type FindingQuery,
  type FindingReview,
  type Page,
  type RecordedFlow,
  type ReviewedFinding,
} from '#protocol/wire';
import { expectGateRecord } from '../../core/gate/actions/action-view.ts';
import { readActions } from '../../store/gate/action-record.ts';
import { loadLineages } from '../../store/lineage/lineages.ts';
import type { PrincipalCaller } from '../../core/access/caller.ts';
import { Database, type Sql } from '../../platform/database/database.ts';
import { principalLock } from '../../store/sql/locks.ts';
import type { Writer } from '../../store/commit/writer.ts';
import { foresee } from '../../core/lifecycle/dry-run.ts';
import { Store } from '../../store/commit/store.ts';
import { numericCursor, scanPage, type Candidate } from '../../platform/http/paging.ts';
import { conflict, forbidden, notFound } from '../../platform/http/problem.ts';
import { tuplesById } from '../../store/ledger/tuple-reads.ts';
import {
  findFinding,
  findPrincipalNames,
  readFinding,
  readFindingBatch,
  type FindingRecord,
} from '../../store/swarms/findings.ts';
import { closeFinding } from './close-finding.ts';

@Injectable()
export class FindingsService {
  constructor(
    private readonly database: Database,
    private readonly store: Store,
  ) {}

  async get(caller: PrincipalCaller, id: string): Promise<Finding> {
    const finding = await findFinding(this.database.prisma, id);
    if (!finding) throw notFound('finding');
    return this.view(caller, finding);
  }

  list(caller: PrincipalCaller, query: FindingQuery): Promise<Page<Finding>> {
    return scanPage(query, async (after, count) => {
      const rows = await readFindingBatch(this.database.sql, query, {
        after: numericCursor(after),
        order: query.order,
        count,
      });
      const candidates: Candidate<Finding>[] = [];
      for (const row of rows)
        candidates.push({ cursor: String(row.position), item: await this.view(caller, row) });
      return candidates;
    });
  }

  async review(
    caller: PrincipalCaller,
    id: string,
    { confirm, note, members, dry_run }: FindingReview,
  ): Promise<ReviewedFinding> {
    const { rootPrincipalId } = await existingFinding(this.database.sql, id);
    const rehearsal = dry_run ? this.store.rehearsal() : undefined;
    const writer: Writer = rehearsal ?? this.store;
    const closed = await writer.write(
      { locks: principalLock(rootPrincipalId, 'exclusive'), author: caller },
      async (tx) => {
        const finding = await existingFinding(tx.sql, id);
        if (!confirm) await assertNotOwn(tx.sql, caller, finding);
        if (finding.status !== 'open')
          throw conflict('not_open', `The finding is ${finding.status} already.`);
        if (members) assertSameMembers(finding, members);
        return { ...finding, ...(await closeFinding(tx, finding, confirm, note ?? null)) };
      },
    );
    return {
      ...(await this.view(caller, closed)),
      ...(rehearsal && (await foresee(this.database.sql, rehearsal))),
    };
  }

  /** A finding holds only ids. What was done is read from the gate's records. */
  private async view(
    caller: PrincipalCaller,
    { id, status, swarm, review, createdAt, rootPrincipalId }: FindingRecord,
  ): Promise<Finding> {
    const { sql, prisma } = this.database;
    const [person, lineages, actions] = await Promise.all([
      findPrincipalNames(prisma, rootPrincipalId),
      loadLineages(sql, swarm.members),
      readActions(
        sql,
        swarm.flow.map((step) => step.action_id),
      ),
    ]);
    const gates = await tuplesById(
      sql,
      actions.map(({ gateTupleId }) => gateTupleId),
    );
    const readable = lineages
      .filter((lineage) => mayReadSealed(caller) || !standingOf(lineage).sealed)
      .map(subjectOf);
    const flow = swarm.flow.flatMap((step) => {
      const action = actions.find((candidate) => candidate.id === step.action_id);
      if (!action) return [];
      const agent = readable.find((member) => member.id === step.agent_id);
      const gate = agent && gates.get(action.gateTupleId);
      const call = gate && expectGateRecord(gate).tuple_data.details;
      return {
        ...step,
        chain_id: action.chainId,
        time: action.createdAt.toISOString(),
        agent_name: agent ? agentNameOf(agent) : null,
        purpose: agent ? (agent.task.contract?.purpose ?? agent.purpose) : null,
        tool: call?.tool ?? null,
        scope: call?.scope ?? null,
        marks: call ? marksIn(call) : null,
      };
    });
    const policy = status === 'open' ? lineages[0]?.policy.swarm : undefined;

    return {
      id,
      kind: 'swarm',
      status,
      root_principal: person.uri,
      root_label: person.label ?? undefined,
      ...swarm,
      flow,
      thresholds: policy && { min_agents: policy.min_agents, window_seconds: policy.window_seconds },
      review,
      created_at: createdAt.toISOString(),
    };
  }
}

function marksIn({ marks = [], marked_by = {} }: RecordedFlow): string[] {
  return [...new Set([...Object.keys(marked_by), ...marks])].sort();
}

function assertSameMembers({ swarm }: FindingRecord, read: string[]): void {
  if (new Set(read).size === new Set(swarm.members).size && swarm.members.every((id) => read.includes(id)))
    return;
  throw conflict('members_changed', 'Its members are not those that you read. Read the finding again.');
}

async function assertNotOwn(sql: Sql, caller: PrincipalCaller, finding: FindingRecord): Promise<void> {
  const members = await loadLineages(sql, finding.swarm.members);
  if (isSamePerson(caller, finding.rootPrincipalId) || members.some((member) => isOwnerOf(caller, member))) {
    throw forbidden('own_finding', 'It is about your own agents, so another reviewer must dismiss it.');
  }
}

async function existingFinding(sql: Sql, id: string): Promise<FindingRecord> {
  const finding = await readFinding(sql, id);
  if (!finding) throw notFound('finding');
  return finding;
}

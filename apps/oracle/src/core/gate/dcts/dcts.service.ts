import { Injectable } from '@nestjs/common';
import {
  callOf,
  mayNeedCallApproval,
  refusalToAct,
  refusalToRepeat,
  standingOf,
  subjectOf,
  termsRefusal,
} from '#protocol/authority';
import type { DctRequest, IssuedDct } from '#protocol/wire';
import type { AgentLineage } from '../../../store/lineage/lineages.ts';
import { aboutTask } from '../../lifecycle/task-tuples.ts';
import { catchUpRecord, contractLags } from '../../lifecycle/catch-up.ts';
import type { AgentCaller } from '../../access/caller.ts';
import { agentLock, treeLock } from '../../../store/sql/locks.ts';
import { Store } from '../../../store/commit/store.ts';
import type { Transaction } from '../../../store/commit/transaction.ts';
import { HashSecret } from '../hashes/hash-secret.ts';
import { keepSeed, Salting, seedOf } from '../hashes/salting.ts';
import { refused } from '../../../platform/http/problem.ts';
import { assertSameRequest, requestHashOf } from '../../../platform/http/retries.ts';
import { groundsOf } from '../../lifecycle/refusals.ts';
import { readDctRequest, storeDctRequest } from '../../../store/gate/dcts.ts';
import { readTuple } from '../../../store/ledger/tuple-reads.ts';
import { tallyRefusal, lacksAuthority } from '../../lifecycle/refusal-tallies.ts';
import { issueActionDct } from './action-dcts.ts';

/** Issues a DCT before the call comes to the gate. The gate checks everything again, and budgets and approvals too. */
@Injectable()
export class DctsService {
  constructor(
    private readonly store: Store,
    private readonly salting: Salting,
    private readonly secret: HashSecret,
  ) {}

  issue(caller: AgentCaller, request: DctRequest): Promise<IssuedDct> {
    const place = subjectOf(caller.lineage);
    const call = callOf(request);
    const requestHash = requestHashOf(caller, request);
    const escalation = {
      when: (lineage: AgentLineage) =>
        contractLags(lineage) || mayNeedCallApproval(lineage, call) || lacksAuthority(lineage),
      to: agentLock(place),
    };
    const write = { locks: treeLock(place, 'shared'), escalation, author: caller };
    return this.store.writeAgent(write, caller.id, async (tx, lineage) => {
      const retried = request.id && (await this.retried(tx, request.id, requestHash));
      if (retried) {
        const sealed = refusalToRepeat(caller, lineage);
        return sealed ? refused(sealed) : retried;
      }

      const standing = standingOf(lineage);
      const refusal = refusalToAct(standing, call.scope) ?? termsRefusal(lineage, call);
      if (refusal) {
        const { arguments: _arguments, ...asked } = this.salting.fresh(call).call;
        const details = { ...asked, audience: request.audience, ...groundsOf(refusal) };
        if (await tallyRefusal(tx, lineage, 'dct.denied'))
          tx.ledger.system('dct.denied', details, aboutTask(subjectOf(lineage)));
        return refused(refusal);
      }
      catchUpRecord(tx, lineage, standing);
      const salted = await this.salting.forDct(tx.sql, lineage, call);
      const { audience, ttl_seconds: ttlSeconds } = request;
      const { tuple } = issueActionDct(tx, lineage, salted.call, { audience, standing, ttlSeconds });
      keepSeed(tx, caller.id, salted);
      const requestTag = this.secret.requestTag(requestHash);
      if (request.id && requestTag)
        storeDctRequest(tx, { id: request.id, requestHash: requestTag, tupleId: tuple.id });
      return { dct: tuple, arguments_salt: this.secret.argumentsSalt(salted.saltSeed) };
    });
  }

  private async retried(
    tx: Transaction,
    id: string,
    requestHash: string | null,
  ): Promise<IssuedDct | undefined> {
    const earlier = await readDctRequest(tx.sql, id);
    if (!earlier) return undefined;
    assertSameRequest(earlier.requestHash, this.secret.requestTag(requestHash, earlier.requestHash));
    const dct = await readTuple(tx.sql, earlier.tupleId, 'DCT.action');
    return { dct, arguments_salt: this.secret.argumentsSalt(await seedOf(tx.sql, dct)) };
  }
}

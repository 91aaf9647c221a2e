import {
  callOf,
  chargesFor,
  countedCost,
  ifMarked,
  marksAt,
  marksOf,
  mayGate,
  subjectOf,
} from '#protocol/authority';
import type { Call, GateFacts, Standing, StatedCall } from '#protocol/authority';
import { wholeCost, type ActionDctTuple, type GateRequest } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { isDctSpent } from '../../store/gate/dcts.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import type { Places } from '../../store/lineage/places.ts';
import type { Place } from '../../store/sql/place.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import type { Attempt } from './gate-records.ts';
import type { MarkedData } from './hashes/marked-data.ts';
import { LimitedMeters, type ReadMeters } from './limited-meters.ts';
import { claimsOf, type Presented } from './monitor-tokens/presented.ts';

type CallRequest = Omit<GateRequest, 'id' | 'dct'>;

/** What a monitor says of a call. */
export type Stated = Pick<Attempt, 'monitor' | 'cost' | 'externalId' | 'flow'> & {
  call: Required<StatedCall>;
};

/** A stated call of a known agent. The marks that its inputs carry are not known yet. */
export interface Arrival extends Stated {
  presented: Presented;
  place: Place;
  inputs: readonly string[] | undefined;
}

/** What is read with a call's locks. */
export interface Ahead {
  /** With the marks that its inputs carry. */
  call: StatedCall;
  meters: ReadMeters;
}

/** What has been found out about a call under its locks. */
export interface Known {
  call: Call;
  meters: ReadMeters;
  standing: Standing;
  /** Null if what came with the call is not the Oracle's. */
  dct?: ActionDctTuple | null;
  /** No DCT is valid under a contract that a narrowing has superseded, even if the ledger has yet to say so. */
  isContractBehind?: boolean;
}

/** Collects what a call is judged by, for the gate and for observations. */
export class CallFacts {
  private readonly meters = new LimitedMeters();

  constructor(
    private readonly places: Places,
    private readonly markedData: MarkedData,
  ) {}

  /** Before the locks. */
  async arrival(monitor: PrincipalCaller, request: CallRequest, presented: Presented): Promise<Arrival> {
    const place = await this.places.of(presented.sub);
    return { ...statedBy(monitor, request), presented, place, inputs: request.input_hashes };
  }

  async readAhead(sql: Sql, { presented, place, inputs, call }: Arrival): Promise<Ahead> {
    const [carried, meters] = await Promise.all([
      this.markedData.carriedInto(sql, place.rootPrincipalId, inputs),
      this.meters.readLikely(sql, presented.sub),
    ]);
    return { call: { ...call, atGate: { ...call.atGate, carried } }, meters };
  }

  /** Also returns what the call's record is to say of its data. */
  async gather(
    tx: Transaction,
    lineage: AgentLineage,
    arrival: Arrival,
    { call, meters, standing, dct, isContractBehind }: Known,
  ): Promise<{ facts: GateFacts; flow: Attempt['flow'] }> {
    const { monitor, presented, cost, flow } = arrival;
    const charges = chargesFor(lineage, countedCost(call.tool, cost));
    const [readings, dctWasSpent] = await Promise.all([
      this.meters.complete(tx.sql, presented.sub, charges, meters),
      dct ? isDctSpent(tx.sql, dct) : false,
    ]);
    const carried = Object.keys(call.atGate?.carried ?? {});
    const facts = {
      zone: tx.zone,
      standing,
      monitor: monitor.party.principal,
      monitorPrincipal: monitor,
      claims: claimsOf(presented, lineage),
      call,
      gains: [...(flow.marks ?? []), ...carried],
      charges,
      readings,
      dct,
      dctWasSpent,
      contractHash: isContractBehind ? null : (subjectOf(lineage).task.contract?.digest ?? null),
    };
    // A match of an input confirms a guess of the person's data, so it is kept from whoever could not get their hash key.
    const hidesInputs = carried.length > 0 && !mayGate(lineage, facts);
    return { facts, flow: { ...flow, ...ifMarked(hidesInputs ? marksOf(lineage) : marksAt(lineage, call)) } };
  }
}

export function statedBy(monitor: PrincipalCaller, request: CallRequest): Stated {
  const { marks = [], destination } = request;
  const cost = wholeCost(request.cost ?? {});
  return {
    monitor,
    call: { ...callOf(request), atGate: { cost, destination: destination ?? 'external', carried: {} } },
    cost,
    externalId: request.external_id ?? null,
    flow: { ...(marks.length > 0 && { marks: [...new Set(marks)] }), ...(destination && { destination }) },
  };
}

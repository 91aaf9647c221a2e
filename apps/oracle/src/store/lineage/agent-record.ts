import { v7 as uuid } from 'uuid';
import type { AgentState, AuthorityEvent } from '#protocol/authority';
import type { Brief } from '#protocol/wire';
import type { RecordedTask, RecordedContract } from '../schema/agents.ts';
import type { Row } from '../schema/rows.ts';

type StoredFields = Pick<
  Row<'Agent'>,
  | 'rootPrincipalId'
  | 'requestHash'
  | 'entryTimestamp'
  | 'sealedKey'
  | 'credentialEpoch'
  | 'stake'
  | 'bondReleased'
  | 'originTupleId'
  | 'recordedStatus'
  | 'task'
  | 'dormantAs'
  | 'weight'
>;

/** An agent as it is read with its lineage. A transaction changes it in place, then hands it to `tx.agents.save`. */
export interface AgentRecord extends Omit<AgentState, keyof StoredFields>, StoredFields {
  events: AuthorityEvent[];
  createdAt: number;
  /** The stakes of expired children that the worker has yet to release. `bonded` leaves them out. */
  lapsedBonds: number;
}

/** An agent whose task has had an intent bound, and so has a CONTRACT. */
export interface BoundAgent extends AgentRecord {
  intentId: string;
  task: RecordedTask & { contract: RecordedContract };
}

/** Where an agent sits in its principal's trees. */
export type AgentPlace = Pick<AgentRecord, 'id' | 'rootPrincipalId' | 'path'>;

export function newTask(origin: string): RecordedTask {
  return { id: uuid(), state: 'PROPOSED', contract: null, origin, lastChange: null, graceCause: null };
}

export function isBound(agent: AgentRecord): agent is BoundAgent {
  return agent.intentId !== null && agent.task.contract !== null;
}

/** For an agent that has passed the check for authority. Only a damaged row can make it throw. */
export function asBound(agent: AgentRecord): BoundAgent {
  if (!isBound(agent)) throw new Error(`The agent ${agent.id} was allowed to act, but has no contract.`);
  return agent;
}

export function contractBrief({ contract }: RecordedTask): Brief | undefined {
  return contract
    ? { purpose: contract.purpose, instructionHash: contract.instructionHash ?? null }
    : undefined;
}

export function chainIdOf(agent: AgentPlace): string {
  return agent.path[0];
}

export function parentIdOf(agent: AgentRecord): string | null {
  return agent.path.at(-2) ?? null;
}

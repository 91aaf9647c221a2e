import { termSetOf, type Trust } from '#protocol/authority';
import { sha256Hex, withLast, type Link } from '#protocol/wire';
import { storeText } from '../../store/instructions/texts.ts';
import { chainIdOf, newTask, type AgentRecord } from '../../store/lineage/agent-record.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { Appended } from '../../store/commit/ledger-writes.ts';
import type { Place } from '../../store/sql/place.ts';
import { storeLink } from '../../store/agents/stored-links.ts';

export interface Birth {
  link: Link;
  /** The text whose hash the entry has. */
  instruction: string | undefined;
  /** The parent's place, or for a root the principal's. */
  below: Place;
  coAncestors: string[];
  sealedKey: string | null;
  trust: Trust;
  stake: number;
  requestHash: string | null;
}

export interface Newborn {
  agent: AgentRecord;
  bytes: { entry: string; context: string };
  instruction: string | undefined;
}

/** An agent that exists only in memory so far, and can be examined before anything is written. */
export function newborn(tx: Transaction, { link, instruction, below, ...birth }: Birth): Newborn {
  const { entry, context } = link;
  const bytes = { entry: tx.ledger.serialise(entry), context: tx.ledger.serialise(context) };
  const agent: AgentRecord = {
    ...birth,
    id: entry.agent_id,
    rootPrincipalId: below.rootPrincipalId,
    path: withLast(below.path, entry.agent_id),
    depth: entry.depth,
    principal: entry.principal,
    purpose: entry.purpose,
    instructionHash: entry.instruction_hash ?? null,
    authorityScope: entry.authority_scope,
    entryTerms: termSetOf(context.terms),
    coSponsors: context.co_sponsors,
    quarantine: context.quarantine ?? false,
    maxDepth: context.delegation_authority.max_depth,
    coherenceMode: context.coherence_mode ?? null,
    custody: entry.key_custody,
    publicKey: entry.principal_key,
    entryHash: sha256Hex(bytes.entry),
    entryTimestamp: entry.timestamp,
    createdAt: tx.now,
    expiresAt: Date.parse(context.expires_at),
    born: tx.position,
    bindingPosition: tx.position,
    cap: null,
    declaredScope: null,
    declaredTerms: {},
    approvedBy: [],
    intentId: null,
    heldIntentId: null,
    events: [],
    fold: null,
    dormantAs: null,
    weight: 0,
    credentialEpoch: 0,
    bonded: 0,
    lapsedBonds: 0,
    bondReleased: entry.depth === 0,
    recordedStatus: 'live',
    // Both are known once the tuple that announces the agent is signed.
    originTupleId: '',
    task: newTask(''),
  };
  return { agent, bytes, instruction };
}

export function register(tx: Transaction, { agent, bytes, instruction }: Newborn, origin: Appended): void {
  agent.originTupleId = origin.tuple.id;
  agent.task.origin = origin.digest;
  tx.agents.create(agent);
  storeLink(tx, agent.id, bytes);
  storeText(tx, { chainId: chainIdOf(agent), instructionHash: agent.instructionHash }, instruction);
}

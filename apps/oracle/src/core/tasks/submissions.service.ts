import { Injectable } from '@nestjs/common';
import { ownChainRefusal, signerRefusal, subjectOf, taskStateOf, tupleRejected } from '#protocol/authority';
import { signatureFault } from '#protocol/verify';
import { digestOf, secondsAfter } from '#protocol/wire';
import type { AcceptedTuple, EdPublicKey, Refusal, SubmittedTuple } from '#protocol/wire';
import { chainIdOf } from '../../store/lineage/agent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { Places } from '../../store/lineage/places.ts';
import { aboutTask } from '../lifecycle/task-tuples.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import { treeLock, tupleLock } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import { conflict, refused } from '../../platform/http/problem.ts';
import { groundsOf } from '../lifecycle/refusals.ts';
import { verifyEd25519 } from '../../platform/crypto/ed25519.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import type { Sql } from '../../platform/database/database.ts';
import { readForSubmission } from '../../store/tasks/submission-reads.ts';
import type { PrincipalRecord } from '../../store/principals/principal-record.ts';
import { MarkedData } from '../gate/hashes/marked-data.ts';
import { acceptEvidence } from './evidence.ts';
import type { Submission } from './submission.ts';
import { acceptAttestation, acceptDispute } from './verdicts.ts';

const CLOCK_SKEW_SECONDS = 300;

const UNKNOWN_KEY = tupleRejected(
  'unknown_key',
  'key_id must be the RFC 7638 thumbprint of the public_key registered for you.',
);

/** Takes in the tuples that monitors and verifiers sign with their own keys. */
@Injectable()
export class SubmissionsService {
  constructor(
    private readonly store: Store,
    private readonly places: Places,
    private readonly vault: Vault,
    private readonly markedData: MarkedData,
  ) {}

  async submit(caller: PrincipalCaller, tuple: SubmittedTuple): Promise<AcceptedTuple> {
    const { agent_id } = tuple.tuple_data;
    const digest = digestOf(tuple);
    const place = await this.places.of(agent_id);
    const isEvidence = tuple.tuple_type === 'EVIDENCE';
    const write = {
      // A process asks for a tuple's lock for one write at a time, so no group holds the same tuple twice.
      locks: [...treeLock(place, isEvidence ? 'shared' : 'exclusive'), ...tupleLock(tuple.id)],
      author: caller,
      groupable: isEvidence || undefined,
      readAhead: (sql: Sql) => readForSubmission(sql, caller.id, tuple),
    };
    return this.store.writeAgent(write, agent_id, async (tx, lineage, { signer, earlier, action }) => {
      if (earlier !== undefined && digestOf(earlier) !== digest) {
        throw conflict(
          'id_in_use',
          'The ledger has a different tuple with that id. Choose a new UUID, and sign again.',
        );
      }
      const agent = subjectOf(lineage);
      const hashKey = this.vault.hashKey(agent.rootPrincipalId);
      const refusal = earlier
        ? undefined
        : await judge({ tx, lineage, tuple, digest, signer, action, hashKey }, this.markedData);
      if (refusal) {
        const details = { tuple_hash: digest, tuple_type: tuple.tuple_type, ...groundsOf(refusal) };
        tx.ledger.system('tuple.rejected', details, aboutTask(agent));
        return refused(refusal);
      }
      const task_state = tuple.task_id === agent.task.id ? taskStateOf(agent.task.state, lineage) : null;
      return { id: tuple.id, digest, task_state };
    });
  }
}

async function judge(
  received: Omit<Submission<SubmittedTuple>, 'signerKey' | 'record'>,
  markedData: MarkedData,
): Promise<Refusal | undefined> {
  const { tx, lineage, tuple, digest, signer } = received;
  const signerKey = await verifiedKey(tuple, signer);
  if ('code' in signerKey) return signerKey;
  const refusal =
    signerRefusal(tuple, signer, lineage.principal.uri) ??
    ownChainRefusal(signer, lineage) ??
    envelopeRefusal(tuple, lineage);
  if (refusal) return refusal;

  const agent = subjectOf(lineage);
  const record: Submission<SubmittedTuple>['record'] = (findings, notice) => {
    tx.ledger.adopt(tuple, agent);
    const details = { tuple_hash: digest, signer_key: signerKey, signer_roles: signer.roles, ...findings };
    const filed = { about: agent, taskId: tuple.task_id, intentId: tuple.intent_id, follows: digest, notice };
    tx.ledger.system('tuple.accepted', details, filed);
  };
  const submission = { ...received, signerKey, record };
  if (tuple.tuple_type === 'EVIDENCE') return acceptEvidence({ ...submission, tuple }, markedData);
  if (tuple.tuple_type === 'ATTEST') return acceptAttestation({ ...submission, tuple });
  return acceptDispute({ ...submission, tuple });
}

/** The signer's registered key, if it signed the tuple. A tuple only names its key, and never brings one (GT §3.1). */
async function verifiedKey(
  tuple: SubmittedTuple,
  { uri, publicKey }: PrincipalRecord,
): Promise<EdPublicKey | Refusal> {
  if (tuple.issuer !== uri)
    return tupleRejected('wrong_issuer', `Submit only your own tuples: issuer must be ${uri}.`);
  if (!publicKey) return UNKNOWN_KEY;
  const signers = [{ principal: uri, public_key: publicKey }];
  const fault = await signatureFault(tuple, { oracleKeys: [], signers, verify: verifyEd25519 });
  if (!fault) return publicKey;
  return fault.reason === 'unknown_key'
    ? UNKNOWN_KEY
    : tupleRejected('invalid_signature', 'The signature does not verify over the preimage of GT §3.1.');
}

function envelopeRefusal(tuple: SubmittedTuple, lineage: AgentLineage): Refusal | undefined {
  if (tuple.tuple_data.chain_id !== chainIdOf(subjectOf(lineage))) {
    return tupleRejected(
      'wrong_binding',
      "chain_id is not that of the agent. Copy both from the task's records.",
    );
  }
  if (Date.parse(tuple.time) <= secondsAfter(lineage.now, CLOCK_SKEW_SECONDS)) return undefined;
  return tupleRejected(
    'future_time',
    `Its time is over ${CLOCK_SKEW_SECONDS} s ahead of the Oracle's. Set your clock.`,
  );
}

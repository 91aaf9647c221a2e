import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  inclusionSpans,
  LedgerCheck,
  parseCheckpoint,
  toBase64,
  trustedKeys,
  verifyCheckpoint,
  type Checkpoint,
  type NoteKey,
  type TrustedKeys,
  type VerifiedCheckpoint,
  verifySignature,
} from '#protocol/verify';
import { digestOf, type Jwks } from '#protocol/wire';
import { writeJson, type AuditState } from './files.ts';
import { Finding, Unavailable } from './outcomes.ts';
import type { RemoteLog } from './remote-log.ts';
import { assertStillCompromised, describeLoss, successionOf } from './succession.ts';
import { describeCounts, recheckTuples } from './tuples.ts';

const MAX_READS = 5;
const WITNESS_POLL_MS = 500;

export interface AuditPlan {
  log: RemoteLog;
  stateFile: string;
  pinned: Jwks | undefined;
  isFull: boolean;
  acceptedOrigin: string | undefined;
  witnesses: NoteKey[];
  quorum: number;
  witnessWaitMs: number;
}

export class Auditor {
  /** What the Oracle served in the latest pass. */
  served: { note: string; history: unknown[] } | undefined;
  private check = new LedgerCheck(verifySignature);

  constructor(
    private readonly plan: AuditPlan,
    public state: AuditState | undefined,
  ) {}

  /** Returns a report, or throws a Finding. A checkpoint that contradicts the saved one never replaces it. */
  async pass(): Promise<string> {
    const { log, isFull, quorum } = this.plan;
    const pinned = this.plan.pinned ?? this.state?.keys ?? (await log.jwks());
    const { note, history } = (this.served = await this.read());
    const keys = await trustedKeys(pinned, history, verifySignature);
    const changeover = this.state && (await this.changeLogs(this.state, note, history, keys));
    const head = await this.verified(note, keys);
    if (this.state && !changeover) await this.assertExtends(this.state, head, history);
    await this.remember({ checkpoint: note, keys: pinned, key_history: history }, head);

    const report = [`${head.origin} is sound at ${head.size} entries, root ${toBase64(head.root)}.`];
    if (changeover) report.unshift(changeover);
    if (isFull) {
      await recheckTuples(log, this.check, head, { keys, keyHistory: new Set(history.map(digestOf)) });
      report.push(describeCounts(this.check));
    }
    if (quorum > 0) report.push(`Cosigned by ${(await this.awaitQuorum(head, keys)).join(', ')}.`);
    return report.join(' ');
  }

  /** A checkpoint and the key history of the same moment, so that a rotation in between raises no alarm. */
  private async read(): Promise<{ note: string; history: unknown[] }> {
    const { log } = this.plan;
    for (let attempt = 0, before = await log.keyHistory(); attempt < MAX_READS; attempt++) {
      const [note, history] = [await log.checkpoint(), await log.keyHistory()];
      if (history.length === before.length) return { note, history };
      before = history;
    }
    throw new Unavailable("The Oracle's keys kept changing.");
  }

  /** Returns undefined if the log is the one being followed. Another log is a finding, unless --accept-origin names it. */
  private async changeLogs(
    state: AuditState,
    note: string,
    history: unknown[],
    keys: TrustedKeys,
  ): Promise<string | undefined> {
    const last = checkpointIn(state.checkpoint);
    const { origin } = checkpointIn(note);
    if (origin === last.origin) return undefined;
    const other = `This is another log: it is called ${JSON.stringify(origin)}, not ${JSON.stringify(last.origin)}.`;
    const succession = await successionOf(history, keys, last.origin, origin);
    if (!succession) throw new Finding('origin', `${other} Ask its operator why.`, { note });
    const loss = describeLoss(succession, last);
    if (origin !== this.plan.acceptedOrigin) {
      const way = 'If its operator confirms that, give the new name with --accept-origin.';
      throw new Finding('origin', `${other} ${loss} ${way}`, { note });
    }
    const head = await this.verified(note, keys);
    assertStillCompromised(state.key_history, keys);
    if (last.size <= (succession.kept ?? -1))
      await this.assertExtends({ ...state, key_history: [] }, head, []);
    const file = `${this.plan.stateFile}.before-${digestOf(origin).slice(0, 16)}.json`;
    await writeJson(file, state);
    this.check = new LedgerCheck(verifySignature);
    return `${loss} That checkpoint is kept in ${file}.`;
  }

  private async verified(note: string, keys: TrustedKeys): Promise<VerifiedCheckpoint> {
    if (keys.unproven.length > 0) {
      const fix = 'Get the JWKS from the operator over a channel that you trust, and pin it with --keys.';
      throw new Finding('keys', `A compromised tuple key introduced the newer keys. ${fix}`, {
        unproven: keys.unproven,
      });
    }
    const checkpoint = await verifyCheckpoint(
      note,
      [...keys.checkpointKeys(), ...this.plan.witnesses],
      verifySignature,
    );
    if (!('fault' in checkpoint)) return checkpoint;
    const what =
      checkpoint.fault === 'untrusted_key' ? 'is not signed by a trusted key' : 'carries a false signature';
    throw new Finding('checkpoint', `The checkpoint ${what}.`, { note });
  }

  private async assertExtends(state: AuditState, head: Checkpoint, history: unknown[]): Promise<void> {
    const last = checkpointIn(state.checkpoint);
    if (head.size < last.size) {
      const message = `The log had ${last.size} entries and now has ${head.size}: those from index ${head.size} on are gone.`;
      throw new Finding('rollback', message, { index: head.size });
    }
    const { holds, proof } = await this.plan.log.isPrefix(last, head);
    if (!holds) {
      const [first, latest] = await this.forkRange(last.size, state.edge);
      const place = first === latest ? `at index ${first}` : `between index ${first} and ${latest}`;
      const message = `The tree of ${head.size} entries does not extend the saved one of ${last.size}. They part ${place}.`;
      throw new Finding('fork', message, { between: [first, latest], proof });
    }
    if (!isDeepStrictEqual(history.slice(0, state.key_history.length), state.key_history)) {
      throw new Finding('keys', 'The key history has lost or changed a statement that it once held.');
    }
  }

  /** The leftmost subtree of the saved tree whose hash the Oracle now gives differently. */
  private async forkRange(size: number, saved: string[]): Promise<[number, number]> {
    const now = await this.plan.log.edge(size).catch(() => []);
    if (now.length !== saved.length) return [0, size - 1];
    const changed = inclusionSpans(size - 1, size).findLast((_span, at) => now[at] !== saved[at]);
    return changed ? [changed.start, changed.end - 1] : [size - 1, size - 1];
  }

  private async remember(seen: Omit<AuditState, 'version' | 'edge'>, { size }: Checkpoint): Promise<void> {
    const { log, stateFile } = this.plan;
    const last = this.state;
    const edge = last && checkpointIn(last.checkpoint).size === size ? last.edge : await log.edge(size);
    const state: AuditState = { version: 1, ...seen, edge };
    if (!isDeepStrictEqual(state, this.state)) await writeJson(stateFile, state);
    this.state = state;
  }

  /** Cosignatures count only on a tree that holds all of `head`: an older one says nothing of the rest. */
  private async awaitQuorum(head: Checkpoint, keys: TrustedKeys): Promise<string[]> {
    const { log, witnesses, quorum, witnessWaitMs } = this.plan;
    const names = witnesses.map(({ name }) => name);
    for (const giveUpAt = Date.now() + witnessWaitMs; Date.now() < giveUpAt; await sleep(WITNESS_POLL_MS)) {
      const note = await log.witnessedCheckpoint(names, quorum);
      if (!note || checkpointIn(note).size < head.size) continue;
      if ((await log.keyHistory()).length !== this.served?.history.length) {
        throw new Unavailable("The Oracle's keys changed during the pass.");
      }
      const witnessed = await this.verified(note, keys);
      if (witnessed.origin !== head.origin)
        throw new Finding('origin', 'The witnesses were shown another log than this auditor.', { note });
      const { holds, proof } = await log.isPrefix(head, witnessed);
      if (!holds)
        throw new Finding('fork', 'The witnesses were shown another tree than this auditor.', {
          note,
          proof,
        });
      if (witnessed.witnesses.length >= quorum) return witnessed.witnesses.map(({ name }) => name);
    }
    throw new Unavailable(
      `No checkpoint of ${head.size} entries or more has ${quorum} of the witnesses' cosignatures.`,
    );
  }
}

function checkpointIn(note: string): Checkpoint {
  const checkpoint = parseCheckpoint(note);
  if (!checkpoint) throw new Unavailable('A checkpoint cannot be read.');
  return checkpoint;
}

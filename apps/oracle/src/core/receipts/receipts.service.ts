import { Injectable } from '@nestjs/common';
import { parseCheckpoint, toBase64 } from '#protocol/verify';
import {
  digestOf,
  instructionsHash,
  MAX_RECEIPT_RECORDS,
  MAX_RECEIPT_TUPLE_BYTES,
  RECEIPT_FORMAT,
  RECEIPT_VERSION,
  recordsHash,
  type CheckpointQuery,
  type Cover,
  type Receipt,
  type Subject,
} from '#protocol/wire';
import type { PrincipalCaller } from '../access/caller.ts';
import { Database } from '../../platform/database/database.ts';
import { invalid, tooLarge, unavailable, type Problem } from '../../platform/http/problem.ts';
import { Keyring } from '../../store/zone/keyring.ts';
import { KeysService } from '../keys/keys.service.ts';
import { LedgerWrites } from '../../store/commit/ledger-writes.ts';
import { Settings } from '../../platform/settings/settings.ts';
import type { StoredCheckpoint } from '../../store/ledger/stored-checkpoints.ts';
import { expectTuple } from '../../store/ledger/tuple-kinds.ts';
import { TransparencyLog } from '../ledger/transparency-log.ts';
import { entriesWithinLimit, recordsOf } from './entries.ts';
import { readInstructions } from './instructions.ts';
import { plansFor } from './plans.ts';

const SMALLER = {
  chain:
    'Export its tasks one by one: GET /v1/tasks/{id}/receipt, for each task_id in GET /v1/intents?chain_id=.',
  task: 'Get a receipt for each call: GET /v1/actions/{id}/receipt, for each of GET /v1/actions?task_id=.',
  action: 'Read its tuples from GET /v1/ledger, and their proofs from GET /v1/ledger/inclusion.',
};

@Injectable()
export class ReceiptsService {
  constructor(
    private readonly database: Database,
    private readonly log: TransparencyLog,
    private readonly keys: KeysService,
    private readonly keyring: Keyring,
    private readonly settings: Settings,
  ) {}

  async issue(caller: PrincipalCaller, subject: Subject, query: CheckpointQuery): Promise<Receipt> {
    const { sql } = this.database;
    const witnessed = await this.log.witnessedCheckpoint(query);
    // Read before the plans, so that they know of every entry that the checkpoint covers.
    const newest = await this.log.coveringCheckpoint();
    for (const { extent, selection } of await plansFor(this.database, caller, subject)) {
      const entries = await entriesWithinLimit(sql, selection, newest.size);
      if (!entries) continue;
      const indices = entries.map(({ index }) => index);
      const checkpoint = query.quorum ? witnessed : newest;
      if (!checkpoint || (indices.at(-1) ?? Infinity) >= checkpoint.size) throw this.notCosigned(query);
      const proofs = await this.log.inclusionProofs(indices, checkpoint.size);
      return this.withCover({ subject, extent }, recordsOf(entries, proofs), checkpoint);
    }
    throw overLimit(subject);
  }

  /** Waiting helps only if the zone has that many witnesses. */
  private notCosigned({ quorum = 0 }: CheckpointQuery): Problem {
    const { length } = this.settings.env.ORACLE_WITNESSES;
    return quorum > length
      ? invalid({ path: 'quorum', message: `is more than this zone's ${length} witnesses; lower it` })
      : unavailable('No checkpoint with that many cosignatures covers these records yet. Try again shortly.');
  }

  /** Adds the cover: a signed tuple that says what the receipt is about and which records it holds. */
  private async withCover(
    about: Pick<Cover, 'subject' | 'extent'>,
    records: Receipt['records'],
    checkpoint: StoredCheckpoint,
  ): Promise<Receipt> {
    const instructions = await readInstructions(this.database.sql, records);
    const { version } = this.keyring;
    const key_history = (await this.keys.history()).tuples.map((tuple) => expectTuple(tuple, 'SYSTEM'));
    // If the keys changed meanwhile, this history may lack the key that would sign the cover.
    if (this.keyring.version !== version) return this.withCover(about, records, checkpoint);
    const head = parseCheckpoint(checkpoint.note);
    if (!head) throw new Error(`The stored checkpoint of size ${checkpoint.size} is unreadable.`);
    const { origin, size, root } = head;
    // These writes are never committed: the tuple is only signed.
    const { tuple: cover } = new LedgerWrites(this.keyring, Date.now(), null).system('receipt.issued', {
      ...about,
      tree: { origin, size, root: toBase64(root) },
      records_hash: recordsHash(records),
      key_history_hash: digestOf(key_history),
      instructions_hash: instructionsHash(instructions),
    });
    return {
      format: RECEIPT_FORMAT,
      version: RECEIPT_VERSION,
      cover,
      records,
      instructions,
      checkpoint: checkpoint.cosigned,
      key_history,
    };
  }
}

function overLimit({ kind }: Subject): Problem {
  const limit = `${MAX_RECEIPT_RECORDS} records or ${MAX_RECEIPT_TUPLE_BYTES / 2 ** 20} MiB of tuples`;
  return tooLarge(`The receipt of this ${kind} would hold over ${limit}. ${SMALLER[kind]}`);
}

import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import {
  fromBase64,
  parseCheckpoint,
  verifyConsistency,
  type ServedItem,
  type TreeHead,
} from '#protocol/verify';
import { boundedText, Jwks, MAX_PAGE_SIZE, MerkleProof } from '#protocol/wire';
import { assertNoExcessPath, unknownSecretFault } from '../shared/client-settings.ts';
import { whyFetchFailed } from '../shared/errors.ts';
import { Finding, Unavailable } from './outcomes.ts';

const TIMEOUT_MS = 60_000;
const MAX_ANSWER_BYTES = 16 * 2 ** 20;
const MAX_PAGE_BYTES = 500 * 2 ** 20;
const MAX_ATTEMPTS = 4;

const History = z.object({ tuples: z.array(z.unknown()) });

const ServedPage = z.object({
  items: z.array(
    z.object({
      index: z.int(),
      digest: z.string().nullable(),
      leaf_hash: z.string().nullable(),
      tuple: z.unknown(),
      withheld: z.string().optional(),
    }),
  ),
});

const Refusal = z.object({ reason: z.string() });

interface Answer {
  path: string;
  status: number;
  text: string;
}

/** The Oracle's routes, as an auditor reads them. This only fetches: the auditor verifies each answer. */
export class RemoteLog {
  constructor(
    readonly url: string,
    private readonly apiKey: string | undefined,
  ) {}

  async jwks(): Promise<Jwks> {
    const answer = await this.get('/.well-known/jwks.json');
    try {
      return this.json(answer, Jwks);
    } catch (error) {
      if (answer.status === 200 || answer.status === 404) assertNoExcessPath(this.url);
      throw error;
    }
  }

  async keyHistory(): Promise<unknown[]> {
    return this.json(await this.get('/v1/keys/history'), History).tuples;
  }

  async checkpoint(): Promise<string> {
    return this.note(await this.get('/v1/ledger/checkpoint'));
  }

  async witnessedCheckpoint(names: string[], quorum: number): Promise<string | undefined> {
    const query = new URLSearchParams({ quorum: String(quorum), witnesses: names.join(' ') });
    const answer = await this.get(`/v1/ledger/checkpoint?${query}`);
    return answer.status === 404 ? undefined : this.note(answer);
  }

  /** The hashes to the left of the last entry of a tree. */
  async edge(size: number): Promise<string[]> {
    return size === 0 ? [] : this.proof(`inclusion?index=${size - 1}&size=${size}`);
  }

  async isPrefix(older: TreeHead, newer: TreeHead): Promise<{ holds: boolean; proof: string[] }> {
    if (older.size === 0) return { holds: true, proof: [] };
    const proof =
      older.size < newer.size ? await this.proof(`consistency?from=${older.size}&to=${newer.size}`) : [];
    const hashes = proof.map((hash) => fromBase64(hash) ?? new Uint8Array());
    return { holds: verifyConsistency(older, newer, hashes), proof };
  }

  /** One page of the entries from `start`, short of `end`. */
  async entries(start: number, end: number): Promise<ServedItem[]> {
    const limit = Math.min(end - start, MAX_PAGE_SIZE);
    const path = `/v1/ledger?limit=${limit}${start > 0 ? `&cursor=${start - 1}` : ''}`;
    const answer = await this.get(path, { authorization: `Bearer ${this.apiKey}` }, MAX_PAGE_BYTES);
    if (answer.status === 401 || answer.status === 403) {
      const fault =
        answer.status === 401 ? unknownSecretFault(this.apiKey ?? '') : "must be an auditor's key";
      throw new Error(`The Oracle refused ORACLE_API_KEY (${answer.status}). It ${fault}.`);
    }
    return this.json(answer, ServedPage).items.slice(0, limit);
  }

  /** A log that denies a size which it has signed gives no proof, and the check fails on that. */
  private async proof(query: string): Promise<string[]> {
    const answer = await this.get(`/v1/ledger/${query}`);
    return answer.status === 400 ? [] : this.json(answer, MerkleProof).hashes;
  }

  private note(answer: Answer): string {
    if (answer.status !== 200 || !parseCheckpoint(answer.text)) throw this.unusable(answer);
    return answer.text;
  }

  private json<Value>(answer: Answer, schema: z.ZodType<Value>): Value {
    try {
      if (answer.status === 200) return schema.parse(JSON.parse(answer.text));
    } catch {
      // Reported below, like any other answer that is not the route's.
    }
    throw this.unusable(answer);
  }

  private unusable({ path, status, text }: Answer): Error {
    if (status === 503 && reasonIn(text) === 'rolled_back') {
      return new Finding('rollback', 'The Oracle says that its database was rolled back, and has closed.');
    }
    if (status === 503 && reasonIn(text) === 'archive_unavailable') {
      return new Unavailable('The Oracle cannot read its archive of old entries now.');
    }
    return new Unavailable(`${this.url}${path} gave no usable answer (status ${status}).`);
  }

  private async get(path: string, headers = {}, maxBytes = MAX_ANSWER_BYTES): Promise<Answer> {
    try {
      for (let attempt = 1; ; attempt++) {
        const signal = AbortSignal.timeout(TIMEOUT_MS);
        const response = await fetch(this.url + path, { headers, redirect: 'manual', signal });
        const answer = { path, status: response.status, text: await boundedText(response, maxBytes) };
        if (![429, 503].includes(answer.status) || attempt === MAX_ATTEMPTS) return answer;
        if (reasonIn(answer.text) === 'rolled_back') return answer;
        await sleep(1000);
      }
    } catch (error) {
      throw new Unavailable(`Cannot read from ${this.url}: ${whyFetchFailed(error)}`);
    }
  }
}

function reasonIn(text: string): string | undefined {
  try {
    return Refusal.safeParse(JSON.parse(text)).data?.reason;
  } catch {
    return undefined;
  }
}

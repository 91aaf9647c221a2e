import { randomUUID } from 'node:crypto';
import { appendFileSync, closeSync, fdatasync, fsync, open, openSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import {
  OracleError,
  UnavailableError,
  type DataFlow,
  type GateAnswer,
  type Monitor,
  type Seen,
  type SubmittedTuple,
} from '#sdk';
import { ignore } from '../mcp/waits.ts';

const LONGEST_PAUSE_MS = 5000;

// These may wait for the disk. The other steps reach only the system's cache, sooner than another thread would wake.
const [create, flush, flushData] = [promisify(open), promisify(fsync), promisify(fdatasync)];

/** A call that the gate has let through, and the way to report it. It must be finished, and only once. */
export interface Entry {
  permit: GateAnswer;
  /** Before the effect. A crash from here on leaves evidence that the call may have run. */
  begin(flow: DataFlow): Promise<void>;
  /** It never fails for a full disk, which must not hide the result: the client would repeat the call. */
  finish(seen: Seen): Promise<void>;
}

/**
 * Signed evidence that the Oracle has yet to accept: a file for each action, in which the last whole line counts.
 * It holds no arguments, so nothing can be run again from it.
 */
export class Spool {
  readonly #deliveries = new Set<Promise<void>>();
  readonly #closing = new AbortController();

  private constructor(
    readonly folder: string,
    private readonly monitor: Monitor,
    private readonly warn: (message: string) => void,
  ) {}

  /** Sends what an earlier process left. Only one process may have a folder open. */
  static async open(folder: string, monitor: Monitor, warn: (message: string) => void): Promise<Spool> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const spool = new Spool(folder, monitor, warn);
    for (const name of await spool.#names()) {
      const file = join(folder, name);
      const evidence = lastEvidenceIn(await readFile(file, 'utf8'));
      // With no whole line, `begin` never returned. The Oracle holds the permit, and will show it as unknown.
      if (evidence) spool.#deliver(file, evidence);
      else await rm(file);
    }
    return spool;
  }

  /** Makes the call's file while the gate decides, since that is the slowest step of keeping its evidence. */
  async enter(asked: Promise<GateAnswer>): Promise<Entry> {
    const file = join(this.folder, `${randomUUID()}.jsonl`);
    const created = createDurably(file, this.folder);
    const closeFile = (): Promise<void> => created.then(closeSync).catch(ignore);
    created.catch(ignore);
    const permit = await asked.catch(async (error: unknown) => {
      await closeFile();
      await unlink(file).catch(ignore);
      throw error;
    });
    const append = async (evidence: SubmittedTuple): Promise<void> =>
      appendFileSync(await created, `${JSON.stringify(evidence)}\n`);
    return {
      permit,
      begin: async (flow) => {
        await append(await this.monitor.evidence(permit, { ...flow, outcome: 'unknown' }));
        await flushData(await created);
      },
      finish: async (seen) => {
        try {
          const evidence = await this.monitor.evidence(permit, seen);
          // Not flushed: if the power fails first, the line that stands says `unknown`, which is still true.
          await append(evidence).catch((error: Error) =>
            this.warn(`The evidence of action ${permit.id} is in memory only: ${error.message}`),
          );
          this.#deliver(file, evidence);
        } finally {
          await closeFile();
        }
      },
    };
  }

  /** Lets each delivery end its present try, and says what stays on disk. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#deliveries);
    const { length } = await this.#names().catch(() => []);
    if (length > 0) this.warn(`Evidence that waits in ${this.folder} for the next start: ${length}`);
  }

  /** It starts once the client's answer has left. */
  #deliver(file: string, evidence: SubmittedTuple): void {
    const delivery: Promise<void> = setImmediate()
      .then(() => this.#submit(evidence))
      .then(() => unlink(file).catch(unlessMissing))
      .catch((error: Error) => this.warn(`${file} is kept. ${error.message}`))
      .finally(() => this.#deliveries.delete(delivery));
    this.#deliveries.add(delivery);
  }

  async #submit(evidence: SubmittedTuple): Promise<void> {
    const { signal } = this.#closing;
    for (let pause = 250; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return void (await this.monitor.submit(evidence));
      } catch (error) {
        if (error instanceof OracleError && error.reason === 'already_settled') return;
        if (!(error instanceof UnavailableError) || signal.aborted) throw error;
      }
      await Promise.allSettled([sleep(pause, undefined, { signal })]);
    }
  }

  async #names(): Promise<string[]> {
    return (await readdir(this.folder)).filter((name) => name.endsWith('.jsonl'));
  }
}

/** Resolves with its descriptor. */
async function createDurably(file: string, folder: string): Promise<number> {
  const descriptor = await create(file, 'ax', 0o600);
  try {
    await syncFolder(folder);
    return descriptor;
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

/** A new file outlives a power cut only once its folder has been flushed too. */
export async function syncFolder(folder: string): Promise<void> {
  const descriptor = openSync(folder, 'r');
  await flush(descriptor).finally(() => closeSync(descriptor));
}

function unlessMissing(error: NodeJS.ErrnoException): void {
  if (error.code !== 'ENOENT') throw error;
}

function lastEvidenceIn(text: string): SubmittedTuple | undefined {
  for (const line of text.split('\n').reverse()) {
    try {
      return JSON.parse(line) as SubmittedTuple;
    } catch {
      // A crash tore this line, or it is the empty one at the end.
    }
  }
  return undefined;
}

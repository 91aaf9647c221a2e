import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { ObjectStore } from '../../platform/objects/object-store.ts';
import { objectStoreAt } from '../../platform/objects/open.ts';
import type { ArchiveLocation } from '../../platform/settings/archive-location.ts';
import type { Settings } from '../../platform/settings/settings.ts';
import { decodeObject } from './object-format.ts';
import type { Segment } from './segments.ts';

const TIMEOUT_MS = 30_000;
/** Several times what a segment usually takes at most. */
const SPARE_BYTES = 16 * 2 ** 20;

/** One object is missing or wrong. The store may be well otherwise. */
export class BadObject extends Error {}

/** The archive's objects in one place. Every call ends in time, with an error that says which store failed and why. */
export class ArchiveStore {
  readonly shown: string;
  isClosed = false;
  private readonly objects: ObjectStore;
  private readonly calls = new Set<AbortController>();

  constructor(location: ArchiveLocation, settings: Settings) {
    this.shown = location.shown;
    this.objects = objectStoreAt(location, settings);
  }

  /** The segment's packed blocks, or none if its object is damaged. */
  async read(segment: Segment, timeoutMs = TIMEOUT_MS): Promise<Map<number, Buffer>> {
    // A backup of the store may hold it as it was before an erasure, and so far larger than `bytes`.
    const most = 2 * segment.bytes + SPARE_BYTES;
    const content = await this.call((signal) => this.objects.get(segment.object, most, signal), timeoutMs);
    if (!content) throw new BadObject(`The archive at ${this.shown} lacks the object ${segment.object}.`);
    return decodeObject(segment, content);
  }

  async has(object: string): Promise<boolean> {
    return (await this.call((signal) => this.objects.get(object, 1, signal))) !== undefined;
  }

  write(object: string, content: Buffer): Promise<void> {
    return this.call((signal) => this.objects.put(object, content, signal));
  }

  /** Shows a wrong setting now, and not on the day when the first entries are old enough. */
  async probe(origin: string): Promise<void> {
    const [name, content] = [`${origin}/probe-${randomBytes(4).toString('hex')}`, randomBytes(16)];
    await this.write(name, content);
    const found = await this.call((signal) => this.objects.get(name, content.length, signal));
    // The archive itself needs no right to delete.
    await this.call((signal) => this.objects.remove(name, signal)).catch(() => undefined);
    if (!found?.equals(content))
      throw new Error(`The archive at ${this.shown} does not give back what it was sent.`);
  }

  /** Fails the calls that are under way, and all later ones. */
  close(): void {
    this.isClosed = true;
    for (const call of this.calls) call.abort(new Error('the service is stopping'));
  }

  private async call<Result>(
    work: (signal: AbortSignal) => Promise<Result>,
    timeoutMs = TIMEOUT_MS,
  ): Promise<Result> {
    const call = new AbortController();
    const timer = setTimeout(
      () => call.abort(new Error(`no answer within ${timeoutMs / 1000} s`)),
      timeoutMs,
    );
    const aborted = once(call.signal, 'abort').then(() => Promise.reject(call.signal.reason));
    this.calls.add(call);
    if (this.isClosed) this.close();
    try {
      // A file system, or a source of credentials, may not heed the signal.
      return await Promise.race([aborted, work(call.signal)]);
    } catch (error) {
      const { message } = (call.signal.reason ?? error) as Error;
      throw new Error(`The archive at ${this.shown} cannot be used: ${message}.`);
    } finally {
      clearTimeout(timer);
      this.calls.delete(call);
    }
  }
}

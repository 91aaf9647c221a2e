import { createReadStream } from 'node:fs';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { ObjectStore } from './object-store.ts';

export class Folder implements ObjectStore {
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly root: string) {}

  get(name: string, most: number, signal: AbortSignal): Promise<Buffer | undefined> {
    return this.inTurn(signal, () =>
      buffer(createReadStream(join(this.root, name), { end: most - 1 })),
    ).catch((error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)));
  }

  put(name: string, content: Buffer, signal: AbortSignal): Promise<void> {
    const path = join(this.root, name);
    return this.inTurn(signal, async () => {
      const firstMade = await mkdir(dirname(path), { recursive: true });
      // A writer that hung may still have that file open.
      await rm(`${path}.new`, { force: true });
      await writeFile(`${path}.new`, content, { flag: 'wx', flush: true });
      signal.throwIfAborted();
      await rename(`${path}.new`, path);
      // A crash must not lose the file's name, or that of a new folder above it.
      const top = dirname(firstMade ?? path);
      for (let entry = path; entry.length > top.length; entry = dirname(entry))
        await syncFolder(dirname(entry));
    });
  }

  remove(name: string, signal: AbortSignal): Promise<void> {
    return this.inTurn(signal, () => rm(join(this.root, name), { force: true }));
  }

  /** One at a time, so that a mount that hangs takes only one of the four threads that Node has for slow work. */
  private inTurn<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const result = this.last.then(() => (signal.aborted ? Promise.reject(signal.reason) : work()));
    this.last = result.catch(() => undefined);
    return result;
  }
}

export async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}

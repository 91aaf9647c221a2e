/** Named objects. A name is a path with slashes. No message of an error holds a credential. */
export interface ObjectStore {
  /** The first `most` bytes of the object, or undefined if there is none. */
  get(name: string, most: number, signal: AbortSignal): Promise<Buffer | undefined>;
  /** A reader sees the old content or the new, and the new is durable once this resolves. */
  put(name: string, content: Buffer, signal: AbortSignal): Promise<void>;
  remove(name: string, signal: AbortSignal): Promise<void>;
}

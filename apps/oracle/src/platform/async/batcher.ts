const MAX_BATCH = 64;
/** How long a slow batch may hold up the next. */
const MAX_DELAY_MS = 25;

interface Waiter<Item, Result> {
  item: Item;
  resolve(result: Result | Promise<Result>): void;
  reject(error: unknown): void;
}

/**
 * Lets requests that arrive together share a trip to the database. An item only ever joins a batch that has
 * yet to start, so it sees every commit from before its arrival, as a query of its own would.
 */
export class Batcher<Item, Result> {
  private readonly waiting: Waiter<Item, Result>[] = [];
  private running = 0;
  /** How many items the running batches have. */
  private atWork = 0;
  private isStarting = false;
  private overdue: NodeJS.Timeout | undefined;

  /** `run` answers the items in their order. Up to `lanes` batches run side by side. */
  constructor(
    private readonly lanes: number,
    private readonly run: (items: Item[]) => Promise<(Result | Promise<Result>)[]>,
  ) {}

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ item, resolve, reject });
      this.schedule();
    });
  }

  private schedule(): void {
    if (this.waiting.length === 0 || this.isStarting) return;
    // Most of a batch's cost is the same for one item as for ten. So none starts beside a larger one: it waits, and grows.
    if (this.running < this.lanes && this.waiting.length >= this.atWork) this.startSoon();
    else this.overdue ??= setTimeout(() => this.startSoon(), MAX_DELAY_MS);
  }

  /** After this turn of the event loop, so that what is already on the sockets comes along. */
  private startSoon(): void {
    clearTimeout(this.overdue);
    this.overdue = undefined;
    this.isStarting = true;
    setImmediate(() => {
      this.isStarting = false;
      while (this.waiting.length > 0) void this.serve(this.waiting.splice(0, MAX_BATCH));
    });
  }

  private async serve(batch: Waiter<Item, Result>[]): Promise<void> {
    this.running += 1;
    this.atWork += batch.length;
    try {
      const results = await this.run(batch.map(({ item }) => item));
      if (results.length !== batch.length) throw new Error('A batch must answer each of its items.');
      for (const [index, result] of results.entries()) batch[index]?.resolve(result);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
    this.running -= 1;
    this.atWork -= batch.length;
    this.schedule();
  }
}

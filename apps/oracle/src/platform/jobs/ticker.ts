import { within } from '../telemetry/spans.ts';
import type { Log } from '../telemetry/log.ts';

const POKE_DELAY_MS = 15;
/** Under steady pokes, fewer and larger runs leave more of the machine to requests. */
const REST_MS = 60;

/** Runs a task at an interval and soon after each poke, never twice at once. */
export class Ticker {
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> | undefined;
  private poked = false;
  private started = false;
  private failing = false;
  private restedAt = 0;

  constructor(
    private readonly name: string,
    private readonly intervalMs: number,
    private readonly log: Log,
    private readonly task: () => Promise<unknown>,
  ) {}

  /** A long task asks this between its steps, since `stop` waits for it. */
  get isStopped(): boolean {
    return !this.started;
  }

  start(): void {
    this.started = true;
    this.schedule(0);
  }

  /** The short wait lets one run serve a burst of pokes. */
  poke(): void {
    if (this.poked || !this.started) return;
    this.poked = true;
    if (!this.running) this.schedule(Math.max(POKE_DELAY_MS, this.restedAt - performance.now()));
  }

  async stop(): Promise<void> {
    this.started = false;
    clearTimeout(this.timer);
    await this.running;
  }

  private schedule(delayMs: number): void {
    clearTimeout(this.timer);
    // The timer would otherwise carry the span of whoever poked it into every later run.
    this.timer = within(undefined, () => setTimeout(() => (this.running = this.run()), delayMs));
  }

  private async run(): Promise<void> {
    this.poked = false;
    try {
      await this.task();
      if (this.failing) this.log.info(`${this.name} works again`);
      this.failing = false;
    } catch (error) {
      if (!this.failing) this.log.error(`${this.name} failed, and will keep trying`, error);
      this.failing = true;
    }
    this.running = undefined;
    this.restedAt = performance.now() + REST_MS;
    if (this.started) this.schedule(this.poked ? REST_MS : this.intervalMs);
  }
}

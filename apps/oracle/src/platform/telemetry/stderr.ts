const BUFFER_CHARACTERS = 8192;
const FLUSH_MS = 100;
/** Node keeps in memory whatever a pipe's reader has yet to take, without any limit. */
const MAX_BACKLOG = 16 * 2 ** 20;

/**
 * Standard error, with a buffer. Lines that cannot be written, as to a closed pipe or a full disk, are dropped.
 * pino's own buffer is no use here: at exit it retries a failed write for ever.
 */
export class BufferedStderr {
  private pending = '';
  private dropped = 0;

  constructor() {
    process.stderr.on('error', () => undefined);
    process.once('exit', () => this.flush());
    setInterval(() => this.flush(), FLUSH_MS).unref();
  }

  write(line: string): void {
    if (process.stderr.writableLength > MAX_BACKLOG) {
      this.dropped += 1;
      return;
    }
    this.pending += this.dropped > 0 ? noticeOf(this.dropped) + line : line;
    this.dropped = 0;
    if (this.pending.length >= BUFFER_CHARACTERS) this.flush();
  }

  flush(): void {
    if (this.pending !== '') process.stderr.write(this.pending);
    this.pending = '';
  }
}

function noticeOf(dropped: number): string {
  const msg = 'Log lines were dropped, because their reader fell behind';
  return `${JSON.stringify({ level: 'warn', time: new Date().toISOString(), dropped, msg })}\n`;
}

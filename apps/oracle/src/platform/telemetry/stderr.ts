const BUFFER_CHARACTERS = 8192;
const FLUSH_MS = 100;

/**
 * Standard error, with a buffer. Lines that cannot be written, as to a closed pipe or a full disk, are dropped.
 * pino's own buffer is no use here: at exit it retries a failed write for ever.
 */
export class BufferedStderr {
  private pending = '';

  constructor() {
    process.stderr.on('error', () => undefined);
    process.once('exit', () => this.flush());
    setInterval(() => this.flush(), FLUSH_MS).unref();
  }

  write(line: string): void {
    this.pending += line;
    if (this.pending.length >= BUFFER_CHARACTERS) this.flush();
  }

  flush(): void {
    if (this.pending !== '') process.stderr.write(this.pending);
    this.pending = '';
  }
}

import { pino, stdTimeFunctions, type Logger } from 'pino';
import { traceFields } from './spans.ts';
import { BufferedStderr } from './stderr.ts';

/** The logs of one process share it. */
let stderr: BufferedStderr | undefined;

/** JSON lines on standard error. Standard output is for the operator, and shows the admin key once. */
export class Log {
  private readonly pino: Logger;
  private readonly output = (stderr ??= new BufferedStderr());

  constructor(level: string) {
    const formatters = { level: (label: string): object => ({ level: label }) };
    this.pino = pino(
      { level, formatters, timestamp: stdTimeFunctions.isoTime, mixin: traceFields },
      this.output,
    );
  }

  /** These alone are buffered: a write for each would be a tenth of the cost of a check. */
  request(level: 'info' | 'debug', fields: object): void {
    this.pino[level](fields, 'request');
  }

  info(message: string, fields: object = {}): void {
    this.pino.info(fields, message);
    this.output.flush();
  }

  warn(message: string, fields: object = {}): void {
    this.pino.warn(fields, message);
    this.output.flush();
  }

  error(message: string, error: unknown, fields: object = {}): void {
    this.pino.error({ ...fields, error: describe(error) }, message);
    this.output.flush();
  }

  /** For an error that ordinary use brings about, and that the service deals with by itself. */
  expectedError(message: string, error: unknown, fields: object = {}): void {
    this.info(message, { ...fields, error: { ...describe(error), stack: undefined } });
  }
}

/** Only these three members are kept: drivers hang query parameters and passwords on their errors. */
function describe(error: unknown): object {
  const { message, code, stack } = error as NodeJS.ErrnoException;
  return { message, code, stack };
}

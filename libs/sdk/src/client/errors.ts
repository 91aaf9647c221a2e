import type { Hold } from './hold.ts';
import type { ProblemDocument } from './wire.ts';

export type Explanation = Pick<ProblemDocument, 'code' | 'detail'> & Partial<ProblemDocument>;

/** Branch on `code` and `reason`. The message holds the whole explanation, for a person or a model. */
export class OracleError extends Error {
  override readonly name: string = 'OracleError';
  readonly code: string;
  readonly reason: string | undefined;
  /** Undefined when the SDK itself decided, or no answer came. */
  readonly status: number | undefined;
  readonly tokens: readonly string[];

  constructor(
    readonly problem: Explanation,
    options?: ErrorOptions,
  ) {
    super(messageOf(problem), options);
    this.code = problem.code;
    this.reason = problem.reason;
    this.status = problem.status;
    this.tokens = problem.tokens ?? [];
  }
}

/** A decision: the answer is no, and asking again will not change it. */
export class RefusedError extends OracleError {
  override readonly name = 'RefusedError';
}

export class InvalidRequestError extends OracleError {
  override readonly name = 'InvalidRequestError';
}

export class AuthenticationError extends OracleError {
  override readonly name = 'AuthenticationError';
}

export class NotFoundError extends OracleError {
  override readonly name = 'NotFoundError';
}

export class ConflictError extends OracleError {
  override readonly name = 'ConflictError';
}

/** No decision came, even after the retries. A write may or may not have happened. */
export class UnavailableError extends OracleError {
  override readonly name = 'UnavailableError';
}

/** The wait for a person ended with no decision. `reason` is `timeout` or `aborted`. */
export class UndecidedError extends OracleError {
  override readonly name = 'UndecidedError';
  /** Undefined if the signal had fired before anything was asked. */
  readonly hold: Hold | undefined;

  constructor(problem: Explanation, { hold, cause }: ErrorOptions & { hold?: Hold }) {
    super(problem, cause === undefined ? {} : { cause });
    this.hold = hold;
  }
}

/** A tool throws this to say that it had no effect, as when a provider turns it away. Its cost is not charged. */
export class NotExecutedError extends Error {
  override readonly name = 'NotExecutedError';
}

const BY_STATUS: Record<number, typeof OracleError> = {
  400: InvalidRequestError,
  401: AuthenticationError,
  403: RefusedError,
  404: NotFoundError,
  409: ConflictError,
  412: ConflictError,
  413: InvalidRequestError,
  429: UnavailableError,
};

export function errorOf(problem: Explanation & { status: number }): OracleError {
  return new (BY_STATUS[problem.status] ?? (problem.status >= 500 ? UnavailableError : OracleError))(problem);
}

export function misuse(detail: string): InvalidRequestError {
  return new InvalidRequestError({ code: 'INVALID_REQUEST', detail });
}

export async function unlessNotFound<Found>(reading: Promise<Found>): Promise<Found | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof NotFoundError) return undefined;
    throw error;
  }
}

/** What `error` says, whatever was thrown. */
export function reasonOf(error: unknown): string {
  const { message = String(error) }: Partial<Error> = Object(error);
  return message;
}

function messageOf({ code, reason, detail, tokens, errors = [], approval_id }: Explanation): string {
  const fields = errors.map(({ path, message }) => `${path} ${message}`);
  return [
    `${code}${reason ? ` (${reason})` : ''}: ${detail}`,
    ...fields.filter((field) => !detail.includes(field)).map((field) => `${field}.`),
    ...(tokens?.length ? [`Tokens: ${tokens.join(', ')}`] : []),
    ...(approval_id && !detail.includes(approval_id) ? [`Approval: ${approval_id}`] : []),
  ].join(' ');
}

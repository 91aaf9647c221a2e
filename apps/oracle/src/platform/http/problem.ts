import type { ProblemDocument, Refusal } from '#protocol/wire';

export type ProblemMembers = Omit<ProblemDocument, 'type' | 'title' | 'status' | 'request_id'>;

/** An answer other than success, as RFC 9457 will carry it. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    readonly members: ProblemMembers,
    readonly headers: Record<string, string> = {},
  ) {
    super(members.detail);
  }
}

export interface FieldError {
  path: string;
  message: string;
}

const ERRORS_IN_DETAIL = 3;
const MAX_ERRORS = 20;

export function invalid(...errors: FieldError[]): Problem {
  const sentences = errors
    .slice(0, ERRORS_IN_DETAIL)
    .map(({ path, message }) => `${path || 'The body'} ${message}.`);
  if (errors.length > ERRORS_IN_DETAIL) sentences.push(`There are ${errors.length - ERRORS_IN_DETAIL} more.`);
  return new Problem(400, {
    code: 'INVALID_REQUEST',
    detail: sentences.join(' '),
    errors: errors.slice(0, MAX_ERRORS),
  });
}

export function unauthenticated(reason: string, detail: string, challenge = 'Bearer'): Problem {
  return new Problem(401, { code: 'UNAUTHENTICATED', reason, detail }, { 'www-authenticate': challenge });
}

export function forbidden(reason: string, detail: string): Problem {
  return new Problem(403, { code: 'FORBIDDEN', reason, detail });
}

export function refused(refusal: Refusal, more: Partial<ProblemMembers> = {}): Problem {
  return new Problem(403, { ...refusal, ...more });
}

/** Also the answer for what exists but is not the caller's to see. */
export function notFound(what: string): Problem {
  return new Problem(404, { code: 'NOT_FOUND', detail: `No such ${what} is visible to you. Check the id.` });
}

export function conflict(reason: string, detail: string, more: Partial<ProblemMembers> = {}): Problem {
  return new Problem(409, { code: 'CONFLICT', reason, detail, ...more });
}

export function tooLarge(detail: string): Problem {
  return new Problem(413, { code: 'PAYLOAD_TOO_LARGE', detail });
}

export function rateLimited(perSecond: number): Problem {
  const detail = `You may make ${perSecond} requests a second. Wait, then try again.`;
  return new Problem(429, { code: 'RATE_LIMITED', detail }, { 'retry-after': '1' });
}

export function unavailable(detail: string, reason?: string): Problem {
  return new Problem(503, { code: 'UNAVAILABLE', reason, detail }, { 'retry-after': '1' });
}

export function databaseSilent(): Problem {
  return unavailable('The database does not answer. Try again shortly.', 'database_silent');
}

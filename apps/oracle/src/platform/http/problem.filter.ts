import { STATUS_CODES } from 'node:http';
import { HttpException } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { ProblemDocument } from '#protocol/wire';
import { isTransient, isUniqueViolation } from '../database/errors.ts';
import type { Log } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { MAX_BODY_BYTES } from './json-body.ts';
import { conflict, Problem, tooLarge, unavailable } from './problem.ts';
import { noSuchRoute } from './unrouted.ts';

/** The one place where errors become statuses. */
export class ProblemFilter {
  constructor(
    private readonly log: Log,
    private readonly metrics: Metrics,
  ) {}

  answer(error: unknown, reply: FastifyReply): void {
    const problem = problemFor(error);
    const { status, members } = problem;
    const request_id = reply.request.id;
    // A 503 with a reason is a refusal that the service chose. It has no cause to log, and comes by the thousand.
    const isShed = status === 503 && members.reason !== undefined;
    if (status >= 500 && !isShed) this.log.error('A request failed', error, { request_id });
    if (members.code === 'CHAIN_INTEGRITY_FAILURE') {
      this.log.warn('Security event: a chain failed verification', { request_id, ...members });
    }
    this.metrics.refusals.inc({ code: members.code });
    this.send(problem, reply);
  }

  protected send({ status, members, headers }: Problem, reply: FastifyReply): void {
    const request_id = reply.request.id;
    const title = STATUS_CODES[status] ?? 'Error';
    const document: ProblemDocument = { type: 'about:blank', title, status, ...members, request_id };
    // The route may have allowed caching before it failed.
    void reply.header('cache-control', 'no-store');
    void reply.status(status).headers(headers).type('application/problem+json').send(document);
  }
}

function problemFor(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (isUniqueViolation(error))
    return conflict('id_in_use', 'That id belongs to something else. Choose a new UUID.');
  if (isTransient(error)) return unavailable('The database is busy or out of reach. Try again shortly.');
  const status =
    error instanceof HttpException ? error.getStatus() : (error as { statusCode?: number }).statusCode;
  if (status === 404) return noSuchRoute();
  if (status === 413) return tooLarge(`The body is over ${MAX_BODY_BYTES / 1024} KiB. Send less.`);
  if (status === 415) {
    const detail = 'Send the body as JSON, with the header Content-Type: application/json.';
    return new Problem(415, { code: 'UNSUPPORTED_MEDIA_TYPE', detail });
  }
  if (status !== undefined && status >= 400 && status < 500) {
    return new Problem(400, { code: 'INVALID_REQUEST', detail: (error as Error).message });
  }
  return new Problem(500, {
    code: 'INTERNAL_ERROR',
    detail: "The Oracle's log has the cause, by request_id.",
  });
}

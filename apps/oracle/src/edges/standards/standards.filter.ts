import type { FastifyReply } from 'fastify';
import { ProblemFilter } from '../../platform/http/problem.filter.ts';
import { Problem } from '../../platform/http/problem.ts';
import { sendOAuthError } from './oauth-errors.ts';
import { standardOf } from './routes.ts';

/** Sends an error in the form that its route's standard asks for. */
export class StandardsFilter extends ProblemFilter {
  protected override send(problem: Problem, reply: FastifyReply): void {
    const standard = standardOf(reply.request.routeOptions.url);
    if (standard === 'oauth') return sendOAuthError(problem, reply);
    // AuthZEN's only status for a bad request is 400.
    const isWrongType = standard === 'authzen' && problem.status === 415;
    super.send(isWrongType ? new Problem(400, problem.members, problem.headers) : problem, reply);
  }
}

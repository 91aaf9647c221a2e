import { Catch, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Caller } from '../access/caller.ts';
import type { Database } from '../../platform/database/database.ts';
import type { ProblemFilter } from '../../platform/http/problem.filter.ts';
import { Problem } from '../../platform/http/problem.ts';
import { findErased } from './erased.ts';

type Request = FastifyRequest<{ Params: { id?: string } }> & { caller?: Caller };

const KINDS = ['agent', 'intent', 'task', 'action', 'approval', 'cascade'] as const;

/**
 * Turns the 404 for something erased into a 410, so that no handler has to know of erasure. Unlike an
 * interceptor, it costs a request that succeeds nothing.
 */
@Catch()
export class ErasedFilter implements ExceptionFilter {
  constructor(
    private readonly problems: ProblemFilter,
    private readonly database: Database,
  ) {}

  async catch(error: unknown, host: ArgumentsHost): Promise<void> {
    const http = host.switchToHttp();
    const isMissing = error instanceof Problem && error.status === 404;
    const gone = isMissing
      ? await this.gone(http.getRequest()).catch((failure: unknown) => failure)
      : undefined;
    this.problems.answer(gone ?? error, http.getResponse<FastifyReply>());
  }

  private async gone({ routeOptions, params, caller }: Request): Promise<Problem | undefined> {
    const kind = KINDS.find((each) => routeOptions.url?.startsWith(`/v1/${each}s/:id`));
    if (!kind || !params.id || !caller) return undefined;
    const erased = await findErased(this.database.sql, caller, kind, params.id);
    if (!erased) return undefined;
    const detail = `Its tree was erased under the retention policy. GET /v1/chains/${erased.chainId}/receipt proves what is left.`;
    return new Problem(410, { code: 'ERASED', detail });
  }
}

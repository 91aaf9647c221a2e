import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Caller } from './core/access/caller.ts';
import type { Resources } from './store/startup/resources.ts';
import type { CoherenceModel } from './core/coherence/coherence-model.ts';
import { appModule } from './app.module.ts';
import { ErasedFilter } from './core/retention/erased.filter.ts';
import { closeOnRollback } from './core/rollback/request-hooks.ts';
import { RollbackWatch } from './core/rollback/watch.ts';
import { traceRequests } from './platform/telemetry/requests.ts';
import { LoadShedder } from './platform/http/load-shedder.ts';
import { answerClientError, MAX_HEADER_BYTES } from './platform/http/client-errors.ts';
import { serveConsole } from './platform/http/console.ts';
import { MAX_BODY_BYTES, parseJsonBody } from './platform/http/json-body.ts';
import { serveApiConsole } from './platform/http/openapi.ts';
import type { ProblemFilter } from './platform/http/problem.filter.ts';
import { StandardsFilter } from './edges/standards/standards.filter.ts';
import { followStandards } from './edges/standards/routes.ts';
import { isUnrouted, unrouted } from './platform/http/unrouted.ts';
import { SchemaPipe, strayQuery } from './platform/http/validation.ts';

const SAFE_REQUEST_ID = /^[\w.:-]{1,100}$/;

const HEADERS = {
  // Answers hold secrets and live authority.
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'content-security-policy':
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
};

export async function createServer(
  resources: Resources,
  model: CoherenceModel,
): Promise<NestFastifyApplication> {
  const problems = new StandardsFilter(resources.log, resources.metrics);
  const adapter = new FastifyAdapter({
    bodyLimit: MAX_BODY_BYTES,
    http: { maxHeaderSize: MAX_HEADER_BYTES },
    requestTimeout: 30_000,
    // Long enough that a secret pasted in place of an id reaches the route, which says what is wrong.
    routerOptions: { maxParamLength: 1000 },
    // A request that reaches a closing server is still answered, on a connection that then closes.
    return503OnClosing: false,
    genReqId: requestIdOf,
    clientErrorHandler: answerClientError,
    frameworkErrors: (error: Error, _request: unknown, reply: unknown) =>
      problems.answer(error, reply as FastifyReply),
  });
  const app = await NestFactory.create<NestFastifyApplication>(appModule(resources, model), adapter, {
    logger: false,
    bodyParser: false,
    abortOnError: false,
  });
  readStrictJson(adapter.getInstance());
  if (resources.settings.traceProtocol) traceRequests(adapter.getInstance());
  observeRequests(adapter.getInstance(), resources);
  closeOnRollback(adapter.getInstance(), app.get(RollbackWatch), problems);
  forgetCallers(adapter.getInstance());
  releaseOnAnswer(adapter.getInstance(), app.get(LoadShedder));
  followStandards(adapter.getInstance());
  refuseUnrouted(adapter.getInstance(), problems);
  refuseQueryOnWrites(adapter.getInstance(), problems);
  app.useGlobalPipes(new SchemaPipe());
  app.useGlobalFilters(new ErasedFilter(problems, resources.database));
  if (resources.settings.servesApi) serveApiConsole(app);
  if (resources.settings.servesApi) serveConsole(adapter.getInstance());
  return app;
}

function requestIdOf({ headers }: Pick<IncomingMessage, 'headers'>): string {
  const given = headers['x-request-id'];
  return typeof given === 'string' && SAFE_REQUEST_ID.test(given) ? given : randomUUID();
}

function readStrictJson(fastify: FastifyInstance): void {
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser(
    'application/json',
    { parseAs: 'buffer' },
    async (_request: FastifyRequest, body: Buffer) => parseJsonBody(body),
  );
}

/**
 * Nest keeps each answered request in a WeakMap until the next full collection. An agent's whole lineage would stay
 * with it, and be copied by every collection before that one. Add it after the hooks that read the caller.
 */
function forgetCallers(fastify: FastifyInstance): void {
  fastify.addHook('onResponse', (request, _reply, done) => {
    request.setDecorator('caller', null);
    done();
  });
}

function releaseOnAnswer(fastify: FastifyInstance, shedder: LoadShedder): void {
  fastify.decorateRequest('isCounted', false);
  fastify.addHook('onSend', (request, _reply, _payload, done) => {
    shedder.leave(request);
    done();
  });
}

/** Before the body is read, whose faults would hide this one. */
function refuseUnrouted(fastify: FastifyInstance, problems: ProblemFilter): void {
  fastify.addHook('onRequest', (request, reply, done) =>
    isUnrouted(request) ? problems.answer(unrouted(request), reply) : done(),
  );
}

/** Ignored, `?dry_run=true` would let a real revocation through. */
function refuseQueryOnWrites(fastify: FastifyInstance, problems: ProblemFilter): void {
  fastify.addHook('onRequest', ({ method, routeOptions, query }, reply, done) => {
    const takesNone = method !== 'GET' && method !== 'HEAD' && routeOptions.url?.startsWith('/v1/');
    const problem = takesNone && strayQuery(query as object);
    return problem ? problems.answer(problem, reply) : done();
  });
}

function observeRequests(fastify: FastifyInstance, { log, metrics }: Resources): void {
  fastify.decorateRequest('caller', null);
  fastify.addHook('onRequest', (request, reply, done) => {
    void reply.headers(HEADERS).header('x-request-id', request.id);
    done();
  });
  fastify.addHook('onResponse', (request, reply, done) => {
    // The route's pattern, never the URL: what a caller typed there may be a secret.
    const labels = {
      method: request.method,
      route: request.routeOptions.url ?? 'none',
      status: reply.statusCode,
    };
    metrics.requestSeconds.observe(labels, reply.elapsedTime / 1000);
    const caller = (request as { caller?: Caller | null }).caller?.id;
    const fields = { request_id: request.id, ...labels, caller, ms: Math.round(reply.elapsedTime * 10) / 10 };
    log.request(labels.route.startsWith('/v1/') ? 'info' : 'debug', fields);
    done();
  });
}

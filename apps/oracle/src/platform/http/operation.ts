import { applyDecorators, HttpCode, Param, Res, SetMetadata, UseInterceptors } from '@nestjs/common';
import { ApiExtension, ApiHeader, ApiOperation, ApiResponse, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import type { z } from 'zod';
import { Id, ProblemDocument, type Role } from '#protocol/wire';
import type { Lane } from './load-shedder.ts';
import { SEND_VERSION } from './versions.ts';

/** Any agent, any principal, or a principal with that role. The handler then asks whose agent it is. */
export type CallerKind = 'agent' | 'principal' | Role;

export interface OperationSpec {
  tag: string;
  summary: string;
  description?: string;
  callers: 'anyone' | readonly CallerKind[];
  /** A schema for JSON, or a media type. The first status is the usual one. */
  answers: Record<number, z.ZodType | string>;
  /** Where a standard has its own form of error. */
  errors?: z.ZodType;
  /** What takes authority away is `never` limited, or has an allowance of its `own`. */
  rateLimit?: 'never' | 'own';
  /**
   * Only `ordinary` is shed under overload. The default is `urgent` where the rate is never limited. An agent's
   * orders on itself are always ordinary.
   */
  lane?: Lane;
  /** A POST that only reads, and so need not queue behind its owner's writes. */
  takesNoLock?: true;
  /** Agents call it all the time. See `sendsItself`. */
  frequent?: true;
  /** Its handler returns a `Versioned` answer. */
  versioned?: true;
  /** Its handler takes a `@Precondition()`. */
  conditional?: true;
}

export const OPERATION = Symbol('operation');

const NOTICE_EVENT = {
  type: 'object',
  description: 'Each event of the stream.',
  properties: {
    id: { type: 'string', description: 'Its index in the ledger.' },
    event: { type: 'string' },
    data: {
      type: 'string',
      contentMediaType: 'application/json',
      contentSchema: { $ref: '#/components/schemas/Notice' },
    },
  },
};

const ETAG = {
  ETag: { description: 'Its version, to send as `If-Match` with an edit.', schema: { type: 'string' } },
} as const;

const CONDITIONS = {
  'If-Match': 'The `ETag` that you read, a list of them, or `*`. If it has changed since, the answer is 412.',
  'If-None-Match': 'With `*`, the answer is 412 if it exists already.',
};

/** Declares a route once, for the guard and for openapi.yaml. The guard refuses a route without it. */
export function Operation(spec: OperationSpec): MethodDecorator {
  const { tag, summary, callers, answers } = spec;
  const who = `**Callers:** ${callers === 'anyone' ? callers : callers.join(', ')}.`;
  const description = spec.description ? `${spec.description}\n\n${who}` : who;
  const security = callers === 'anyone' ? [] : schemesFor(callers);
  return applyDecorators(
    // First, since the others describe the function that it puts in place.
    ...(spec.frequent ? [sendsItself] : []),
    SetMetadata(OPERATION, spec),
    HttpCode(Number(Object.keys(answers)[0])),
    ApiTags(tag),
    ApiOperation({ summary, description, security }),
    ApiExtension('x-callers', callers === 'anyone' ? [callers] : callers),
    ...Object.entries(answers).map(([status, answer]) => responseOf(Number(status), answer, spec)),
    ...(spec.versioned ? [UseInterceptors(SEND_VERSION)] : []),
    ...(spec.conditional ? conditionsOf() : []),
    ApiResponse({
      status: 'default',
      description: 'A problem. See `code`.',
      standardSchema: spec.errors ?? ProblemDocument,
    }),
  );
}

/** The `{id}` of a path. */
export function PathId(): ParameterDecorator {
  return Param('id', { schema: Id });
}

/**
 * Nest keeps each answer that it sends, and its request, in a WeakMap until the next full collection. Every collection
 * before that one copies them, which costs a check a tenth of its time. So this hands the answer to Fastify directly.
 */
const sendsItself: MethodDecorator = (controller, name, descriptor: PropertyDescriptor) => {
  const handler: (...args: unknown[]) => unknown = descriptor.value;
  Res()(controller, name, handler.length);
  async function send(this: unknown, ...args: unknown[]): Promise<void> {
    const reply = args.pop() as FastifyReply;
    void reply.send(await handler.apply(this, args));
  }
  // Nest finds a handler's parameters by its name.
  descriptor.value = Object.defineProperty(send, 'name', { value: name });
};

function schemesFor(callers: readonly CallerKind[]): Record<string, string[]>[] {
  return callers.includes('agent') ? [{ bearer: [] }, { dpop: [] }] : [{ bearer: [] }];
}

function conditionsOf(): MethodDecorator[] {
  return [
    ...Object.entries(CONDITIONS).map(([name, description]) =>
      ApiHeader({ name, description, required: false }),
    ),
    ApiResponse({
      status: 412,
      description: 'A condition failed. Nothing was changed.',
      standardSchema: ProblemDocument,
    }),
  ];
}

function responseOf(
  status: number,
  answer: z.ZodType | string,
  { versioned }: OperationSpec,
): MethodDecorator {
  const description = { 201: 'Created.', 202: 'Held for review.' }[status] ?? 'Done.';
  if (typeof answer !== 'string')
    return ApiResponse({ status, description, standardSchema: answer, ...(versioned && { headers: ETAG }) });
  const schema = answer === 'text/event-stream' ? NOTICE_EVENT : { type: 'string' };
  return ApiResponse({ status, description, content: { [answer]: { schema } } });
}

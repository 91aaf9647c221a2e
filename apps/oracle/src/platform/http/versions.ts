// Conditional edits (RFC 9110 §13). A version is a digest of what can be edited, so none is stored or can be forgotten.
import {
  createParamDecorator,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { map, type Observable } from 'rxjs';
import { digestOf } from '#protocol/wire';
import { Problem } from './problem.ts';

/** What the handler of a `versioned` operation returns. The version goes out as the `ETag`. */
export interface Versioned<Body> {
  body: Body;
  version: string;
}

const VERSION_LENGTH = 32;
const ENTITY_TAG = /(?:W\/)?"([^"]*)"/g;

export function versionOf(state: unknown): string {
  return digestOf(state).slice(-VERSION_LENGTH);
}

export const SEND_VERSION: NestInterceptor<Versioned<unknown>> = {
  intercept(context: ExecutionContext, next: CallHandler<Versioned<unknown>>): Observable<unknown> {
    const reply = context.switchToHttp().getResponse<FastifyReply>();
    return next.handle().pipe(
      map(({ body, version }) => {
        void reply.header('etag', `"${version}"`);
        return body;
      }),
    );
  },
};

/** Throws a 412 unless the request may change that version, which is undefined for what does not exist. Call it under the lock. */
export type Precondition = (current: string | undefined) => void;

export const Precondition = createParamDecorator(
  (_data: unknown, context: ExecutionContext): Precondition => {
    const { 'if-match': wanted, 'if-none-match': unwanted } = context
      .switchToHttp()
      .getRequest<FastifyRequest>().headers;
    return (current) => {
      if (wanted !== undefined && !names(wanted, current, 'If-Match')) throw changed(current);
      if (unwanted !== undefined && names(unwanted, current, 'If-None-Match')) {
        throw failed('exists', 'It exists already, so nothing was changed. To replace it, read it first.');
      }
    };
  },
);

/**
 * A proxy that compresses an answer marks its tag as weak, or appends the coding, as in `"…-gzip"`. Either still
 * names the same version, so the comparison is looser than the strong one of RFC 9110.
 */
function names(header: string, current: string | undefined, name: string): boolean {
  if (header === '*') return current !== undefined;
  if (!/^[\s,]*$/.test(header.replaceAll(ENTITY_TAG, ''))) {
    const detail = `${name} cannot be read, so nothing was changed. Send * or the ETag as it came, with its double quotes.`;
    throw failed('malformed', detail);
  }
  return [...header.matchAll(ENTITY_TAG)].some(
    ([, tag = '']) => tag.replace(/-(gzip|br|zstd|deflate)$/, '') === current,
  );
}

function changed(current: string | undefined): Problem {
  return current === undefined
    ? failed('missing', 'It does not exist, or was removed since you read it. Nothing was changed.')
    : failed(
        'changed',
        'It has changed since you read it, so this request changed nothing. If it is a retry, the change may be your own. Read it again, and send the new ETag as If-Match.',
      );
}

function failed(reason: string, detail: string): Problem {
  return new Problem(412, { code: 'PRECONDITION_FAILED', reason, detail });
}

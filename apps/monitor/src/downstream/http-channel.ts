import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { exactJson } from '#protocol/wire';
import { HEADER_MISMATCH, METHOD_NOT_FOUND, MISSING_CAPABILITY } from '../mcp/errors.ts';
import type { Message } from '../mcp/messages.ts';
import type { Channel } from './session.ts';

/** Proxies close a connection that stays silent. */
const KEEP_ALIVE_MS = 15_000;

/** The errors to which the modern revision gives a status. */
const STATUSES = new Map([
  [METHOD_NOT_FOUND, 404],
  [HEADER_MISMATCH, 400],
  [MISSING_CAPABILITY, 400],
]);

/** One response: plain JSON if the answer is all there is to say, since that is quicker to read, or else an event stream. */
export class HttpChannel implements Channel {
  readonly closed: AbortSignal;

  constructor(
    private readonly response: ServerResponse,
    readonly headers: IncomingHttpHeaders,
    private readonly form: 'modern' | 'legacy' | 'stream',
  ) {
    const closing = new AbortController();
    this.closed = closing.signal;
    if (response.destroyed) closing.abort();
    const timer = response.destroyed
      ? undefined
      : setInterval(() => this.#write(': keep-alive\n\n'), KEEP_ALIVE_MS);
    response.on('close', () => {
      clearInterval(timer);
      if (!response.writableEnded) closing.abort();
    });
  }

  send(message: Message): void {
    const { form, response } = this;
    if (form !== 'stream' && message.method === undefined && !response.headersSent)
      return sendJson(
        response,
        (form === 'modern' && STATUSES.get(message.error?.code ?? 0)) || 200,
        message,
      );
    this.#write(`event: message\ndata: ${exactJson({ jsonrpc: '2.0', ...message })}\n\n`);
  }

  /** Shows the client at once that the stream is open. */
  streaming(): this {
    this.#write(': open\n\n');
    return this;
  }

  end(hadRequest: boolean): void {
    // A cancelled request gets no answer, and so an empty stream.
    if (!this.response.headersSent && hadRequest) this.streaming();
    if (!this.response.headersSent) this.response.writeHead(202);
    this.response.end();
  }

  #write(text: string): void {
    const { response } = this;
    if (response.writableEnded || response.destroyed) return;
    if (!response.headersSent)
      response.writeHead(200, {
        'content-type': 'text/event-stream',
        'cache-control': 'no-cache, no-transform',
        'x-accel-buffering': 'no',
      });
    response.write(text);
  }
}

export function sendJson(response: ServerResponse, status: number, message: Message): void {
  const body = exactJson({ jsonrpc: '2.0', ...message });
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
  });
  response.end(body);
}

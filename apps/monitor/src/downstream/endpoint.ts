import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostHeaderValidation, originValidation } from '@modelcontextprotocol/node';
import {
  isJsonContentType,
  localhostAllowedHostnames,
  type Implementation,
} from '@modelcontextprotocol/server';
import type { MonitorProxy } from '../gateway/proxy.ts';
import { abilitiesOf } from '../mcp/abilities.ts';
import { REFUSED, RpcError } from '../mcp/errors.ts';
import { readAll } from '../mcp/lines.ts';
import { errorAnswer, TOO_LARGE } from '../mcp/messages.ts';
import { readMessages } from './classify.ts';
import { Dispatcher } from './dispatcher.ts';
import { HttpChannel, sendJson } from './http-channel.ts';
import { Intake, type Holding } from './intake.ts';
import { Sessions } from './sessions.ts';

const PATH = '/mcp';
const LINGER_MS = 1000;
const SESSION = 'mcp-session-id';

interface Exchange {
  token: string;
  request: IncomingMessage;
  response: ServerResponse;
}

type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

/** Streamable HTTP. Each request shows its token. */
export class Endpoint {
  #handle: Handler = (_request, response) => refuse(response, 503, 'The monitor is starting.');
  readonly #server = createServer((request, response) => void this.#handle(request, response));

  /** It answers 503 until `serve`, so that a port that is taken shows before anything is set up. */
  async listen(host: string, port: number): Promise<void> {
    await once(this.#server.listen(port, host), 'listening');
  }

  get port(): number {
    return this.#address.port;
  }

  get #address(): AddressInfo {
    return this.#server.address() as AddressInfo;
  }

  get url(): string {
    const { address } = this.#address;
    const host = ['0.0.0.0', '::'].includes(address) ? '127.0.0.1' : address;
    return `http://${host.includes(':') ? `[${host}]` : host}:${this.port}${PATH}`;
  }

  serve(proxy: MonitorProxy, info: Implementation, publicUrl = this.url): void {
    // Against DNS rebinding: a page that has pointed its own name at this address still sends that name.
    const hosts = [...localhostAllowedHostnames(), new URL(this.url).hostname, new URL(publicUrl).hostname];
    const guards = [hostHeaderValidation(hosts), originValidation(hosts)];
    const [dispatcher, sessions, intake] = [new Dispatcher(proxy, info), new Sessions(proxy), new Intake()];
    this.#handle = async (request, response) => {
      if (!guards.every((passes) => passes(request, response))) return;
      if (request.url?.split('?')[0] !== PATH) return refuse(response, 404, `The monitor is at ${PATH}.`);
      const token = await admitted(proxy, request, response);
      if (token === undefined) return;
      const exchange = { token, request, response };
      if (request.method !== 'POST') return manageSession(exchange, sessions);
      const holding = intake.open(token);
      await post(exchange, holding, dispatcher, sessions).catch(() => response.destroy());
      holding.release();
    };
  }

  stopAccepting(): void {
    this.#handle = (_request, response) => refuse(response, 503, 'The monitor is stopping.');
  }

  /** Answers that are on their way get a moment to leave. */
  async close(): Promise<void> {
    const timer = setTimeout(() => this.#server.closeAllConnections(), LINGER_MS);
    await new Promise((resolve) => this.#server.close(resolve));
    clearTimeout(timer);
  }
}

/** Returns the request's token if it is accepted. Otherwise it sends the refusal. */
async function admitted(
  proxy: MonitorProxy,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<string | undefined> {
  const token = /^Bearer +(oracle_mtoken_[\w-]{1,200})$/i.exec(request.headers.authorization ?? '')?.[1];
  try {
    if (token !== undefined && (await proxy.admits(token))) return token;
    response.setHeader('www-authenticate', 'Bearer error="invalid_token"');
    const wanted = proxy.servesAnyAgent
      ? 'a monitor token for this monitor'
      : "the grant's token. To serve other agents, start the monitor with --any-agent";
    refuse(response, 401, `Send "Authorization: Bearer" with ${wanted}.`);
  } catch {
    refuse(response, 503, 'The Oracle could not vouch for the token. Try again later.');
  }
  return undefined;
}

async function post(
  { token, request, response }: Exchange,
  holding: Holding,
  dispatcher: Dispatcher,
  sessions: Sessions,
): Promise<void> {
  const { headers } = request;
  if (!isJsonContentType(headers['content-type'])) return refuse(response, 415, 'Send application/json.');
  const text = await readAll(request, holding.take);
  if (text === undefined && !holding.take(0))
    return refuse(
      response.setHeader('retry-after', 1),
      429,
      'Too many large requests are under way. Try again.',
    );
  if (text === undefined) return refuse(response, 413, `The request is ${TOO_LARGE}.`);
  const read = readMessages(text, headers);
  if ('refusal' in read) return sendJson(response, 400, read.refusal);
  const { isModern, isBatch, messages } = read;
  const handshake = isModern ? undefined : messages.find(({ method }) => method === 'initialize');
  const id = handshake
    ? sessions.newId(abilitiesOf(handshake.params?.capabilities))
    : headers[SESSION]?.toString();
  if (handshake && id) response.setHeader(SESSION, id);
  const isKept = !isModern && id !== undefined;
  const session = isKept ? sessions.get(token, id) : sessions.passing(token);
  if (!session) return refuse(response, 404, 'The session has ended.');
  // Only a tool call is made often enough to gain from it. A legacy client's other answers stay streams.
  const takesJson =
    !isBatch && messages[0]?.method === 'tools/call' && headers.accept?.includes('application/json');
  const channel = new HttpChannel(response, headers, isModern ? 'modern' : takesJson ? 'legacy' : 'stream');
  await Promise.all(messages.map((message) => dispatcher.receive(message, isModern, session, channel)));
  channel.end(messages.some((message) => message.method && message.id !== undefined));
  if (!isKept) session.close();
}

/** GET opens a legacy session's stream of changes, and DELETE ends the session. */
function manageSession(
  { token, request: { method, headers }, response }: Exchange,
  sessions: Sessions,
): void {
  const id = headers[SESSION]?.toString();
  if (id === undefined || (method !== 'GET' && method !== 'DELETE'))
    return refuse(response.setHeader('allow', 'POST'), 405, 'Method not allowed.');
  const session = sessions.get(token, id);
  if (!session) return refuse(response, 404, 'The session has ended.');
  if (method === 'GET') return session.listenOn(new HttpChannel(response, headers, 'stream').streaming());
  sessions.end(token, id);
  response.end();
}

function refuse(response: ServerResponse, status: number, message: string): void {
  sendJson(response, status, errorAnswer(null, new RpcError(REFUSED, message)));
}

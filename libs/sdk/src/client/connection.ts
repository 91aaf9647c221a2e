import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { authorizationHeaders, type AgentKey } from './agent-key.ts';
import { errorOf, misuse, reasonOf, UnavailableError, type Explanation, type OracleError } from './errors.ts';
import { exchange, type Incoming } from './exchange.ts';
import { addressFault, pathFault, secretFault, tidyAddress, unknownSecretFault } from './settings.ts';
import type { Page } from './wire.ts';

export interface ConnectionOptions {
  /** Defaults to ORACLE_URL, and then to http://127.0.0.1:8080. */
  url?: string;
  /** How often a request is repeated when no decision comes. Defaults to 4. */
  retries?: number;
  /** For each try. Defaults to 15,000. */
  timeoutMs?: number;
}

export type Query = Record<string, string | number | undefined>;

export interface Versioned<Value> {
  value: Value;
  /** Undefined if a proxy took the header away. */
  etag: string | undefined;
}

export interface EditOptions {
  /** An `etag` that you read. If it has changed since, the edit throws a ConflictError and changes nothing. */
  ifMatch?: string;
}

interface Sending {
  method: string;
  path: string;
  body?: object;
  headers?: Record<string, string>;
  isRepeatable: boolean;
}

interface Answered<Answer> {
  answer: Answer;
  headers: Incoming['headers'];
}

interface Failure {
  error: OracleError;
  retryAfterMs?: number;
}

const MAX_PAUSE_MS = 10_000;
const ADDRESS = "The Oracle's address (ORACLE_URL)";

/** HTTP to one Oracle, as one caller. */
export class Connection {
  readonly url: string;
  readonly #options: Required<ConnectionOptions>;
  readonly #secret: string | undefined;
  readonly #key: AgentKey | undefined;
  readonly #setting: string | undefined;

  /** `setting` says where the secret is set, for errors to name. */
  constructor(
    { url, retries = 4, timeoutMs = 15_000 }: ConnectionOptions,
    secret?: string,
    key?: AgentKey,
    setting?: string,
  ) {
    this.url = tidyAddress(url ?? (process.env.ORACLE_URL || 'http://127.0.0.1:8080'));
    const badAddress = addressFault(this.url);
    if (badAddress) throw misuse(`${ADDRESS} ${badAddress}.`);
    const badSecret = secret !== undefined && secretFault(secret);
    if (badSecret) throw misuse(`${setting ?? 'The API key or credential'} ${badSecret}.`);
    this.#setting = setting;
    this.#options = { url: this.url, retries, timeoutMs };
    this.#secret = secret;
    this.#key = key;
  }

  as(secret: string, key?: AgentKey): Connection {
    return new Connection(this.#options, secret, key);
  }

  get<Answer>(path: string, query: Query = {}): Promise<Answer> {
    const given = Object.entries(query).flatMap(([name, value]): [string, string][] =>
      value === undefined ? [] : [[name, String(value)]],
    );
    const search = new URLSearchParams(given).toString();
    return this.#answerTo({ method: 'GET', path: search ? `${path}?${search}` : path, isRepeatable: true });
  }

  /** Asks caches on the way for a new copy. `ageSeconds` is how long one of them says that it kept this one. */
  async getUncached<Answer>(path: string): Promise<{ answer: Answer; ageSeconds: number }> {
    const request = { method: 'GET', path, headers: { 'cache-control': 'no-cache' }, isRepeatable: true };
    const { answer, headers } = await this.#send<Answer>(request);
    return { answer, ageSeconds: Number.parseInt(headers.get('age') ?? '', 10) || 0 };
  }

  /** For a read that an edit will follow. */
  async getVersioned<Value>(path: string): Promise<Versioned<Value>> {
    const { answer, headers } = await this.#send<Value>({ method: 'GET', path, isRepeatable: true });
    return { value: answer, etag: headers.get('etag') ?? undefined };
  }

  async *list<Item>(path: string, query: Query = {}): AsyncGenerator<Item> {
    let cursor: string | undefined;
    do {
      const page = await this.get<Page<Item>>(path, { limit: 1000, ...query, cursor });
      yield* page.items;
      cursor = page.next_cursor ?? undefined;
    } while (cursor !== undefined);
  }

  /** Every try carries the same `id`, so a lost answer never makes a second object. */
  create<Answer>(path: string, body: { id?: string }): Promise<Answer> {
    return this.repeatable(path, { ...body, id: body.id ?? randomUUID() });
  }

  /** For a POST that does no more when it arrives twice. */
  repeatable<Answer>(path: string, body: object): Promise<Answer> {
    return this.#answerTo({ method: 'POST', path, body, isRepeatable: true });
  }

  /** Repeated only after a 429, which the Oracle sends before it does anything. */
  once<Answer>(
    method: 'POST' | 'PATCH',
    path: string,
    body: object = {},
    { ifMatch }: EditOptions = {},
  ): Promise<Answer> {
    const headers = ifMatch === undefined ? undefined : { 'if-match': ifMatch };
    return this.#answerTo({ method, path, body, headers, isRepeatable: false });
  }

  async authorization(method: string, path: string): Promise<Record<string, string>> {
    if (this.#secret === undefined) return {};
    return authorizationHeaders(this.#secret, this.#key, { method, url: this.url + path });
  }

  async #answerTo<Answer>(request: Sending): Promise<Answer> {
    return (await this.#send<Answer>(request)).answer;
  }

  async #send<Answer>(request: Sending): Promise<Answered<Answer>> {
    const json = request.body && JSON.stringify(request.body);
    for (let tries = 0; ; tries++) {
      const result = await this.#try<Answer>(request, json);
      if ('answer' in result) return result;
      const { error, retryAfterMs = 0 } = result;
      const mayRepeat = error instanceof UnavailableError && (request.isRepeatable || error.status === 429);
      if (!mayRepeat || tries >= this.#options.retries) throw error;
      await sleep(Math.min(MAX_PAUSE_MS, retryAfterMs + backoffMs(tries)));
    }
  }

  async #try<Answer>(
    { method, path, ...request }: Sending,
    body?: string,
  ): Promise<Answered<Answer> | Failure> {
    const headers = { ...request.headers, ...(await this.authorization(method, path)) };
    if (body !== undefined) headers['content-type'] = 'application/json';
    try {
      const response = await exchange(this.url + path, { method, headers, body }, this.#options.timeoutMs);
      if (response.status >= 300) return this.#failureOf(response);
      return { answer: JSON.parse(response.text) as Answer, headers: response.headers };
    } catch (cause) {
      const { name, cause: reason }: Partial<Error> = Object(cause);
      const wrongPath = name === 'SyntaxError' && this.#wrongPath();
      if (wrongPath) return { error: wrongPath };
      const detail = `No answer came from the Oracle at ${this.url} (${reasonOf(reason ?? cause)}). Check that it runs, and that ORACLE_URL is its address.`;
      return { error: new UnavailableError({ code: 'UNREACHABLE', detail }, { cause }) };
    }
  }

  #failureOf(response: Incoming): Failure {
    const { status, headers } = response;
    const sent = explanationIn(response.text);
    const isProblem = typeof sent?.code === 'string' && typeof sent.detail === 'string';
    const isUnrouted = status === 405 || (status === 404 && (!isProblem || sent.reason === 'no_such_route'));
    const problem = isProblem ? sent : this.#unexpected(response);
    const advice = isUnrouted ? ` Check ORACLE_URL, which gives ${this.url}.` : this.#secretAdvice(problem);
    return {
      error:
        (isUnrouted && this.#wrongPath()) || errorOf({ ...problem, detail: problem.detail + advice, status }),
      retryAfterMs: (Number(headers.get('retry-after')) || 0) * 1000,
    };
  }

  #unexpected({ status, headers }: Incoming): Explanation {
    const target = headers.get('location') ?? '';
    const advice = URL.canParse(target)
      ? ` It redirects to ${new URL(target).origin}. If the Oracle is there, set ORACLE_URL to that.`
      : '';
    const detail = `${this.url} answered ${status}, and not as an Oracle does.${advice}`;
    return { code: 'UNEXPECTED_ANSWER', detail };
  }

  #wrongPath(): OracleError | undefined {
    const fault = pathFault(this.url);
    return fault === undefined ? undefined : misuse(`${ADDRESS} ${fault}.`);
  }

  #secretAdvice({ reason }: Explanation): string {
    const [setting, secret] = [this.#setting, this.#secret];
    if (setting === undefined) return '';
    if (secret === undefined) return reason === 'no_secret' ? ` No key was sent: set ${setting}.` : '';
    return reason === 'unknown_secret' ? ` ${setting} ${unknownSecretFault(secret)}.` : '';
  }
}

function explanationIn(text: string): Explanation | undefined {
  try {
    return JSON.parse(text) as Explanation;
  } catch {
    return undefined;
  }
}

export function backoffMs(tries: number): number {
  return Math.min(MAX_PAUSE_MS, 200 * 2 ** tries) * (0.5 + Math.random() / 2);
}

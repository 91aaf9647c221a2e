// One HTTP request and its whole answer. `fetch` spends more time on its streams and signals than the Oracle takes to
// decide, so this hands the request straight to the dispatcher that `fetch` would use. A proxy or a certificate that
// the program has set for `fetch` therefore applies, and a `fetch` that it has put in place of Node's is called.

export interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body: string | undefined;
}

export interface Incoming {
  status: number;
  headers: Pick<Headers, 'get'>;
  text: string;
}

/** The part of undici's interface that is used here. */
interface Dispatcher {
  dispatch(
    request: Outgoing & { origin: string; path: string },
    handler: {
      onConnect(abort: (reason: Error) => void): void;
      onHeaders(status: number, namesAndValues: Buffer[]): boolean;
      onData(chunk: Buffer): boolean;
      onComplete(): void;
      onError(error: Error): void;
    },
  ): void;
}

/** Where Node and every copy of undici keep it. Node makes it at the first `fetch`. */
const DISPATCHER = Symbol.for('undici.globalDispatcher.1');
/** `fetch` would ask for compression too. Some firewalls refuse a request with no user agent. */
const USUAL_HEADERS = { accept: '*/*', 'user-agent': 'node' };
const UTF8 = new TextDecoder();

/** It follows no redirect. */
export function exchange(url: string, request: Outgoing, timeoutMs: number): Promise<Incoming> {
  const dispatcher: Dispatcher | undefined = Reflect.get(globalThis, DISPATCHER);
  const isNodesFetch = String(fetch).includes("require('internal/deps/undici/undici')");
  return dispatcher && isNodesFetch
    ? dispatched(dispatcher, new URL(url), request, timeoutMs)
    : fetched(url, request, timeoutMs);
}

async function fetched(url: string, request: Outgoing, timeoutMs: number): Promise<Incoming> {
  const response = await fetch(url, {
    ...request,
    signal: AbortSignal.timeout(timeoutMs),
    redirect: 'manual',
  });
  return { status: response.status, headers: response.headers, text: await response.text() };
}

function dispatched(
  dispatcher: Dispatcher,
  url: URL,
  request: Outgoing,
  timeoutMs: number,
): Promise<Incoming> {
  let timer: NodeJS.Timeout;
  return new Promise<Incoming>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let head: Omit<Incoming, 'text'>;
    let abort: ((reason: Error) => void) | undefined;
    let timeout: Error | undefined;
    timer = setTimeout(() => {
      timeout = new DOMException('The operation was aborted due to timeout', 'TimeoutError');
      reject(timeout);
      abort?.(timeout);
    }, timeoutMs);
    const target = { origin: url.origin, path: url.pathname + url.search };
    dispatcher.dispatch(
      { ...request, ...target, headers: { ...USUAL_HEADERS, ...request.headers } },
      {
        // A request that timed out while it waited for a connection must not be sent after all.
        onConnect: (stop) => (timeout ? stop(timeout) : void (abort = stop)),
        onHeaders(status, namesAndValues) {
          head = { status, headers: { get: (name) => headerIn(namesAndValues, name) } };
          return true;
        },
        onData: (chunk) => chunks.push(chunk) > 0,
        onComplete: () => resolve({ ...head, text: UTF8.decode(Buffer.concat(chunks)) }),
        onError: reject,
      },
    );
  }).finally(() => clearTimeout(timer));
}

function headerIn(namesAndValues: Buffer[], name: string): string | null {
  const at = namesAndValues.findIndex(
    (each, index) => index % 2 === 0 && String(each).toLowerCase() === name,
  );
  return at < 0 ? null : String(namesAndValues[at + 1]);
}

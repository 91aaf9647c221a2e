import { EventSource } from 'eventsource';
import { useEffect, useState } from 'react';
import { cache } from './cache.ts';
import { fetchAsCaller, ORACLE_URL } from './client.ts';
import { Store } from './store.ts';

const PAUSE_MS = 700;
const REOPEN_MS = 3000;
const PROBE_MS = 4000;
/** The Oracle writes to an idle stream at least this often. */
const SILENCE_MS = 35_000;

export type Liveness = 'live' | 'connecting' | 'offline';

/** Notices come under many names, and each means the same here: read again what is on screen. */
class AnyNotice extends EventSource {
  onnotice: (() => void) | undefined;

  override dispatchEvent(event: Event): boolean {
    if (event instanceof MessageEvent) this.onnotice?.();
    return super.dispatchEvent(event);
  }
}

/** A hidden tab lets go of its stream: over HTTP/1.1, six open ones would block every other request. */
const hidden = new Store(document.hidden);
document.addEventListener('visibilitychange', () => hidden.set(document.hidden));

let isStale = false;
let isRefreshing = false;

/** One round at a time, so that ten thousand notices cost a few reads, and the last is never missed. */
async function refresh(): Promise<void> {
  isStale = true;
  if (isRefreshing) return;
  for (isRefreshing = true; isStale;) {
    isStale = false;
    await cache.invalidateQueries();
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  isRefreshing = false;
}

/** Keeps every query in step with the event stream. It is `live` while the stream is open and the Oracle answers. */
export function useLiveUpdates(): Liveness {
  const isShown = !hidden.use();
  const answers = useAnswers(isShown);
  const isOpen = useStream(isShown && answers);
  if (!answers) return 'offline';
  return isOpen ? 'live' : 'connecting';
}

/** A stream stays open when the network goes or the Oracle hangs, so only asking shows that. */
function useAnswers(isWanted: boolean): boolean {
  const [answers, setAnswers] = useState(true);
  useEffect(() => {
    if (!isWanted) return undefined;
    const ended = new AbortController();
    let next = setTimeout(probe, PROBE_MS);
    async function probe(): Promise<void> {
      const isAnswered = await isAnswering();
      if (ended.signal.aborted) return;
      setAnswers(isAnswered);
      clearTimeout(next);
      next = setTimeout(probe, PROBE_MS);
    }
    // The browser's word is only a hint: an Oracle on loopback answers while it is offline.
    for (const name of ['online', 'offline']) addEventListener(name, probe, { signal: ended.signal });
    return () => {
      ended.abort();
      clearTimeout(next);
    };
  }, [isWanted]);
  return answers;
}

function isAnswering(): Promise<boolean> {
  const options = { cache: 'no-store', signal: AbortSignal.timeout(PROBE_MS) } as const;
  return fetch(new URL('health/live', ORACLE_URL), options).then(
    // A proxy that does not pass this path on has still answered.
    ({ status }) => status < 500,
    () => false,
  );
}

function useStream(isWanted: boolean): boolean {
  const [isOpen, setOpen] = useState(false);
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    if (!isWanted) return undefined;
    let reopening: number | undefined;
    const reopenIn = (wait: number): void => {
      clearTimeout(reopening);
      reopening = setTimeout(setAttempt, wait, attempt + 1);
    };
    const source = new AnyNotice(new URL('v1/events', ORACLE_URL), {
      fetch: async (url, { signal }) => {
        const response = await fetchAsCaller(new Request(url, { signal: signal as AbortSignal }));
        return watched(response, () => reopenIn(SILENCE_MS));
      },
    });
    source.onnotice = refresh;
    source.onopen = () => {
      setOpen(true);
      void refresh();
    };
    source.onerror = () => {
      setOpen(false);
      // It reconnects by itself after a broken connection, but gives up after an error status.
      if (source.readyState === source.CLOSED) reopenIn(REOPEN_MS);
    };
    return () => {
      clearTimeout(reopening);
      source.close();
      setOpen(false);
    };
  }, [attempt, isWanted]);
  return isOpen;
}

/** A heartbeat is a comment, which `EventSource` does not pass on. */
function watched(response: Response, onBytes: () => void): Response {
  if (!response.ok || !response.body) return response;
  const watcher = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, stream) {
      onBytes();
      stream.enqueue(bytes);
    },
  });
  return new Response(response.body.pipeThrough(watcher), response);
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Tool } from '@modelcontextprotocol/client';
import { abilityFor, ELICITATION, SAMPLING } from '../mcp/abilities.ts';
import {
  messageOf,
  MISSING_CAPABILITY,
  NotSent,
  RpcError,
  SessionLost,
  Unfinished,
  Unreachable,
} from '../mcp/errors.ts';
import { META, objectOf, type Body, type Caller, type Json, type Question } from '../mcp/messages.ts';
import { timed, unlessAborted, within } from '../mcp/waits.ts';
import type { UpstreamAddress } from '../rules/plan.ts';
import { Link, type Requesting } from './link.ts';
import { FEATURES, fetchList, type Feature, type Items, type Kind } from './lists.ts';
import { Secrets } from './secrets.ts';
import { watchLists, watchResource } from './subscriptions.ts';

/** Under the Oracle's default `evidence_seconds`, so that evidence is not late. */
const TIMEOUT_SECONDS = 240;
/** For a start, which may include a download, and for a list. */
const PATIENCE_MS = 60_000;
/** Between the rounds of a server that asks only to be called again. */
const ROUND_PAUSE_MS = 250;

export interface UpstreamOptions {
  /** Its name in messages. */
  name?: string;
  sampling?: boolean;
  secrets?: Secrets;
  /** Takes each line of the server's standard error, which otherwise goes to ours. */
  onLog?(line: string): void;
  onListChanged?(feature: Feature): void;
  onResourceUpdated?(uri: string): void;
}

export interface Calling extends Requesting {
  caller: Caller;
  /** Answers that the client sent ahead of any question. */
  inputResponses?: Json;
  /** Run before the call is sent again in a new session, in which the server may have changed. */
  recheck(): Promise<unknown>;
}

interface Watch {
  count: number;
  end: AbortController;
  begun: Promise<void>;
}

/** A server behind the monitor. If it goes away, the next request starts it or connects to it again. */
export class Upstream {
  /** What the server tells models about itself. */
  instructions: string | undefined;
  readonly timeoutMs: number;
  readonly #secrets: Secrets;
  readonly #abilities: string[];
  /** Retired ones too, until they have closed. */
  readonly #links = new Set<Link>();
  readonly #watches = new Map<string, Watch>();
  readonly #warned = new Set<string>();
  #current: { link: Link; opened: Promise<Link> } | undefined;
  /** Lists that the present connection gave, and has not called changed. */
  #lists: { [Listed in Kind]?: Items[Listed][] } = {};
  #isClosed = false;

  constructor(
    private readonly address: UpstreamAddress,
    private readonly version: string,
    private readonly warn: (message: string) => void,
    timeoutSeconds = TIMEOUT_SECONDS,
    private readonly options: UpstreamOptions = {},
  ) {
    this.timeoutMs = timeoutSeconds * 1000;
    this.#secrets = options.secrets ?? new Secrets([address]);
    this.#abilities = [...ELICITATION, ...(options.sampling ? SAMPLING : [])];
  }

  tools(): Promise<Tool[]> {
    return this.list('tools');
  }

  /** Asks the server anew, and checks the form of no other tool. */
  async tool(name: string): Promise<Tool | undefined> {
    const [tool] = await this.#listing((link, signal) =>
      fetchList(link, 'tools', signal, this.#warnOnce, name),
    );
    return tool;
  }

  /** Asks the server anew. Calls meanwhile go by the earlier list, so that its failure is not theirs. */
  list<Wanted extends Kind>(kind: Wanted): Promise<Items[Wanted][]> {
    return this.#listing(async (link, signal) => {
      const lists = this.#lists;
      const items = await fetchList(link, kind, signal, this.#warnOnce);
      Object.assign(lists, { [kind]: items });
      return items;
    });
  }

  /** Asks the server only if the list may have changed. */
  async known<Wanted extends Kind>(kind: Wanted): Promise<Items[Wanted][]> {
    await this.connect();
    return this.#lists[kind] ?? this.list(kind);
  }

  /** Called before the gate, so that a server that is down costs no budget. */
  async connect(): Promise<Link> {
    if (this.#isClosed) throw new NotSent('The monitor is stopping.');
    if (!this.#current?.link.isUsable) this.#current = this.#open();
    return this.#current.opened;
  }

  /** Sends a call once, and carries it through as many rounds of questions as the server has. */
  async call(method: string, params: Json, calling: Calling): Promise<Body> {
    const round = (more: Json): Promise<Body> =>
      this.#using((link) => link.request(method, { ...params, ...more }, calling), calling.recheck);
    let result = await round({ inputResponses: calling.inputResponses });
    while (result.resultType === 'input_required') {
      const inputResponses = await this.#answersTo(objectOf(result.inputRequests), calling).catch(unfinished);
      result = await round({ inputResponses, requestState: result.requestState }).catch((error: unknown) =>
        error instanceof NotSent ? unfinished(error) : Promise.reject(error),
      );
    }
    return withoutEnvelope(result);
  }

  /** The server has one subscription for all who watch a resource. Resolves with the way to stop watching. */
  async watch(uri: string): Promise<() => void> {
    await this.connect();
    const end = new AbortController();
    const watch = this.#watches.get(uri) ?? {
      count: 0,
      end,
      begun: this.#using((link) => watchResource(link, uri, end.signal)),
    };
    this.#watches.set(uri, watch);
    watch.count++;
    const stop = (): void => {
      if (--watch.count > 0) return;
      this.#watches.delete(uri);
      watch.end.abort();
    };
    await watch.begun.catch((error: unknown) => {
      stop();
      throw error;
    });
    return stop;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#links].map((link) => link.close()));
  }

  #open(): { link: Link; opened: Promise<Link> } {
    const link: Link = new Link({
      address: this.address,
      version: this.version,
      abilities: this.#abilities,
      secrets: this.#secrets,
      warn: this.#warnOnce,
      onLog: this.options.onLog,
      onChange: (method, params) => this.#changed(method, params),
      onClose: () => this.#links.delete(link),
    });
    this.#links.add(link);
    this.#lists = {};
    const opened = timed(PATIENCE_MS, [], (signal) => link.open(signal)).then(
      () => this.#begin(link),
      (error: unknown) => {
        void link.close();
        throw this.#silence(error);
      },
    );
    return { link, opened };
  }

  async #begin(link: Link): Promise<Link> {
    this.instructions = link.instructions;
    const renewals = [...this.#watches].map(([uri, { end }]) => watchResource(link, uri, end.signal));
    // So that no change is missed between the first list and the subscription.
    await within(1000, Promise.allSettled([watchLists(link), ...renewals]));
    return link;
  }

  #listing<Item>(fetchFrom: (link: Link, signal: AbortSignal) => Promise<Item[]>): Promise<Item[]> {
    return this.#using((link) => timed(PATIENCE_MS, [], (signal) => fetchFrom(link, signal))).catch(
      (error: unknown) => {
        throw error instanceof NotSent ? error : this.#silence(error);
      },
    );
  }

  /** A request that a lost session turned away was not carried out, so it is sent again in a new one. */
  async #using<Result>(
    request: (link: Link) => Promise<Result>,
    recheck?: () => Promise<unknown>,
  ): Promise<Result> {
    for (let isFirst = true; ; isFirst = false) {
      const link = await this.connect();
      try {
        return await request(link);
      } catch (error) {
        if (error instanceof SessionLost || error instanceof Unreachable) link.retire();
        if (!(error instanceof SessionLost && isFirst)) throw this.#explained(error);
      }
      await recheck?.().catch((error: unknown) => Promise.reject(new NotSent(messageOf(error))));
    }
  }

  async #answersTo(asked: Json, { caller, signal }: Calling): Promise<Json | undefined> {
    const questions = asked as Record<string, Question>;
    const needs = Object.values(questions).map(abilityFor);
    if (needs.length === 0) return sleep(ROUND_PAUSE_MS, undefined, { signal });
    const refused = needs.find((need) => !this.#abilities.includes(need));
    if (refused) throw new Error(`the monitor does not pass on a request for ${refused}`);
    return unlessAborted(caller.ask(questions), signal);
  }

  #changed(method: string, { uri }: Body): void {
    if (method === 'notifications/resources/updated') return this.options.onResourceUpdated?.(String(uri));
    const feature = FEATURES.find((name) => method === `notifications/${name}/list_changed`);
    if (!feature) return;
    // A new object, so that a list which is on its way is not kept either.
    this.#lists = {};
    this.options.onListChanged?.(feature);
  }

  #explained(error: unknown): unknown {
    return error instanceof NotSent ? this.#silence(error) : error;
  }

  #silence(cause: unknown): NotSent {
    return new NotSent(`${this.#title} did not answer (${this.#secrets.hideIn(messageOf(cause))}).`);
  }

  get #title(): string {
    return `The MCP server ${this.options.name ?? 'behind the monitor'}`;
  }

  readonly #warnOnce = (message: string): void => {
    if (!this.#warned.has(message)) this.warn(`${this.#title} ${message}`);
    this.#warned.add(message);
  };
}

function unfinished(error: unknown): never {
  throw error instanceof RpcError && error.code === MISSING_CAPABILITY
    ? error
    : new Unfinished(messageOf(error));
}

/** Drops what speaks of the server's own revision, name and caching. Each read is gated, so none may be cached. */
function withoutEnvelope({
  resultType: _type,
  ttlMs: _ttl,
  cacheScope: _scope,
  _meta,
  ...result
}: Body): Body {
  const { [META.server]: _server, ...meta } = objectOf(_meta);
  return Object.keys(meta).length > 0 ? { ...result, _meta: meta } : result;
}

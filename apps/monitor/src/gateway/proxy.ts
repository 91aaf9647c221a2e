import { timingSafeEqual } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { sha256Hex } from '#protocol/wire';
import { dataFlowOf, hashesOf, OracleError, resultHash, tracksOutput } from '#sdk';
import type { Approval, DataFlow, Monitor, Seen } from '#sdk';
import { RpcError } from '../mcp/errors.ts';
import { assertMirrored, paramHeaders } from '../mcp/headers.ts';
import { objectOf, type Body, type Caller, type Json } from '../mcp/messages.ts';
import { ignore, timed, within } from '../mcp/waits.ts';
import { Objection, type Statement, type ToolRule } from '../rules/plan.ts';
import type { Kind } from '../upstream/lists.ts';
import { endingOf, Failure, refusal } from './failures.ts';
import { listFor, type Viewer } from './listing.ts';
import { ROUTES, type GatedMethod, type Route, type Router, type Stated } from './routes.ts';
import type { Servers } from './servers.ts';
import type { Entry, Spool } from './spool.ts';
import { holds, Watchers, type Watcher } from './watchers.ts';

export interface ProxyParts {
  monitor: Monitor;
  servers: Servers;
  spool: Spool;
  /** The grant's token. It gets in while the Oracle is down, so that its client is told why calls are refused. */
  ownToken?: string;
  /** If given, no other token gets in. */
  onlyTokens?: string[];
}

export interface Call {
  token: string;
  method: GatedMethod;
  params: Body;
  caller: Caller;
  /** Fires if the client cancels the call. */
  cancelled: AbortSignal;
  /** Whether the client has gone. A call that was already sent then runs on, so that its evidence says what happened. */
  isGone(): boolean;
  /** How long it waits for approvers. */
  patienceMs: number;
  /** If they must mirror the arguments. */
  headers?: IncomingHttpHeaders;
  /** Puts a tool's result in the client's revision. The evidence is of what this gives. */
  project?(result: Body, outputSchema: unknown): Body;
  /** For a subscription. */
  watcher?: Watcher;
}

/** In a result's `_meta`: what the client needs to prove its call with a receipt. */
const ACTION_META = 'trust-oracle/action';
const POLL_MS = 500;
/** How long calls under way may take once the monitor is told to stop. */
const DRAIN_MS = 10_000;

/** GT §5, Invariants 2 and 5: no effect before a permit, and signed evidence of each permit. */
export class MonitorProxy {
  readonly servers: Servers;
  readonly watchers = new Watchers((token) => this.#viewerOf(token));
  /** Tokens that the Oracle knows, cached only to accept a request. What a token may do is asked for every call. */
  readonly #known = new LRUCache<string, true>({ max: 10_000 });
  readonly #calls = new Set<Promise<unknown>>();
  readonly #cutOff = new AbortController();
  #isStopping = false;

  constructor(private readonly parts: ProxyParts) {
    this.servers = parts.servers;
    this.servers.events = this.watchers;
    setMaxListeners(0, this.#cutOff.signal);
  }

  async admits(token: string): Promise<boolean> {
    const { ownToken, onlyTokens, monitor } = this.parts;
    const isGiven = (known: string): boolean => timingSafeEqual(digestOf(token), digestOf(known));
    if (ownToken !== undefined && isGiven(ownToken)) return true;
    if (onlyTokens && !onlyTokens.some(isGiven)) return false;
    if (this.#known.get(token)) return true;
    try {
      await monitor.introspect(token);
      this.#known.set(token, true);
      return true;
    } catch (error) {
      if (error instanceof OracleError && error.code === 'MONITOR_TOKEN_INVALID') return false;
      throw error;
    }
  }

  get servesAnyAgent(): boolean {
    return !this.parts.onlyTokens;
  }

  async list(token: string, kind: Kind): Promise<Json[]> {
    return listFor(await this.#viewerOf(token), this.servers.each, kind);
  }

  /** Rejects with a `Failure`, or with the `RpcError` that the client is to get. */
  call(call: Call): Promise<Body> {
    const result = this.#withApproval(call);
    const ended: Promise<unknown> = result.catch(ignore).then(() => this.#calls.delete(ended));
    this.#calls.add(ended);
    return result;
  }

  /** Gives the calls under way a while, and then ends them and the servers. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    await within(DRAIN_MS, Promise.all(this.#calls));
    this.#cutOff.abort(new Error('the monitor is stopping'));
    await this.servers.close();
    await Promise.all(this.#calls);
  }

  async #viewerOf(token: string): Promise<Viewer> {
    const { monitor } = this.parts;
    const agent = await monitor.introspect(token);
    return { ...agent, isObserved: monitor.observes && agent.effective_scope.length > 0 };
  }

  /** Waits between attempts, and so holds up no other call. Only the gate's answer lets the call run. */
  async #withApproval(call: Call): Promise<Body> {
    const deadline = Date.now() + call.patienceMs;
    for (;;) {
      try {
        return await this.#attempt(call);
      } catch (error) {
        const approval = error instanceof Failure ? error.approval : undefined;
        if (!approval || !(await this.#isDecided(approval, call, deadline))) throw error;
      }
    }
  }

  async #isDecided(
    { id, url = id }: { id: string; url?: string },
    call: Call,
    deadline: number,
  ): Promise<boolean> {
    for (let polls = 0; Date.now() < deadline && !call.isGone() && !this.#isStopping; polls++) {
      // It must rise, and stays tiny so that the server's own progress can follow it.
      const progress = (call.patienceMs - (deadline - Date.now())) / 1e12;
      if (polls % 10 === 0)
        call.caller.notify('notifications/progress', { progress, message: `Waiting for approval: ${url}` });
      await sleep(POLL_MS);
      const approval = await this.parts.monitor.http.get<Approval>(`/v1/approvals/${id}`).catch(ignore);
      if (approval && approval.status !== 'pending') return true;
    }
    return false;
  }

  async #attempt(call: Call): Promise<Body> {
    let route: Route;
    try {
      const find: Router = ROUTES[call.method];
      route = await find(this.servers.each, call.params, call.method);
    } catch (error) {
      throw await this.#refusal(call, error);
    }
    return route.server.turns.take(route.rule?.runsAlone ?? false, () => this.#mediate(call, route));
  }

  async #mediate(call: Call, route: Route): Promise<Body> {
    let effect: () => Promise<Body>;
    try {
      const stated = await route.state(this.parts.monitor.observes);
      if (call.headers)
        assertMirrored(paramHeaders(stated.definition?.inputSchema, call.params.arguments), call.headers);
      const { marks, destination } = route.rule ?? {};
      const entry = await this.#gate(call, route.tool, { ...stated.statement, marks, destination });
      await this.#assertMetered(entry);
      const flow = dataFlowOf(destination, stated.statement.arguments);
      await this.#begin(entry, flow, call);
      effect = () => this.#carryOut(entry, flow, () => this.#send(call, route, stated));
    } catch (error) {
      throw error instanceof RpcError ? error : await this.#refusal(call, error, route.tool);
    }
    return effect();
  }

  #gate(
    call: Call,
    tool: string,
    statement: Statement & Pick<ToolRule, 'marks' | 'destination'>,
    observe?: false,
  ): Promise<Entry> {
    if (call.isGone()) throw new Error('The client has gone.');
    if (this.#isStopping) throw new Error('The monitor is stopping.');
    const scope = [...new Set(statement.scope)];
    const { monitor, spool } = this.parts;
    return spool.enter(monitor.gate({ ...statement, scope, tool, monitor_token: call.token, observe }));
  }

  /** The config cannot show the budgets of other agents, or those that an admin sets. */
  async #assertMetered({ permit, finish }: Entry): Promise<void> {
    if (!permit.unmetered || permit.decision === 'OBSERVED') return;
    await finish({ outcome: 'not_executed' });
    const meters = permit.unmetered.join(', ');
    throw new Error(`The monitor's config misspells the budget's meter ${meters}. Tell its operator.`);
  }

  async #begin({ begin, finish }: Entry, flow: DataFlow, call: Call): Promise<void> {
    try {
      await begin(flow).catch((cause: unknown) => {
        throw new Error('The monitor cannot keep evidence on its disk. Tell its operator.', { cause });
      });
      if (call.isGone()) throw new Error('The client has gone.');
    } catch (error) {
      await finish({ outcome: 'not_executed' });
      throw error;
    }
  }

  async #send(
    call: Call,
    { server, state }: Route,
    { statement: { scope }, params, definition }: Stated,
  ): Promise<Body> {
    if (call.watcher)
      return call.watcher.watch(String(call.params.uri), { server, uri: String(params.uri), scope });
    const { upstream } = server;
    const ask: Caller['ask'] = async (questions) => {
      const answers = await call.caller.ask(questions);
      // A person can take minutes, and the effect may be yet to come.
      if (holds(await this.#viewerOf(call.token), scope)) return answers;
      throw new Error('the agent has lost the authority for this call');
    };
    const result = await timed(upstream.timeoutMs, [call.cancelled, this.#cutOff.signal], (signal) =>
      upstream.call(call.method, params, {
        signal,
        caller: { ...call.caller, ask },
        headers: paramHeaders(definition?.inputSchema, params.arguments),
        inputResponses: elicitedIn(call.params.inputResponses),
        recheck: () => state(this.parts.monitor.observes),
      }),
    );
    return call.project?.(result, definition?.outputSchema) ?? result;
  }

  async #carryOut({ permit, finish }: Entry, flow: DataFlow, effect: () => Promise<Body>): Promise<Body> {
    let seen: Seen = { outcome: 'unknown' };
    try {
      const result = await effect();
      seen = { outcome: result.isError ? 'error' : 'success', result_hash: resultHash(result) };
      if (tracksOutput(permit, flow)) seen.output_hashes = hashesOf(result);
      const { id, arguments_salt } = permit;
      return { ...result, _meta: { ...result._meta, [ACTION_META]: { id, arguments_salt } } };
    } catch (error) {
      const ending = endingOf(error);
      seen = ending.seen;
      throw ending.told;
    } finally {
      await finish({ ...flow, ...seen });
    }
  }

  /**
   * Puts the monitor's own refusal in the ledger, by asking the gate for a token that nobody should hold. If
   * the gate refuses for another reason, that reason is given, so an agent that has lost its authority learns nothing about paths.
   */
  async #refusal(call: Call, cause: unknown, tool?: string): Promise<Failure> {
    if (!(cause instanceof Objection)) return refusal(cause);
    const { _meta, inputResponses: _answers, requestState: _state, ...params } = call.params;
    const [name, given] =
      call.method === 'tools/call'
        ? [String(params.name), objectOf(params.arguments)]
        : [call.method, params];
    try {
      const { finish } = await this.#gate(
        call,
        tool ?? name,
        { scope: [cause.token], arguments: given },
        false,
      );
      await finish({ outcome: 'not_executed' });
      return refusal(cause);
    } catch (error) {
      return refusal(
        error instanceof OracleError && error.code === 'SCOPE_CONTAINMENT_FAILURE' ? cause : error,
      );
    }
  }
}

/** Of answers that came unasked, only a person's pass. Roots must not reach a server this way. */
function elicitedIn(answers: unknown): Json | undefined {
  const elicited = Object.entries(objectOf(answers)).flatMap(([key, answer]) => {
    const { action, content } = objectOf(answer);
    return action === undefined ? [] : [[key, { action, content }]];
  });
  return elicited.length > 0 ? Object.fromEntries(elicited) : undefined;
}

function digestOf(token: string): Buffer {
  return Buffer.from(sha256Hex(token));
}

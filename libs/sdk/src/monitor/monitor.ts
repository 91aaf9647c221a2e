import { generateKeyPairSync } from 'node:crypto';
import type { JWK } from 'jose';
import type { GovernedAgent } from '../client/agent.ts';
import type { Api } from '../client/api.ts';
import type { Attempts } from './attempts.ts';
import { Connection, type ConnectionOptions } from '../client/connection.ts';
import { misspeltMeters, usableCost, warnOfCost, withLimitedMeters, type Metered } from './costs.ts';
import { dataFlowOf, inputHashesOf, tracksOutput, type DataFlow } from './data-flow.ts';
import { runEffect, type Observer, type Seen } from './effects.ts';
import { misuse, RefusedError } from '../client/errors.ts';
import { EvidenceOutbox } from './evidence-outbox.ts';
import { EvidenceKeys, type Permit } from './evidence-keys.ts';
import { GateQueue } from './gate-queue.ts';
import { withApproval } from './held-calls.ts';
import { isObserving, recordable, sayObserving, sayObservingOnce } from './observing.ts';
import { orderedId } from './ordered-ids.ts';
import { evidenceFor } from '../client/protocol.ts';
import { ReservationQueue } from './reservations.ts';
import { toolToken } from '../client/scopes.ts';
import { sendable } from '../client/sendable.ts';
import { TupleSigner } from './tuple-signer.ts';
import type { WaitOptions } from '../client/waiting.ts';
import type * as wire from '../client/wire.ts';

export { resultHash } from './effects.ts';
export type { Observer, Permit, Seen };

/** A monitor's name and keys, as plain JSON. Keep it secret. */
export interface MonitorIdentity {
  principal: string;
  apiKey: string;
  /** Ed25519. */
  privateKey: JWK;
}

export interface MonitorOptions extends ConnectionOptions {
  /** Defaults to the JSON in ORACLE_MONITOR. */
  identity?: MonitorIdentity;
  /** Where the monitor runs. Defaults to `in_process`. */
  boundary?: wire.Observation['boundary'];
  /** Runs every call, and only records what the gate would have said. Defaults to ORACLE_OBSERVE. */
  observe?: boolean;
  /** How long a call waits while only other calls' reservations are in its way. Defaults to 120,000. */
  reservationWaitMs?: number;
  /** Told when `run` could not deliver evidence, which `submit` can send later. The default warns and keeps trying. */
  onUndelivered?: (evidence: wire.SubmittedTuple, error: unknown) => void;
}

type Stated = Omit<wire.GateRequest, 'proof' | 'monitor_token'>;
/** Without a `scope`, it has one token that names its tool. */
export type Call = Omit<Stated, 'scope'> & Partial<Pick<Stated, 'scope'>>;

/** All but `signal` are about waiting for approvers. */
export interface PermitOptions extends WaitOptions {
  /** For the adapters: gives the call's attempts their ids. */
  attempts?: Attempts;
}

/** The policy's default, for a permit that was saved without its deadline. */
const EVIDENCE_DUE_MS = 300_000;

/** Registers a principal with the monitor role and a new key, of which only the public half is sent. */
export async function registerMonitor(admin: Api, principal: string): Promise<MonitorIdentity> {
  const privateKey = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' });
  const public_key = { kty: 'OKP', crv: 'Ed25519', x: privateKey.x as string } as const;
  const made = await admin.principals.add({ principal, type: 'service', roles: ['monitor'], public_key });
  return { principal, apiKey: made.api_key, privateKey };
}

/** GT §5: gates a call before its effect, and signs evidence of it afterwards. */
export class Monitor {
  readonly principal: string;
  readonly http: Connection;
  readonly observes: boolean;
  readonly #signer: TupleSigner;
  readonly #options: MonitorOptions;
  readonly #outbox = new EvidenceOutbox((evidence) => this.submit(evidence));
  readonly #keys: EvidenceKeys;
  readonly #queue = new GateQueue();
  readonly #reservations = new ReservationQueue();
  readonly #metered = new WeakMap<Permit['tuple'], Metered>();

  constructor(options: MonitorOptions = {}) {
    const { principal, apiKey, privateKey } = options.identity ?? identityFromEnvironment();
    const { reservationWaitMs = 0 } = options;
    if (!(typeof reservationWaitMs === 'number' && reservationWaitMs >= 0))
      throw misuse('reservationWaitMs must be a number from 0 to Infinity.');
    this.principal = principal;
    this.http = new Connection(options, apiKey);
    this.observes = isObserving(options.observe);
    this.#signer = new TupleSigner(principal, privateKey);
    this.#options = options;
    this.#keys = new EvidenceKeys(this.http);
    if (this.observes) sayObserving();
  }

  /**
   * Resolves only if the call may run. Repeating an `id` repeats its answer, so give each effect a new one. Arguments
   * that the API cannot carry go as their digest. `input_hashes` defaults to those of the arguments' longest texts.
   */
  async gate(request: wire.GateRequest): Promise<wire.GateAnswer> {
    const observe = (request.observe ?? this.observes) || undefined;
    if (observe) sayObservingOnce();
    const { input_hashes = inputHashesOf(request.arguments) } = request;
    // The key comes with the permit, so that evidence can be signed while the Oracle is away.
    const asked = sendable({
      ...request,
      id: request.id ?? orderedId(),
      input_hashes,
      observe,
      with_hash_key: true,
    });
    const { hash_key, ...permit } = await this.http.create<wire.GateAnswer>('/v1/gate', asked);
    this.#keys.remember(permit, hash_key);
    return request.with_hash_key ? { ...permit, hash_key } : permit;
  }

  /** What proves the arguments and the result of a call that this monitor gated. A permit has them too. */
  salts(actionId: string): Promise<wire.Salts> {
    return this.#keys.salts(actionId);
  }

  /** What the agent that a monitor token names may do now. It permits nothing. */
  introspect(monitorToken: string): Promise<wire.Introspection> {
    return this.http.repeatable('/v1/monitor-tokens/introspect', { monitor_token: monitorToken });
  }

  /**
   * Gates a call of an agent that this process holds. It waits while only reservations are in the way, and can wait for
   * approvers. A call with an `id` gets one attempt, since a refusal uses up the id that its caller relies on.
   */
  async permit(agent: GovernedAgent, given: Call, options: PermitOptions = {}): Promise<wire.GateAnswer> {
    const { wait, timeoutMs, onHeld, signal } = options;
    const patience = agent.patienceWithCalls({ wait, timeoutMs, onHeld, signal });
    const stated = { ...given, scope: given.scope ?? [toolToken(given.tool)] };
    const call = (given.observe ?? this.observes) ? recordable(stated) : stated;
    const attempt = (): Promise<wire.GateAnswer> => this.#attempt(agent, call, options);
    const { reservationWaitMs = 120_000 } = this.#options;
    const waiter = { agent, attempt, cost: call.cost ?? {}, timeoutMs: reservationWaitMs, signal };
    const inTurn = (): Promise<wire.GateAnswer> => this.#reservations.admit(waiter);
    const permit = await (call.id === undefined ? withApproval(agent, call, patience, inTurn) : attempt());
    await this.#checkMeters(agent, call, permit);
    return permit;
  }

  /** Keys the digests in `seen`, and signs. The tuple is plain JSON, which can wait on disk. */
  async evidence(permit: Permit, seen: Seen): Promise<wire.SubmittedTuple> {
    const time = new Date().toISOString();
    const { boundary = 'in_process' } = this.#options;
    const [cost, metered] = [usableCost(seen.cost), this.#metered.get(permit.tuple)];
    const content = evidenceFor(permit, {
      boundary,
      finished_at: time,
      ...seen,
      cost: metered ? withLimitedMeters(cost, metered) : cost,
      ...(await this.#keys.keyed(permit, seen)),
    });
    return this.#signer.sign(content, time);
  }

  /** Sending the same tuple again is safe. */
  async submit(tuple: wire.SubmittedTuple): Promise<wire.AcceptedTuple> {
    const accepted = await this.http.repeatable<wire.AcceptedTuple>('/v1/tuples', tuple);
    this.#reservations.wake();
    return accepted;
  }

  /** Gate, effect, evidence. Without a permit it throws, and `effect` never runs. */
  async run<Result>(
    agent: GovernedAgent,
    call: Omit<Call, 'id'>,
    effect: (signal: AbortSignal) => Result | Promise<Result>,
    options: Observer<Result> & WaitOptions = {},
  ): Promise<Result> {
    const permit = await this.permit(agent, call, options);
    return this.carryOut(
      permit,
      () => effect(agent.signal),
      options,
      dataFlowOf(call.destination, call.arguments),
    );
  }

  /** The second half of `run`, for a caller that must tell the gate's errors from the effect's. */
  carryOut<Result>(
    permit: Permit,
    effect: () => Result | Promise<Result>,
    observer: Observer<Result> = {},
    flow: DataFlow = {},
  ): Promise<Result> {
    const { evidence_due_at, tuple } = permit;
    const dueInMs = evidence_due_at ? Date.parse(evidence_due_at) - Date.parse(tuple.time) : EVIDENCE_DUE_MS;
    return runEffect(effect, {
      observer,
      dueInMs,
      tracksOutput: tracksOutput(permit, flow),
      report: (seen) => this.#report(permit, { ...flow, ...seen }),
    });
  }

  /** Tries once more if the agent's state was merely out of date. */
  async #attempt(
    agent: GovernedAgent,
    call: Stated,
    { attempts, signal }: PermitOptions,
  ): Promise<wire.GateAnswer> {
    const askNow = async (names?: object): Promise<wire.GateAnswer> =>
      this.gate({ ...call, ...names, proof: await agent.proof(this.principal) });
    const ask = (names?: object): Promise<wire.GateAnswer> => this.#queue.take(() => askNow(names), signal);
    const once = (): Promise<wire.GateAnswer> => attempts?.make(ask) ?? ask();
    try {
      return await once();
    } catch (error) {
      if (!(error instanceof RefusedError && (await agent.recoversFrom(error)))) throw error;
      if (call.id !== undefined) throw error;
      return once();
    }
  }

  /** A cost on a misspelt meter would go on for ever, so the permit is given back. */
  async #checkMeters(agent: GovernedAgent, call: Stated, permit: wire.GateAnswer): Promise<void> {
    const { tool, cost = {} } = call;
    const limited = Object.keys(agent.state.terms.budget ?? {});
    this.#metered.set(permit.tuple, { limited, reserved: Object.keys(cost) });
    if (!permit.unmetered) return;
    const fault = misspeltMeters(tool, cost, permit.unmetered);
    // An adapter gives the error to the model, where the programmer may never see it.
    warnOfCost(fault.problem.detail);
    if (permit.decision === 'OBSERVED') return;
    await this.#report(permit, { outcome: 'not_executed' });
    throw fault;
  }

  /** The effect has happened. Throwing now would invite the caller to repeat it. */
  async #report(permit: Permit, seen: Seen): Promise<void> {
    const evidence = await this.evidence(permit, seen);
    const { onUndelivered = this.#outbox.keep.bind(this.#outbox) } = this.#options;
    await this.submit(evidence).catch((error: unknown) => onUndelivered(evidence, error));
  }
}

function identityFromEnvironment(): MonitorIdentity {
  try {
    const identity = JSON.parse(process.env.ORACLE_MONITOR ?? '') as MonitorIdentity;
    if (identity.principal && identity.apiKey && identity.privateKey.d) return identity;
  } catch {
    // The parser's own message would quote the secret.
  }
  throw misuse('Set ORACLE_MONITOR to what `trust-oracle monitor add URI` prints, or pass an identity.');
}

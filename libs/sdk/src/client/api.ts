import type { Connection, EditOptions, Query, Versioned } from './connection.ts';
import type * as wire from './wire.ts';

type Filter<Paged> = Partial<Omit<Paged, 'cursor'>> & Query;
type Defaulted<Request, Member extends keyof Request> = Omit<Request, Member> &
  Partial<Pick<Request, Member>>;

export type NewPrincipal = Defaulted<wire.PrincipalRequest, 'grants' | 'roles'>;

abstract class Routes {
  constructor(protected readonly http: Connection) {}
}

function at(collection: string, id: string, verb?: string): string {
  return `/v1/${collection}/${encodeURIComponent(id)}${verb ? `/${verb}` : ''}`;
}

export class Principals extends Routes {
  add(request: NewPrincipal): Promise<wire.PrincipalWithKey> {
    return this.http.create('/v1/principals', request);
  }

  /** `me` is the caller. */
  get(id: string): Promise<wire.Principal> {
    return this.http.get(at('principals', id));
  }

  /** With the `etag` that `update` takes as `ifMatch`. */
  getVersioned(id: string): Promise<Versioned<wire.Principal>> {
    return this.http.getVersioned(at('principals', id));
  }

  list(filter?: Filter<wire.PrincipalQuery>): AsyncGenerator<wire.Principal> {
    return this.http.list('/v1/principals', filter);
  }

  update(id: string, patch: wire.PrincipalPatch, options?: EditOptions): Promise<wire.PatchedPrincipal> {
    return this.http.once('PATCH', at('principals', id), patch, options);
  }

  replaceApiKey(id: string): Promise<wire.PrincipalWithKey> {
    return this.http.once('POST', at('principals', id, 'api-key'));
  }

  lockdown(id: string, request: wire.LockdownRequest): Promise<wire.Cascade> {
    return this.http.create(at('principals', id, 'lockdown'), request);
  }
}

export class Agents extends Routes {
  /** `me` is the caller. */
  get(id: string): Promise<wire.Agent> {
    return this.http.get(at('agents', id));
  }

  list(filter?: Filter<wire.AgentQuery>): AsyncGenerator<wire.Agent> {
    return this.http.list('/v1/agents', filter);
  }

  provenance(id: string): Promise<wire.Provenance> {
    return this.http.get(at('agents', id, 'provenance'));
  }

  /** What it was asked, oldest first: its own instruction, then each follow-up. */
  instructions(id: string): AsyncGenerator<wire.Instruction> {
    return this.http.list(at('agents', id, 'instructions'));
  }

  /** Returns at once, even if the follow-up is held. `Oracle.instruct` and `GovernedAgent.instruct` wait. */
  instruct(id: string, request: wire.InstructionRequest): Promise<wire.Instruction> {
    return this.http.create(at('agents', id, 'instructions'), request);
  }

  budget(id: string): Promise<wire.Budget> {
    return this.http.get(at('agents', id, 'budget'));
  }

  /** For whoever set the budget. The intent is `pending` if the raise needs approval. */
  raiseBudget(id: string, request: wire.RaiseRequest): Promise<wire.Intent> {
    return this.http.create(at('agents', id, 'budget'), request);
  }

  narrow(id: string, request: wire.NarrowRequest): Promise<wire.Cascade> {
    return this.http.create(at('agents', id, 'narrow'), request);
  }

  revoke(id: string, request: wire.RevokeRequest): Promise<wire.Cascade> {
    return this.http.create(at('agents', id, 'revoke'), request);
  }

  terminate(id: string, request: wire.RevokeRequest): Promise<wire.Cascade> {
    return this.http.create(at('agents', id, 'terminate'), request);
  }

  seal(id: string, request: wire.SealRequest): Promise<wire.Cascade> {
    return this.http.create(at('agents', id, 'seal'), request);
  }

  reinstate(id: string, request: wire.ReinstateRequest): Promise<wire.ChangedAgent> {
    return this.http.once('POST', at('agents', id, 'reinstate'), request);
  }

  renew(id: string, request: wire.RenewRequest): Promise<wire.Agent> {
    return this.http.once('POST', at('agents', id, 'renew'), request);
  }

  /** Voids the agent's present credential. */
  replaceCredential(id: string): Promise<wire.AgentWithCredential> {
    return this.http.once('POST', at('agents', id, 'credential'));
  }
}

export class Intents extends Routes {
  get(id: string): Promise<wire.Intent> {
    return this.http.get(at('intents', id));
  }

  list(filter?: Filter<wire.IntentQuery>): AsyncGenerator<wire.Intent> {
    return this.http.list('/v1/intents', filter);
  }

  review(id: string, request: wire.ReviewRequest): Promise<wire.Intent> {
    return this.http.once('POST', at('intents', id, 'review'), request);
  }

  /** Takes back a held declaration or follow-up of the caller's. One that was decided first comes back unchanged. */
  withdraw(id: string): Promise<wire.Intent> {
    return this.http.repeatable(at('intents', id, 'withdraw'), {});
  }
}

export class Approvals extends Routes {
  get(id: string): Promise<wire.Approval> {
    return this.http.get(at('approvals', id));
  }

  list(filter?: Filter<wire.ApprovalQuery>): AsyncGenerator<wire.Approval> {
    return this.http.list('/v1/approvals', filter);
  }

  vote(id: string, request: wire.VoteRequest): Promise<wire.Approval> {
    return this.http.once('POST', at('approvals', id), request);
  }
}

/** Agreements with other zones, and decisions on their agents. */
export class Federation extends Routes {
  agree(request: wire.AgreementRequest): Promise<wire.Agreement> {
    return this.http.create('/v1/federation/agreements', request);
  }

  list(): AsyncGenerator<wire.Agreement> {
    return this.http.list('/v1/federation/agreements');
  }

  /** With the `etag` that `update` takes as `ifMatch`. */
  getVersioned(id: string): Promise<Versioned<wire.Agreement>> {
    return this.http.getVersioned(at('federation/agreements', id));
  }

  update(id: string, patch: wire.AgreementPatch, options?: EditOptions): Promise<wire.Agreement> {
    return this.http.once('PATCH', at('federation/agreements', id), patch, options);
  }

  /** A refusal is returned, not thrown. The `scope` that you give replaces any in the presentation. */
  verify(presentation: wire.ZonePresentation, scope?: string[]): Promise<wire.Admission> {
    return this.http.repeatable('/v1/federation/verify', { ...presentation, scope });
  }
}

/** Reads what the Oracle has recorded, such as actions and tuples. */
export class Records extends Routes {
  action(id: string): Promise<wire.Action> {
    return this.http.get(at('actions', id));
  }

  /** For the call's agent alone. Its monitor has `Monitor.salts`. */
  salts(actionId: string): Promise<wire.Salts> {
    return this.http.get(`${at('actions', actionId)}/salts`);
  }

  actions(filter?: Filter<wire.ActionQuery>): AsyncGenerator<wire.Action> {
    return this.http.list('/v1/actions', filter);
  }

  /** Totals of the actions that `actions` would list, one for each key of `group_by`. */
  usage(query?: Filter<wire.UsageQuery>): AsyncGenerator<wire.Usage> {
    return this.http.list('/v1/usage', query);
  }

  task(id: string): Promise<wire.Task> {
    return this.http.get(at('tasks', id));
  }

  cascade(id: string): Promise<wire.Cascade> {
    return this.http.get(at('cascades', id));
  }

  ledger(filter?: Filter<wire.LedgerQuery>): AsyncGenerator<wire.LedgerItem> {
    return this.http.list('/v1/ledger', filter);
  }
}

/** The routes that principals and agents share. The Oracle decides which of them a caller may use. */
export class Api {
  readonly principals: Principals;
  readonly agents: Agents;
  readonly intents: Intents;
  readonly approvals: Approvals;
  readonly federation: Federation;
  readonly records: Records;

  /** `http` reaches any route that has no method here. */
  constructor(readonly http: Connection) {
    this.principals = new Principals(http);
    this.agents = new Agents(http);
    this.intents = new Intents(http);
    this.approvals = new Approvals(http);
    this.federation = new Federation(http);
    this.records = new Records(http);
  }

  check(request: wire.CheckRequest): Promise<wire.CheckResult> {
    return this.http.repeatable('/v1/check', request);
  }
}

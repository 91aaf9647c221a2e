import { randomUUID } from 'node:crypto';
import {
  evidenceFor,
  payloadHash,
  rfc3339,
  signTuple,
  type GateResult,
  type HashKey,
  type Intent,
} from '#protocol/wire';
import type { Outsider } from '../acts/gate.ts';
import type { Answer } from '../stage/caller.ts';
import type { Actor, Stage } from '../stage/stage.ts';
import type { Role } from './chains.ts';

interface Call {
  tool: string;
  scope: string[];
  arguments?: object;
  cost?: { usd_cents: number };
  observe?: boolean;
}

/** Builds the sample company through the API, as its own agents would. */
export class Company {
  private readonly actors = new Map<string, Actor>();
  private calls = 1000;

  constructor(
    private readonly stage: Stage,
    readonly monitor: Outsider,
  ) {}

  actor(name: string): Actor {
    const actor = this.actors.get(name);
    if (!actor) throw new Error(`The sample company has no agent called ${name}.`);
    return actor;
  }

  async open({ name, purpose, scope, terms, children = [] }: Role): Promise<void> {
    this.actors.set(name, await this.stage.openChain(name, { purpose, scope, terms }));
    for (const child of children) await this.hire(name, child);
  }

  async hire(parent: string, { name, calls, children = [], ...task }: Role): Promise<void> {
    const actor = await this.stage.spawn(this.actor(parent), name, task);
    this.actors.set(name, actor);
    const { id, status } = await actor.api.post<Intent>('/v1/intents', {});
    if (status === 'pending') await this.stage.admin.post(`/v1/intents/${id}/review`, { approve: true });
    const [tool = '', times = 0, usd_cents = 0] = calls ?? [];
    for (let made = 0; made < times; made++) {
      const { body } = await this.gate(name, { tool, scope: task.scope.slice(0, 1), cost: { usd_cents } });
      await this.monitor.api.post('/v1/tuples', await this.evidence(body));
    }
    for (const child of children) await this.hire(name, child);
  }

  async gate(name: string, call: Call): Promise<Answer<GateResult>> {
    const proof = await this.proofOf(name);
    return this.monitor.api.send('POST', '/v1/gate', { proof, ...call, external_id: `call_${++this.calls}` });
  }

  async hashKeyFor(name: string): Promise<string> {
    const proof = await this.proofOf(name);
    return (await this.monitor.api.post<HashKey>('/v1/hash-keys', { proof })).hash_key;
  }

  evidence(permit: GateResult, flow: object = {}): Promise<object> {
    const time = rfc3339(Date.now());
    const seen = {
      finished_at: time,
      result_hash: payloadHash({ done: true }, permit.result_salt),
      cost: {},
      ...flow,
    };
    const content = evidenceFor(permit, { outcome: 'success', boundary: 'proxy', ...seen });
    return signTuple(content, { id: randomUUID(), time, issuer: this.monitor.uri }, this.monitor.key);
  }

  private async proofOf(name: string): Promise<string> {
    const request = { audience: this.monitor.uri };
    return (await this.actor(name).api.post<{ proof: string }>('/v1/proofs', request)).proof;
  }
}

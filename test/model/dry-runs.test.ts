import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { fits } from '#protocol/wire';
import { succeeding, type Answer, type Client } from '../support/client.ts';
import { line, staff } from '../support/trees.ts';
import { Generator } from './generator.ts';
import { Rig } from './rig.ts';
import { apply } from './rules.ts';
import { Service } from './service.ts';
import { World } from './state.ts';
import type { Step } from './steps.ts';

const STEPS = 60;
const [FIRST, LAST = FIRST] = (process.env.ORACLE_TEST_SEEDS ?? '1-5').split('-').map(Number);
const SEEDS = Array.from({ length: LAST! - FIRST! + 1 }, (_, index) => FIRST! + index);

const rig = new Rig();
let forensics: Client;

beforeAll(async () => {
  await rig.start();
  forensics = await staff(rig.oracle.admin, 'forensics');
});
afterAll(() => rig.stop());

/** The step as a request that can be sent twice, if it is an order. */
function requestFor(service: Service, step: Step): ((more: object) => Promise<Answer>) | undefined {
  const { admin } = service;
  const reason = `Step ${JSON.stringify(step)}`;
  switch (step.op) {
    case 'narrow':
    case 'revoke':
    case 'terminate':
    case 'seal':
    case 'reinstate': {
      const { op, agent, by = 'admin', grace: grace_seconds, ...rest } = step as never;
      const path = `/v1/agents/${service.get(agent).id}/${op}`;
      return (more) => service.caller(by).post(path, { reason, grace_seconds, ...rest, ...more });
    }
    case 'trust': {
      const path = `/v1/agents/${service.get(step.agent).id}/trust`;
      return (more) => admin.patch(path, { e_base: step.eBase, risk: step.risk, ...more });
    }
    case 'grant':
    case 'disable': {
      const { op: _op, person, ...patch } = step;
      return (more) => admin.patch(`/v1/principals/${service.get(person).id}`, { ...patch, ...more });
    }
    case 'lockdown':
      return (more) =>
        admin.post(`/v1/principals/${service.get(step.person).id}/lockdown`, { reason, ...more });
    default:
      return undefined;
  }
}

/** What the manual says of each outcome, read from the agent's own view. */
function outcomeOf(was, is): string | undefined {
  if (is.sealed && !was.sealed) return 'sealed';
  if (['suspended', 'terminated'].includes(is.status))
    return is.status === was.status ? undefined : is.status;
  if (was.status === 'suspended') return 'reinstated';
  if (is.grace_deadline !== null && is.grace_deadline !== was.grace_deadline) return 'grace';
  if (was.effective_scope.length > 0 && is.effective_scope.length === 0) return 'blocked';
  return fits(was.ceiling, is.ceiling) ? undefined : 'narrowed';
}

class Trial {
  readonly world = new World();
  readonly service = new Service(rig);
  /** By cascade, what its dry run counted. */
  readonly counted = new Map<string, number>();
  readonly principalIds: string[] = [];
  /** By person, those of both their principals. */
  private readonly uris = new Map<string, string[]>();
  private readonly lockedIds = new Set<string>();
  compared = 0;

  async play(step: Step): Promise<void> {
    const order = requestFor(this.service, step);
    if (order) await this.compare(step, order);
    else await this.service.perform(step);
    const outcome = apply(this.world, step);
    if (step.op === 'register') await this.link(step.person);
    if (step.op === 'spawn' && outcome === 'done' && !step.coSponsor) await this.addTwin(step);
    if (!rig.isPaused) await rig.caughtUp();
  }

  /** Gives the person a second principal with a chain, which the model knows nothing of. */
  private async link(name: string): Promise<void> {
    const { id, made } = this.service.get(name);
    const { person } = await line(rig.oracle.admin);
    await rig.oracle.sql(`
      update principals set same_as = array_remove('{${id},${person.id}}'::uuid[], id)
      where id in ('${id}', '${person.id}')`);
    this.principalIds.push(id, person.id);
    this.uris.set(name, [made.principal, person.made.principal]);
  }

  /** A dry run judges like siblings as one. Whatever then happens to one of them must tell them apart. */
  private async addTwin({ parent, scope, declare, ttl }): Promise<void> {
    await this.service.get(parent).post('/v1/agents', { scope, declare, stake: 0.0001, ttl_seconds: ttl });
  }

  private async views(): Promise<Answer['body'][]> {
    const lists = this.principalIds.map((id) => forensics.all(`/v1/agents?root_principal=${id}`));
    return (await Promise.all(lists)).flat();
  }

  private async compare(step: Step, order: (more: object) => Promise<Answer>): Promise<void> {
    const before = await this.views();
    const preview = await order({ dry_run: true });
    const result = await order({});
    const gist = ({ status, body: { code, reason, repeated, kept, lost, deadline } }: Answer) => ({
      status,
      code,
      repeated,
      kept,
      lost,
      deadline,
      reason: code && reason,
    });
    expect(gist(preview)).toEqual(gist(result));
    if (result.status !== 200) return;

    const changed = (await this.views()).flatMap((is, index) => {
      const isLocked = step.op === 'lockdown' && this.locks(step.person, is);
      const outcome = outcomeOf(before[index], is) ?? (isLocked ? 'locked' : undefined);
      return outcome ? [`${is.id} ${outcome} ${is.status}`] : [];
    });
    const { impact, affected, dry_run: _dryRun, affected_ids: _ids, ...foreseen } = preview.body;
    const listed = impact.agents.map(({ id, outcome, status }) => `${id} ${outcome} ${status}`);
    expect(listed.sort()).toEqual(changed.sort());
    expect(impact).toMatchObject({ total: changed.length, exact: true });
    if (step.op === 'reinstate' || step.op === 'trust') expect(foreseen.status).toBe(result.body.status);
    // A lockdown's dry run also counts the other principal's cascade.
    if ('kind' in result.body && !result.body.repeated && step.op !== 'lockdown')
      this.counted.set(result.body.id, affected);
    this.compared += changed.length;
  }

  /** Whether this lockdown is the first to reach the agent, and finds it suspended. No view shows that. */
  private locks(person: string, { id, status, sealed, root_principal }): boolean {
    if (!this.uris.get(person)!.includes(root_principal) || this.lockedIds.has(id)) return false;
    this.lockedIds.add(id);
    return status === 'suspended' && !sealed;
  }

  /** The model's agent may have been refused here, for want of the stake that a twin holds. */
  knows(step: Step): boolean {
    const { parent, coSponsor, by, agent } = step as never;
    const names = [parent, coSponsor, by, ['open', 'spawn'].includes(step.op) ? undefined : agent];
    return names.every((name) => name === undefined || this.service.caller(name));
  }
}

test.each(SEEDS)('each dry run agrees with what its order then does, for seed %i', async (seed) => {
  const trial = new Trial();
  const generator = new Generator(seed, trial.world);
  const steps: Step[] = [];
  try {
    while (steps.length < STEPS) {
      steps.push(generator.next());
      if (trial.knows(steps.at(-1)!)) await trial.play(steps.at(-1)!);
    }
  } catch (error) {
    throw new Error([(error as Error).message, ...steps.map((step) => JSON.stringify(step))].join('\n'));
  } finally {
    await rig.setPaused(false);
  }
  await rig.caughtUp();
  for (const [id, affected] of trial.counted)
    expect(await succeeding(forensics.get(`/v1/cascades/${id}`))).toMatchObject({ affected });
  expect(trial.compared).toBeGreaterThan(0);
});

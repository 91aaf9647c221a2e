import { setByAdmin } from '../authority/admin-terms.ts';
import { membersOf, subjectOf, type AgentState, type Lineage } from '../authority/lineage.ts';
import { effectiveTerms, layersOf, ownTerms } from '../authority/term-layers.ts';
import { rfc3339 } from '../encoding/time.ts';
import { unmeteredOf } from '../terms/meter-names.ts';
import { BUDGET_PERIODS } from '../wire/admin-terms.ts';
import type { Budget, PrincipalLimit } from '../wire/budgets.ts';
import { isModelCall } from '../wire/model-calls.ts';
import type { Refusal } from '../wire/refusal.ts';
import { CALLS, type Meters } from '../wire/terms.ts';
import { chargesFor, isOfAgent, isPersonal, meterKeyOf, personalCharges } from './charges.ts';
import type { AgentMeter, Charge, Meter, MeterReading, PersonAt, PersonMeter } from './charges.ts';
import { boundsOf, periodName } from './periods.ts';

/** A charge on a limited meter, with what that meter reads. */
type Limited = Meter & { amount: number; limit: number; reserved: number; spent: number; left: number };

interface Origin {
  grounds: Partial<Refusal>;
  /** Continues "the budget of 10 …". */
  where: string;
  advice: string;
}

const WAIT = 'Calls that have yet to settle have reserved the rest. Try again when they have.';

/** The cost, and the call itself on the meter `calls`, which counts tool calls only. */
export function countedCost(tool: string, cost: Meters): Meters {
  return { ...cost, [CALLS]: isModelCall(tool) ? 0 : 1 };
}

/**
 * Of the limits that a call would pass, it names the highest: raising one below that would not help. But a limit
 * that is spent comes before one that is only reserved, since no wait would help then.
 */
export function firstExceeded<Each extends Pick<Limited, 'amount' | 'limit' | 'reserved' | 'spent'>>(
  charges: readonly Each[],
): { charge: Each; isReserved: boolean } | undefined {
  const short = charges.filter(({ amount, limit, reserved, spent }) => amount > limit - reserved - spent);
  const spentOut = short.find(({ amount, limit, spent }) => amount > limit - spent);
  const charge = spentOut ?? short[0];
  return charge && { charge, isReserved: !spentOut };
}

export function budgetRefusal(
  lineage: Lineage,
  charges: readonly Charge[],
  readings: readonly MeterReading[],
): Refusal | undefined {
  const short = firstExceeded(limitedOf(charges, readings));
  if (!short) return undefined;
  const { charge, isReserved } = short;
  const { name, amount, limit, left } = charge;
  const { grounds, where, advice } = originOf(lineage, charge);
  return {
    code: 'BUDGET_EXCEEDED',
    ...(isReserved && { reason: 'reserved' }),
    ...grounds,
    meter: name,
    detail: `The call needs ${amount} of ${name}, and the budget of ${limit} ${where} has ${Math.max(0, left)} left. ${isReserved ? WAIT : advice}`,
  };
}

/** Which agent's term a refusal rests on. */
export function setBy(agent: AgentState, term: string): Pick<Refusal, 'term' | 'depth' | 'set_by'> {
  return { term, depth: agent.depth, set_by: agent.id };
}

/** The limited meters that a cost seems to have misspelt. */
export function unmeteredBy(lineage: Lineage, cost: Meters): string[] {
  const named = Object.keys(cost);
  return named.length === 0 ? [] : unmeteredOf(named, Object.keys(effectiveTerms(lineage).budget ?? {}));
}

/** The `withheld` meters are left out, unless a limit of the agent's names them anyway. */
export function budgetOf(
  lineage: Lineage,
  readings: readonly MeterReading[],
  withheld: readonly AgentMeter[] = [],
): Budget {
  const agent = subjectOf(lineage);
  const own = readings.filter(isOfAgent).filter(({ agentId }) => agentId === agent.id);
  const limits = limitedOf(chargesFor(lineage, {}), readings);
  const hidden = new Set(withheld.map(meterKeyOf));
  const shown = own.filter((reading) => !hidden.has(meterKeyOf(reading)));
  const names = new Set([CALLS, ...[...shown, ...limits].map(({ name }) => name)]);
  const meters = [...names].map((name) => {
    const { reserved = 0, spent = 0 } = own.find((reading) => reading.name === name) ?? {};
    const left = limits.filter((meter) => meter.name === name).map((meter) => Math.max(0, meter.left));
    const limit = ownTerms(agent).budget?.[name] ?? null;
    return [name, { limit, reserved, spent, available: left.length > 0 ? Math.min(...left) : null }];
  });
  const principal_limits = principalLimitsOf(lineage, readings);
  return {
    agent_id: agent.id,
    meters: Object.fromEntries(meters),
    ...(principal_limits.length > 0 && { principal_limits }),
  };
}

/** The budgets that admins have set on a person, with what all their chains have used in this period. */
export function principalLimitsOf(person: PersonAt, readings: readonly MeterReading[]): PrincipalLimit[] {
  return limitedOf(personalCharges(person, {}), readings)
    .filter(isPersonal)
    .map(({ name, limit, reserved, spent, left, period }) => {
      const renewal = renewalOf({ period }, person.now);
      return { meter: name, limit, ...renewal, reserved, spent, available: Math.max(0, left) };
    });
}

function limitedOf(charges: readonly Charge[], readings: readonly MeterReading[]): Limited[] {
  return charges.flatMap((charge) => {
    const { limit, name } = charge;
    if (limit === null) return [];
    const key = meterKeyOf(charge);
    const { reserved = 0, spent = 0 } =
      readings.find((read) => read.name === name && meterKeyOf(read) === key) ?? {};
    return { ...charge, limit, reserved, spent, left: limit - reserved - spent };
  });
}

function originOf(lineage: Lineage, charge: Limited): Origin {
  const agent = membersOf(lineage).find(({ id }) => isOfAgent(charge) && id === charge.agentId);
  if (agent) {
    const where = `set at depth ${agent.depth}`;
    return { grounds: setBy(agent, 'budget'), where, advice: adviceOn(agent, charge) };
  }
  const renewal = isPersonal(charge) ? renewalOf(charge, lineage.now) : undefined;
  return {
    grounds: setByAdmin(lineage.principal, 'budget'),
    where: `${renewal?.period ? `a ${renewal.period} ` : ''}that an admin set for all this person's chains`,
    advice: `${renewal?.renews_at ? `It renews at ${renewal.renews_at}. ` : ''}Only an admin can raise it.`,
  };
}

function adviceOn(agent: AgentState, { name, limit }: Limited): string {
  if (layersOf(agent)[0].budget?.[name] === limit) {
    const setter = agent.depth === 0 ? 'the person whose chain this is' : "that agent's parent";
    return `Stop, or ask ${setter} to raise it: POST /v1/agents/{id}/budget.`;
  }
  return agent.task.contract?.keptTerms?.budget?.[name] === limit
    ? 'If it was raised above since, declare again, from that depth down.'
    : 'Stop, or have that agent declare again with a larger one, within what it inherits.';
}

function renewalOf(
  meter: Pick<PersonMeter, 'period'>,
  now: number,
): Pick<PrincipalLimit, 'period' | 'renews_at'> {
  const period = BUDGET_PERIODS.find((kind) => periodName(kind, now) === meter.period) ?? null;
  return { period, renews_at: period && rfc3339(boundsOf(period, now).end) };
}

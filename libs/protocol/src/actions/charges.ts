import { adminLayersOf } from '../authority/admin-terms.ts';
import { membersOf, type Lineage, type RootPrincipalState } from '../authority/lineage.ts';
import { ownTerms } from '../authority/term-layers.ts';
import { principalIdsOf, type Person } from '../identity/same-person.ts';
import { CALLS, type Meters } from '../wire/terms.ts';
import { EVERY_PERIOD, periodName } from './periods.ts';

/** It counts the calls of an agent and of all below it. */
export interface AgentMeter {
  agentId: string;
  name: string;
}

/** It counts the calls of all a person's chains in one period. */
export interface PersonMeter {
  principalId: string;
  /** See `periodName`. */
  period: string;
  name: string;
}

export type Meter = AgentMeter | PersonMeter;

export type MeterReading = Meter & { reserved: number; spent: number };

export type Charge = Meter & {
  amount: number;
  /** Null if nothing limits this meter. */
  limit: number | null;
};

/** What decides which of a person's meters count, and their limits. */
export interface PersonAt {
  principal: Person & Pick<RootPrincipalState, 'adminTerms'>;
  now: number;
}

/** A change to one meter. `reserved` is negative where a reservation is released. */
export type Settlement = MeterReading;

export function isPersonal<Each extends Meter>(meter: Each): meter is Each & PersonMeter {
  return 'principalId' in meter;
}

export function isOfAgent<Each extends Meter>(meter: Each): meter is Each & AgentMeter {
  return 'agentId' in meter;
}

export function meterKeyOf(meter: Meter): string {
  return `${isPersonal(meter) ? `${meter.principalId} ${meter.period}` : meter.agentId} ${meter.name}`;
}

/** Every write takes the rows of one table in this order, so that none deadlocks. */
export function inLockOrder(a: Meter, b: Meter): number {
  return meterKeyOf(a) < meterKeyOf(b) ? -1 : 1;
}

/** A person with several principals has one set of meters, under the first of their ids. */
export function meterHolderOf(person: Person): string {
  return principalIdsOf(person).reduce((first, id) => (id < first ? id : first));
}

/** What a call charges: the person's meters first, then each agent's from the root down, each ancestor once. */
export function chargesFor(lineage: Lineage, counted: Meters): Charge[] {
  const amounts: Meters = { [CALLS]: 0, ...counted };
  const ofAgents = membersOf(lineage).flatMap((agent) => {
    const limits = ownTerms(agent).budget ?? {};
    return Object.keys({ ...limits, ...amounts }).map((name) => ({
      agentId: agent.id,
      name,
      amount: amounts[name] ?? 0,
      limit: limits[name] ?? null,
    }));
  });
  return [...personalCharges(lineage, amounts), ...ofAgents];
}

/** What a call must keep in order to be settled. Its agents' meters follow from its lineage. */
export interface Reservation {
  cost: Meters;
  /** The names of its person's meters on which it was counted. */
  personMeters: readonly string[];
  createdAt: Date;
}

export function personMetersIn(charges: readonly Charge[]): string[] {
  return [...new Set(charges.filter(isPersonal).map(({ name }) => name))];
}

/**
 * Turns a reservation into the true cost, which counts in full even where it passes a limit. The person's meters
 * are those that the call reserved on, so it settles in that period.
 */
export function settlementsOf(
  lineage: Lineage,
  { cost: reserved, personMeters, createdAt }: Reservation,
  cost: Meters,
): Settlement[] {
  const principalId = meterHolderOf(lineage.principal);
  const meters: Meter[] = [
    ...personMeters.flatMap((name) =>
      EVERY_PERIOD.map((period) => ({ principalId, period: periodName(period, createdAt.getTime()), name })),
    ),
    ...membersOf(lineage).flatMap(({ id }) =>
      Object.keys({ ...reserved, ...cost }).map((name) => ({ agentId: id, name })),
    ),
  ];
  return meters
    .map((meter) => ({ ...meter, reserved: -(reserved[meter.name] ?? 0), spent: cost[meter.name] ?? 0 }))
    .filter((change) => change.name !== CALLS && (change.reserved < 0 || change.spent > 0));
}

/** A limited meter is counted for every kind of period, so that a change of period resets nothing. */
export function personalCharges({ principal, now }: PersonAt, amounts: Meters): Charge[] {
  const layers = adminLayersOf(principal);
  const names = new Set(layers.flatMap(({ terms }) => Object.keys(terms.budget ?? {})));
  return [...names].flatMap((name) =>
    EVERY_PERIOD.map((period) => {
      const limits = layers.flatMap((layer) =>
        layer.period === period ? (layer.terms.budget?.[name] ?? []) : [],
      );
      return {
        principalId: meterHolderOf(principal),
        period: periodName(period, now),
        name,
        amount: amounts[name] ?? 0,
        limit: limits.length > 0 ? Math.min(...limits) : null,
      };
    }),
  );
}

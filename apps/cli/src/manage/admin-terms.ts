import { z } from 'zod';
import type { Principal, PrincipalPatch, Terms } from '#sdk';
import type { BudgetPeriod, Meters, PolicyName } from '#protocol/wire';
import { readJson } from '../shared/saved-files.ts';

export interface TermOptions {
  terms?: string;
  policy?: PolicyName;
  budget?: Meters;
  budgetPeriod?: BudgetPeriod | 'none';
}

/** The Oracle checks the members, and names the one at fault. */
const AnyTerms = z.custom<Terms>(
  (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
);

const EXPECTED = 'a JSON object of terms, such as {"tools": ["crm.query"]}.';

/** `--terms` replaces the `present` terms whole. `--budget` changes only the meters that it names, and `--policy` adds one. */
export async function termChanges(
  { terms: given, policy, budget, budgetPeriod }: TermOptions,
  present: Terms,
): Promise<Pick<PrincipalPatch, 'terms' | 'budget_period'>> {
  const budget_period = budgetPeriod === 'none' ? null : budgetPeriod;
  if (given === undefined && !budget && !policy) return { budget_period };
  const terms = given === undefined ? present : await termsFrom(given);
  const changes = {
    ...(budget && { budget: { ...terms.budget, ...budget } }),
    ...(policy && { policies: [...new Set([...(terms.policies ?? []), policy])] }),
  };
  return { terms: { ...terms, ...changes }, budget_period };
}

export function termLines({ admin_terms }: Principal): string[] {
  if (admin_terms.length === 0) return ['Terms: none'];
  return admin_terms.map(({ set_on, group, terms, budget_period }) => {
    const source = {
      principal: '',
      group: ` of the group ${group}`,
      everyone: " of all its issuer's people",
    }[set_on];
    const renewal = budget_period ? `, with a budget that renews each ${budget_period} (UTC)` : '';
    return `Terms${source}: ${JSON.stringify(terms)}${renewal}`;
  });
}

async function termsFrom(given: string): Promise<Terms> {
  if (given === 'none') return {};
  if (!given.trimStart().startsWith('{')) return readJson(given.replace(/^@/, ''), AnyTerms, EXPECTED);
  try {
    return AnyTerms.parse(JSON.parse(given));
  } catch {
    throw new Error(`--terms is not valid JSON. Give a file, or ${EXPECTED}`);
  }
}

import type { AdminTerms, AdminTermsChange } from '../wire/admin-terms.ts';

/** Replaces the terms that were set on the principal itself. What the change leaves out stays, as do its groups' terms. */
export function withOwnTerms(stored: readonly AdminTerms[], change: AdminTermsChange): AdminTerms[] {
  const own = stored.filter(isOwn);
  const kept = change.terms === undefined && own.length > 0 ? own : [{ terms: change.terms ?? {} }];
  const changed = kept.map(({ terms }, index): AdminTerms => {
    const { budget_period = own[index]?.budget_period ?? null } = change;
    return { set_on: 'principal', terms, budget_period };
  });
  return [...changed.filter(saysAnything), ...stored.filter((each) => !isOwn(each))];
}

export function isOwn({ set_on }: AdminTerms): boolean {
  return set_on === 'principal';
}

function saysAnything({ terms, budget_period }: AdminTerms): boolean {
  return Object.keys(terms).length > 0 || budget_period !== null;
}

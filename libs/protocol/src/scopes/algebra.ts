/** A set of well-formed tokens. The empty scope allows nothing. */
export type Scope = readonly string[];

/** Results for smaller scopes are not cached, since working them out again is cheaper. */
const WORTH_KEEPING = 8;

/** The agents of a list or a batch share their ancestors, whose scopes are then intersected once for all. */
const intersections = new WeakMap<Scope, WeakMap<Scope, Scope>>();

/** The tokens of `wanted` that `held` does not cover. */
export function uncovered(wanted: Scope, held: Scope): string[] {
  const coverage = coverageOf(held);
  return wanted.filter((token) => !coverage.covers(token));
}

/** wanted ⊆ held. */
export function fits(wanted: Scope, held: Scope): boolean {
  return uncovered(wanted, held).length === 0;
}

/** Keeps the narrower of each comparable pair. A scope that already fits comes back as it is. */
export function intersect(scope: Scope, limit: Scope): Scope {
  if (scope.length < WORTH_KEEPING) {
    // A child often has its parent's very tokens, which takes no index to see.
    return scope.every((token) => limit.includes(token)) ? scope : intersection(scope, limit);
  }
  const known = intersections.get(scope) ?? new WeakMap<Scope, Scope>();
  const result = known.get(limit) ?? intersection(scope, limit);
  intersections.set(scope, known.set(limit, result));
  return result;
}

function intersection(scope: Scope, limit: Scope): Scope {
  const limiting = coverageOf(limit);
  const kept = scope.filter((token) => limiting.covers(token));
  if (kept.length === scope.length) return scope;
  const own = coverageOf(scope);
  return withoutRedundancy([...kept, ...limit.filter((token) => own.covers(token))]);
}

/**
 * What a cap leaves of `held`, and the cap's tokens that neither cover any of it nor lie within it. Those are
 * usually typing mistakes. Both stay the same once the cap is in force, so a retry gets the first answer.
 */
export function effectOfCap(held: Scope, cap: Scope): { kept: Scope; lost: Scope; unmatched: Scope } {
  const sorted = [...held].sort();
  const coversAnyHeld = (token: string): boolean =>
    stemsOf([token]).some((stem) => sorted[countUpTo(sorted, stem)]?.startsWith(stem));
  const unmatched = uncovered([...new Set(cap)], held).filter((token) => !coversAnyHeld(token));
  return { kept: intersect(held, cap), lost: uncovered(held, cap), unmatched };
}

export function withoutRedundancy(scope: Scope): Scope {
  const coverage = coverageOf(scope);
  return [...new Set(scope)].filter((token) =>
    isWildcard(token) ? !coverage.covers(token.slice(0, -2)) : !coverage.coversFromAbove(token),
  );
}

const coverages = new WeakMap<Scope, Coverage>();

/** A cascade holds one scope against every agent below, so each is indexed once. */
function coverageOf(scope: Scope): Coverage {
  if (scope.length < WORTH_KEEPING) return new Coverage(scope);
  const coverage = coverages.get(scope) ?? new Coverage(scope);
  coverages.set(scope, coverage);
  return coverage;
}

function isWildcard(token: string): boolean {
  return token.endsWith('*');
}

/**
 * A token covers itself and whatever starts with one of its stems: `a:b` has `a:b:` and `a:b/`, and
 * `a:b/*` has `a:b/`. Sorted stems answer by binary search, so two full scopes never cost 256 × 256.
 */
class Coverage {
  private readonly tokens: Set<string>;
  private stems: string[] | undefined;

  constructor(private readonly scope: Scope) {
    this.tokens = new Set(scope);
  }

  covers(token: string): boolean {
    return this.tokens.has(token) || this.coversFromAbove(token);
  }

  coversFromAbove(token: string): boolean {
    const stems = (this.stems ??= stemsOf(this.scope));
    const before = countUpTo(stems, token);
    return before > 0 && token.startsWith(stems[before - 1] as string);
  }
}

/** How many of `sorted` come before `text` or equal it. */
function countUpTo(sorted: readonly string[], text: string): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as string) <= text) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** What the tokens that a scope covers start with. With no stem a prefix of another, only the nearest one below a token can be its prefix. */
export function stemsOf(scope: Scope): string[] {
  const all = scope.flatMap((token) =>
    isWildcard(token) ? [token.slice(0, -1)] : [`${token}:`, `${token}/`],
  );
  const stems: string[] = [];
  for (const stem of all.sort()) {
    const previous = stems.at(-1);
    if (previous === undefined || !stem.startsWith(previous)) stems.push(stem);
  }
  return stems;
}

import type { Fate } from '#protocol/authority';
import { DRY_RUN_SAMPLE_SIZE, type Impact } from '#protocol/wire';

/** Siblings that fare alike in a dry run. */
export interface Judged extends Fate {
  /** The first of them. */
  ids: readonly string[];
  count: number;
  /** Their ancestors, from the root down. */
  above: readonly string[];
  /** The order's cascade would count them. */
  isAffected: boolean;
  isCoSponsored: boolean;
}

export function impactOf(judged: readonly Judged[], exact: boolean): Impact {
  const outcomes: Impact['outcomes'] = {};
  const agents: Impact['agents'] = [];
  for (const { outcome, status, ids, count, isCoSponsored: co_sponsored } of judged) {
    if (!outcome) continue;
    outcomes[outcome] = (outcomes[outcome] ?? 0) + count;
    const listed = ids.slice(0, DRY_RUN_SAMPLE_SIZE - agents.length);
    agents.push(...listed.map((id) => ({ id, outcome, status, co_sponsored })));
  }
  const changed = judged.filter(({ outcome }) => outcome);
  const { count: total, below } = tallyOf(changed);
  const co_sponsored = tallyOf(changed.filter(({ isCoSponsored }) => isCoSponsored)).count;
  return { total, outcomes, co_sponsored, agents, below, exact };
}

/** How many they are, the first of their ids, and the ancestors that have most of them below. */
export function tallyOf(groups: readonly Judged[]): {
  count: number;
  ids: string[];
  below: Record<string, number>;
} {
  const ids: string[] = [];
  const below = new Map<string, number>();
  let count = 0;
  for (const group of groups) {
    count += group.count;
    ids.push(...group.ids.slice(0, DRY_RUN_SAMPLE_SIZE - ids.length));
    for (const id of group.above) below.set(id, (below.get(id) ?? 0) + group.count);
  }
  const largest = [...below].sort(([, a], [, b]) => b - a).slice(0, DRY_RUN_SAMPLE_SIZE);
  return { count, ids, below: Object.fromEntries(largest) };
}

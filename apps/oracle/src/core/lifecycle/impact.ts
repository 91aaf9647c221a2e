// Running totals of a dry run, so that it need not keep what it has judged.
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

/** How many agents there are, the first of their ids, and the ancestors that have most of them below. */
export class Tally {
  count = 0;
  readonly ids: string[] = [];
  private readonly countsBelow = new Map<string, number>();

  add({ ids, count, above }: Judged): void {
    this.count += count;
    this.ids.push(...ids.slice(0, DRY_RUN_SAMPLE_SIZE - this.ids.length));
    for (const id of above) this.countsBelow.set(id, (this.countsBelow.get(id) ?? 0) + count);
  }

  below(): Record<string, number> {
    const largestFirst = [...this.countsBelow].sort(([, a], [, b]) => b - a);
    return Object.fromEntries(largestFirst.slice(0, DRY_RUN_SAMPLE_SIZE));
  }
}

export class ImpactTally {
  private readonly changed = new Tally();
  private readonly outcomes: Impact['outcomes'] = {};
  private readonly agents: Impact['agents'] = [];
  private coSponsored = 0;

  add(group: Judged): void {
    const { outcome, status, ids, count, isCoSponsored: co_sponsored } = group;
    if (!outcome) return;
    this.changed.add(group);
    this.outcomes[outcome] = (this.outcomes[outcome] ?? 0) + count;
    if (co_sponsored) this.coSponsored += count;
    const listed = ids.slice(0, DRY_RUN_SAMPLE_SIZE - this.agents.length);
    this.agents.push(...listed.map((id) => ({ id, outcome, status, co_sponsored })));
  }

  impact(exact: boolean): Impact {
    const { changed, outcomes, coSponsored: co_sponsored, agents } = this;
    return { total: changed.count, outcomes, co_sponsored, agents, below: changed.below(), exact };
  }
}

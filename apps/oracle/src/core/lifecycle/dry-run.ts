// A dry run gives the order to a `Rehearsal`, lays what that would have stored over each agent that it can reach,
// and asks the authority function about the agent with and without it.
import {
  effectsOf,
  fateOf,
  isAffectedBy,
  membersOf,
  subjectOf,
  withChanges,
  type Changes,
} from '#protocol/authority';
import type { Cascade, EventKind, Foreseen } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { UNNUMBERED } from '../../store/commit/instant.ts';
import type { Rehearsal } from '../../store/commit/rehearsal.ts';
import { MOST_SCANNED, readAlike, type Alike, type Reach } from '../../store/lineage/alike.ts';
import { lineagesById, type AgentLineage } from '../../store/lineage/lineages.ts';
import { BATCH_BYTES, withinBytes, type Descendants } from '../../store/lineage/subtrees.ts';
import { totalWeight } from '../../store/lineage/weights.ts';
import { impactOf, tallyOf, type Judged } from './impact.ts';

const BATCH_SIZE = 500;
const MOST_GROUPS = 12_000;
/** Of scopes and terms, counted once for each group that is judged against them. */
const MOST_BYTES = 256 * BATCH_BYTES;

interface Forecast {
  judged: Judged[];
  exact: boolean;
}

/** What a dry run adds to the answer of a change that is not a cascade. */
export async function foresee(sql: Sql, rehearsal: Rehearsal): Promise<Foreseen> {
  const { judged, exact } = await forecast(sql, rehearsal);
  const { count, ids } = tallyOf(judged.filter(({ loses }) => loses));
  return { dry_run: true, affected: count, affected_ids: ids, impact: impactOf(judged, exact) };
}

/** The rehearsed cascade as a dry run's answer. Its `affected` is what the worker would come to count. */
export async function foreseeCascade(sql: Sql, rehearsal: Rehearsal, cascade: Cascade): Promise<Cascade> {
  const { judged, exact } = await forecast(sql, rehearsal, cascade.kind);
  const { count, ids, below } = tallyOf(judged.filter(({ isAffected }) => isAffected));
  const counts = { affected: count, affected_ids: ids, affected_below: below };
  return { ...cascade, id: null, dry_run: true, status: 'done', ...counts, impact: impactOf(judged, exact) };
}

/** The lineage as it would stand after the rehearsed write. */
export function afterRehearsal(lineage: AgentLineage, { staged }: Rehearsal): AgentLineage {
  return staged ? withChanges({ ...lineage, now: staged.now }, staged.changes) : lineage;
}

async function forecast(sql: Sql, { staged }: Rehearsal, kind?: EventKind): Promise<Forecast> {
  if (!staged) return { judged: [], exact: true };
  const { changes, now } = staged;
  const groups = await readAlike(sql, reachOf(changes), now, MOST_GROUPS + 1);
  const judged: Judged[] = [];
  let [done, bytes] = [0, 0];
  while (done < Math.min(groups.length, MOST_GROUPS) && bytes < MOST_BYTES) {
    const batch = withinBytes(groups.slice(done, done + BATCH_SIZE), BATCH_BYTES, ({ weight }) => weight);
    const lineages = await lineagesById(
      sql,
      batch.map(({ ids }) => ids[0]),
    );
    const weigh = ({ ids }: Alike): number => {
      const lineage = lineages.get(ids[0]);
      return lineage ? totalWeight(membersOf(lineage)) : 0;
    };
    // Other requests get their turn between batches, so one below heavy ancestors is cut short.
    for (const group of withinBytes(batch, 8 * BATCH_BYTES, weigh)) {
      const lineage = lineages.get(group.ids[0]);
      if (lineage) judged.push(judge(group, { ...lineage, now }, changes, kind));
      [done, bytes] = [done + 1, bytes + weigh(group)];
    }
  }
  const scanned = groups.reduce((sum, { count }) => sum + count, 0);
  return { judged, exact: done === groups.length && scanned < MOST_SCANNED };
}

function judge({ ids, count }: Alike, before: AgentLineage, changes: Changes, kind?: EventKind): Judged {
  const after = withChanges(before, changes);
  const { id, path, depth } = subjectOf(before);
  const isChanged = (member: string): boolean => changes.places.has(member);
  const ordered = membersOf(after)
    .filter((member) => member.id !== id || depth === 0)
    .flatMap(({ events }) => events)
    .filter((event) => event.kind === kind && event.position === UNNUMBERED);
  return {
    ...fateOf(before, after),
    ids,
    count,
    above: path.slice(0, -1),
    isAffected: ordered.some((event) => isAffectedBy(after, event)),
    isCoSponsored: before.coAncestors.some((ancestor) => isChanged(ancestor.id)) && !path.some(isChanged),
  };
}

function reachOf({ events, places, principals, policy }: Changes): Reach {
  const lockdowns = [...events].filter(([, each]) => each.some(({ kind }) => kind === 'lockdown'));
  return {
    isZone: policy !== undefined,
    principalIds: [...principals.keys()],
    openerIds: lockdowns.map(([id]) => id),
    tops: [...places.values()],
    which: whichCanChange([...events.values()].flat().map(effectsOf)),
  };
}

/** Most events can do nothing more to an agent that has ended with all below it. */
function whichCanChange(effects: ReturnType<typeof effectsOf>[]): Descendants {
  if (effects.some(({ seals }) => seals)) return 'all';
  const endsForGood = effects.some(({ isFinal, onDescendants }) => isFinal || onDescendants === 'terminated');
  return endsForGood ? 'unterminated' : 'living';
}

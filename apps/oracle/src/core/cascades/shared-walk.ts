import { subjectOf, terminatesDescendants } from '#protocol/authority';
import { bringUpToDate } from '../lifecycle/folding.ts';
import { loadLineages } from '../../store/lineage/lineages.ts';
import { loadDescendants } from '../../store/lineage/subtrees.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { Place } from '../../store/sql/place.ts';
import { readDueWalks, type Walk } from '../../store/events/walks.ts';
import { advancedBy, saveWalks } from './walk-progress.ts';

/** PostgreSQL stores one part of a batch while the next is signed, and requests get their turn in between. */
const AGENTS_IN_A_PART = 40;

/** One batch for all the events that are due on `top`. Returns what `Propagation.advance` does. */
export async function walkTogether(
  tx: Transaction,
  top: Place,
  eventId: string,
): Promise<number | undefined> {
  const due = await readDueWalks(tx.sql, top, tx.now);
  const cursor = due[0]?.cursor;
  if (!cursor) return undefined;
  const events = due.filter((event) => event.cursor.at(-1) === cursor.at(-1));
  const which = events.some(terminatesDescendants) ? 'unterminated' : 'living';
  const batch = await loadDescendants(tx.sql, top, cursor, which);
  for (const [index, lineage] of batch.lineages.entries()) {
    if (index > 0 && index % AGENTS_IN_A_PART === 0) await tx.sendEarly();
    bringUpToDate(tx, lineage);
  }

  const advanced = events.map((event) => advancedBy(batch, event, tx.affected.take(event.id)));
  saveWalks(tx, advanced, ({ deadline }) => deadline.getTime());
  if (batch.next) return 0;
  await finishAt(tx, top, advanced);
  if (events.length < due.length) return 0;
  const waiting = advanced.find(({ id, status }) => id === eventId && status === 'waiting');
  return waiting && Math.max(0, waiting.deadline.getTime() - tx.now);
}

/** Updates the agent at the top. It goes dormant if one of the events ended it, and that cascade is done. */
async function finishAt(tx: Transaction, top: Place, events: Walk[]): Promise<void> {
  const [lineage] = await loadLineages(tx.sql, top.path.slice(-1));
  if (!lineage) return;
  const { bindingPosition } = subjectOf(lineage);
  const isAlone = events.some(
    ({ kind, status, position }) =>
      (kind === 'revoke' || kind === 'terminate') && status === 'done' && position > bindingPosition,
  );
  bringUpToDate(tx, lineage, isAlone);
}

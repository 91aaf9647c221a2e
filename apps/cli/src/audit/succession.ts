import { z } from 'zod';
import { type Checkpoint, type TrustedKeys, verifySignature } from '#protocol/verify';
import { Finding } from './outcomes.ts';

const Restore = z.object({
  time: z.iso.datetime(),
  tuple_data: z.object({
    event: z.literal('log.restored'),
    details: z.object({ origin: z.string(), previous_origin: z.string(), kept: z.int() }),
  }),
});

const Mark = z.object({
  tuple_data: z.object({ event: z.literal('key.compromised'), details: z.object({ kid: z.string() }) }),
});

export interface Succession {
  time: string;
  /** How many entries of the followed log the new one holds. Unknown if its backup is older than that log. */
  kept: number | undefined;
}

/** What the Oracle has signed about the restore that began `origin`, if anything. */
export async function successionOf(
  history: unknown[],
  keys: TrustedKeys,
  followed: string,
  origin: string,
): Promise<Succession | undefined> {
  const restores = [];
  for (const tuple of history) {
    const restore = Restore.safeParse(tuple).data;
    if (restore && (await keys.haveSigned(tuple, verifySignature)))
      restores.push({ time: restore.time, ...restore.tuple_data.details });
  }
  const latest = restores.find((restore) => restore.origin === origin);
  const kept = restores.find(({ previous_origin }) => previous_origin === followed)?.kept;
  return latest && { time: latest.time, kept };
}

export function describeLoss({ time, kept }: Succession, { size }: Checkpoint): string {
  const restored = `The Oracle says that it was restored from a backup at ${time}`;
  if (kept === undefined) return `${restored}, made before the saved checkpoint's log began.`;
  if (kept >= size) return `${restored}, with all ${size} entries of the saved checkpoint.`;
  return `${restored}. Of the saved checkpoint's ${size} entries, those from index ${kept} on are lost.`;
}

/** A restore forgets that a key was stolen. The auditor must not. */
export function assertStillCompromised(saved: unknown[], keys: TrustedKeys): void {
  const revived = saved
    .flatMap((tuple) => Mark.safeParse(tuple).data?.tuple_data.details.kid ?? [])
    .filter((kid) => keys.has(kid) && !keys.compromised.has(kid));
  if (revived.length === 0) return;
  const message = `The restore lost the compromise of ${revived.join(', ')}. Have the operator mark it again.`;
  throw new Finding('keys', message, { revived });
}

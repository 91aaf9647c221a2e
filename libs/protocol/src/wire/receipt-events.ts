import { z } from 'zod';
import { Digest, Id, Time } from './fields.ts';

const SUBJECT_KINDS = ['action', 'task', 'chain'] as const;

export const Subject = z.strictObject({ kind: z.enum(SUBJECT_KINDS), id: Id });
export type Subject = z.infer<typeof Subject>;

/**
 * What a receipt is about and what it holds. The Oracle signs it, so that whoever passes the receipt on can leave
 * nothing out.
 */
export const Cover = z.strictObject({
  subject: Subject,
  extent: z.enum(['whole', 'abridged', 'erased']),
  tree: z.strictObject({ origin: z.string(), size: z.int(), root: z.string() }),
  records_hash: Digest,
  key_history_hash: Digest,
  instructions_hash: Digest.optional(),
});
export type Cover = z.infer<typeof Cover>;

export const RECEIPT_EVENTS = {
  // It heads a receipt and never enters the ledger: reads write nothing.
  'receipt.issued': ['administration', 'RECORDED', Cover],
  'tree.erased': [
    'administration',
    'RECORDED',
    z.strictObject({ retention_days: z.int(), last_record_at: Time, entries: z.int() }),
  ],
} as const;

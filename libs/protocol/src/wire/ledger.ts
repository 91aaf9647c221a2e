import { z } from 'zod';
import { ExternalId } from './actions.ts';
import { RootPrincipal } from './agents.ts';
import { Digest, Id, Instant, PageQuery, pageOf, SearchText } from './fields.ts';
import { SYSTEM_EVENTS, SystemData } from './system-events.ts';
import { Tuple } from './tuples.ts';

const OTHER_CLASSES = ['CONTRACT', 'DCT', 'DCTX', 'EVIDENCE', 'ATTEST', 'DISPUTE'];

export const LedgerQuery = PageQuery.extend({
  order: z.enum(['asc', 'desc']).optional().describe('By index. `desc` is newest first.'),
  index: z
    .string()
    .regex(/^\d{1,15}$/, 'is not a whole number from 0; write up to 15 digits')
    .optional()
    .describe('Only this entry.'),
  chain_id: Id.optional(),
  agent_id: Id.optional(),
  agent: SearchText.optional().describe(
    'All the agents with this name, URI, id or last 8 characters of an id, whatever the case and accents.',
  ),
  task_id: Id.optional(),
  type: z
    .enum([...OTHER_CLASSES, ...Object.keys(SYSTEM_EVENTS)])
    .optional()
    .describe('A class of tuple, or the event of a SYSTEM tuple.'),
  category: SystemData.shape.category.optional().describe('Only SYSTEM tuples of this category.'),
  external_id: ExternalId.optional(),
  root_principal: RootPrincipal.describe(
    'The principal that opened the chain: as for `agent`, or by its label.',
  ),
  since: Instant.optional().describe('From this time on.'),
  until: Instant.optional().describe('Up to and including this time.'),
});
export type LedgerQuery = z.infer<typeof LedgerQuery>;

export const LedgerItem = z
  .object({
    index: z.int().describe('From 0, with no gaps.'),
    digest: Digest.nullable().describe('Null once the body is erased.'),
    leaf_hash: z.string().nullable().describe('Base64: its leaf in the Merkle tree.'),
    tuple: Tuple.nullable(),
    withheld: z
      .enum(['sealed', 'erased', 'unreadable'])
      .optional()
      .describe('A sealed tuple needs the `forensics` role. An unreadable one was damaged in the database.'),
  })
  .meta({ id: 'LedgerItem' });
export type LedgerItem = z.infer<typeof LedgerItem>;

export const LedgerPage = pageOf(LedgerItem, 'LedgerPage');

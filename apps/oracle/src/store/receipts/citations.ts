// The entries of a receipt that only the bodies of its other entries can name.
import { isTupleOf, sha256Hex, type Tuple } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { bodiesById, readBodies, withBodies } from '../ledger/bodies.ts';
import { readableTuple } from '../ledger/tuple-reads.ts';
import type { Row } from '../schema/rows.ts';

type Submitted = Pick<Row<'LedgerEntry'>, 'index' | 'taskId' | 'time'>;

/** The digests of the contracts that these tuples rest on. */
export async function readCitedContracts(sql: Sql, tupleIds: string[]): Promise<string[]> {
  const bodies = [...(await bodiesById(sql, tupleIds)).values()];
  return bodies.flatMap((bytes) => contractCitedBy(bytes === null ? undefined : readableTuple(bytes)) ?? []);
}

/** For each of the entries that a monitor or verifier signed, the index of its `tuple.accepted` record. */
export async function readAcceptances(sql: Sql, indices: number[]): Promise<number[]> {
  const submitted = await sql<Submitted[]>`
    select index, task_id, time from ledger
    where index = any (${indices}::bigint[]) and coalesce(type in ('EVIDENCE', 'ATTEST', 'DISPUTE'), false)`;
  const found: number[] = [];
  for (const { bytes, ...entry } of await withBodies(sql, submitted)) {
    const index = bytes ? await findAcceptance(sql, entry, sha256Hex(bytes)) : undefined;
    if (index !== undefined) found.push(index);
  }
  return found;
}

/** It was committed with the entry, so it has the same time. So may those of the task's other submissions. */
async function findAcceptance(
  sql: Sql,
  { index, taskId, time }: Submitted,
  digest: string,
): Promise<number | undefined> {
  const candidates = await sql<{ index: number }[]>`
    select index from ledger
    where task_id = ${taskId} and span_of(index) >= span_of(${index})
      and coalesce(index > ${index} and type = 'tuple.accepted' and time = ${time}, false)
    order by span_of(index) fetch first (select 1) rows with ties`;
  if (candidates.length === 0) return undefined;
  const indices = candidates.map((candidate) => candidate.index);
  const match = [...(await readBodies(sql, indices))].find(([, bytes]) => bytes?.includes(digest));
  return match ? match[0] : findAcceptance(sql, { index: Math.max(...indices), taskId, time }, digest);
}

function contractCitedBy(tuple: Tuple | undefined): string | undefined {
  if (isTupleOf(tuple, 'action.permitted') || isTupleOf(tuple, 'action.observed')) {
    const proposal = tuple.tuple_data.details.approval?.proposal;
    return proposal && 'contract_hash' in proposal ? proposal.contract_hash : undefined;
  }
  const isCiting = tuple?.tuple_type === 'DCT' || tuple?.tuple_type === 'EVIDENCE';
  return isCiting ? tuple.tuple_data?.contract_hash : undefined;
}

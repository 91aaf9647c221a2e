import type { SubmittedTuple, Tuple } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { notFound } from '../../platform/http/problem.ts';
import { Unready } from '../commit/unready.ts';
import { readAction, type ActionRecord } from '../gate/action-record.ts';
import { tupleById, tuplesById } from '../ledger/tuple-reads.ts';
import type { PrincipalRecord } from '../principals/principal-record.ts';
import { groupReadOne } from '../sql/group-read.ts';

const readTogether = groupReadOne(tuplesById);

export async function readTupleInGroup(sql: Sql, id: string): Promise<Tuple | null | undefined> {
  try {
    return await readTogether(sql, id);
  } catch (error) {
    // Some member's tuple is archived. Only that member is to wait for it.
    if (error instanceof Unready) return tupleById(sql, id);
    throw error;
  }
}

const readSigner = groupReadOne(async (sql, ids) => {
  const signers = await sql<PrincipalRecord[]>`select * from principals where id = any (${ids}::uuid[])`;
  return new Map(signers.map((signer) => [signer.id, signer]));
});

/** `earlier` is the ledger's tuple with the same id: null if it is erased, and undefined if there never was one. */
export async function readForSubmission(
  sql: Sql,
  signerId: string,
  tuple: SubmittedTuple,
): Promise<{ signer: PrincipalRecord; earlier: Tuple | null | undefined; action: ActionRecord | undefined }> {
  const [signer, earlier, action] = await Promise.all([
    readSigner(sql, signerId),
    readTupleInGroup(sql, tuple.id),
    tuple.tuple_type === 'EVIDENCE' ? readAction(sql, tuple.tuple_data.action_id) : undefined,
  ]);
  if (!signer) throw notFound('principal');
  return { signer, earlier, action };
}

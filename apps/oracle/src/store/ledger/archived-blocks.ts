// Readers of the ledger hold only a connection. So the archive that a process has open is found by the zone's id.
import type { Sql } from '../../platform/database/database.ts';
import type { Row } from '../schema/rows.ts';
import type { Body } from './block-format.ts';

/** By block. One that is not archived, or whose copy is damaged, is left out. */
type ArchiveReader = (sql: Sql, numbers: readonly number[]) => Promise<Map<number, Body[]>>;

const readers = new Map<string, ArchiveReader>();

/** Returns the function that undoes it. */
export function attachArchive(adminId: string, reader: ArchiveReader): () => void {
  readers.set(adminId, reader);
  return () => readers.delete(adminId);
}

export async function readArchivedBlocks(sql: Sql, numbers: readonly number[]): Promise<Map<number, Body[]>> {
  if (numbers.length === 0) return new Map();
  const [zone] = await sql<Pick<Row<'Zone'>, 'adminId'>[]>`select admin_id from zone`;
  return (zone && readers.get(zone.adminId)?.(sql, numbers)) ?? new Map();
}

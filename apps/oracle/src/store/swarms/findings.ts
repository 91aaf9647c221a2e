import type { FindingQuery } from '#protocol/wire';
import type { PrismaClient } from '../../generated/prisma/client.ts';
import type { Sql } from '../../platform/database/database.ts';
import type { Transaction } from '../commit/transaction.ts';
import { spanOf, type PositionBatch } from '../lists/reach.ts';
import { withNumbers, type Row } from '../schema/rows.ts';
import { Listing } from '../sql/listing.ts';

export type FindingRecord = Row<'Finding'>;

export async function readFinding(sql: Sql, id: string): Promise<FindingRecord | undefined> {
  const [finding] = await sql<FindingRecord[]>`select * from findings where id = ${id}`;
  return finding;
}

export async function findFinding(prisma: PrismaClient, id: string): Promise<FindingRecord | undefined> {
  const finding = await prisma.finding.findUnique({ where: { id } });
  return finding ? withNumbers(finding) : undefined;
}

export function readFindingsOfSender(sql: Sql, senderId: string): Promise<FindingRecord[]> {
  return sql<FindingRecord[]>`select * from findings where sender_id = ${senderId}`;
}

export function readFindingBatch(
  sql: Sql,
  { status, only }: FindingQuery,
  batch: Omit<PositionBatch, 'readsSealed'>,
): Promise<FindingRecord[]> {
  const listing = new Listing(sql, { table: 'findings', order: ['position'], ...spanOf(sql, batch) });
  if (!status && !only) return listing.rows([listing.all()]);
  const statuses = (status ? [status] : ['confirmed', 'dismissed']).filter(
    (each) => !only || each !== 'open',
  );
  return listing.rows(statuses.map((each) => listing.under('status', each)));
}

export function findPrincipalNames(
  prisma: PrismaClient,
  id: string,
): Promise<Pick<Row<'Principal'>, 'uri' | 'label'>> {
  return prisma.principal.findUniqueOrThrow({ where: { id }, select: { uri: true, label: true } });
}

/** Opens the finding, or replaces the swarm of the one that has this id. */
export function saveOpenFinding(
  tx: Transaction,
  {
    id,
    rootPrincipalId,
    senderId,
    swarm,
  }: Pick<FindingRecord, 'id' | 'rootPrincipalId' | 'senderId' | 'swarm'>,
): void {
  tx.defer(tx.sql`
    insert into findings (id, position, root_principal_id, sender_id, status, swarm, created_at)
    values (${id}, ${tx.position}, ${rootPrincipalId}, ${senderId}, 'open', ${JSON.stringify(swarm)}::text::jsonb, ${new Date(tx.now)})
    on conflict (id) do update set swarm = excluded.swarm`);
}

export function saveReview(
  tx: Transaction,
  { id, status, review }: Pick<FindingRecord, 'id' | 'status' | 'review'>,
): void {
  tx.defer(
    tx.sql`update findings set status = ${status}, review = ${JSON.stringify(review)}::text::jsonb where id = ${id}`,
  );
}

import type postgres from 'postgres';
import type { Database, Sql } from '../../platform/database/database.ts';
import { notFound } from '../../platform/http/problem.ts';
import { withNumbers, type Row } from '../schema/rows.ts';

export type PrincipalRecord = Row<'Principal'>;

/** What authentication needs of a principal, with the zone's policy and key version as of the same read. */
export type CallerRecord = Pick<
  PrincipalRecord,
  'id' | 'uri' | 'roles' | 'disabled' | 'keyEpoch' | 'sameAs'
> &
  Pick<Row<'Zone'>, 'keyVersion'> & { policyText: string };

export async function findPrincipal(prisma: Database['prisma'], id: string): Promise<PrincipalRecord | null> {
  const principal = await prisma.principal.findUnique({ where: { id } });
  return principal && withNumbers(principal);
}

export async function readPrincipal(sql: Sql, id: string): Promise<PrincipalRecord> {
  const [principal] = await sql<PrincipalRecord[]>`select * from principals where id = ${id}`;
  if (!principal) throw notFound('principal');
  return principal;
}

/** One for each id, in the same order. */
export async function readCallers(sql: Sql, ids: string[]): Promise<(CallerRecord | undefined)[]> {
  const rows = await sql<CallerRecord[]>`
    select principals.id, uri, roles, disabled, key_epoch, same_as, policy::text as policy_text, key_version
    from principals, zone where principals.id = any (${ids}::uuid[])`;
  return ids.map((id) => rows.find((row) => row.id === id));
}

/** Those with this id, or with this URI in any letter case. An exact URI comes first. */
export function readSimilarPrincipals(
  sql: Sql,
  id: string | undefined,
  uri: string,
): Promise<PrincipalRecord[]> {
  return sql<PrincipalRecord[]>`
    select * from principals where id = ${id ?? null} or lower(uri collate "C") = ${uri.toLowerCase()}
    order by uri = ${uri} desc`;
}

export async function isRegisteredId(sql: Sql, id: string): Promise<boolean> {
  return (await sql`select from principals where id = ${id}`).count > 0;
}

export async function isRegisteredUri(sql: Sql, uri: string): Promise<boolean> {
  return (await sql`select from principals where uri = ${uri}`).count > 0;
}

/** Those of the URIs that belong to an organizational role. */
export function readRoles(sql: Sql, uris: string[]): Promise<PrincipalRecord[]> {
  return sql<PrincipalRecord[]>`
    select * from principals where uri = any (${uris}::text[]) and type = 'organizational_role'`;
}

/** A filter may name a principal by its URI or by its id. No URI looks like an id: it has a colon. */
export function principalIdOf(sql: Sql, uriOrId: string): postgres.Fragment {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(uriOrId)
    ? sql`${uriOrId}::uuid`
    : sql`(select id from principals where uri = ${uriOrId})`;
}

/** The `iat` of the person's newest token, in Unix seconds. 0 if the principal has never sent one. */
export function lastTokenAt({ identity }: PrincipalRecord): number {
  return identity?.seenAt ?? identity?.assertedAt ?? 0;
}

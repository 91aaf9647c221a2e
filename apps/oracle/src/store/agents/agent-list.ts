// Finds the candidates for a list of agents. The caller then judges each one's true status, and who may read it.
import type { Fragment } from 'postgres';
import { isDead } from '#protocol/authority';
import type { AgentStatus } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import type { Place } from '../sql/place.ts';
import {
  belowPlace,
  laggingElsewhere,
  laggingPlaces,
  storedStatus,
  UNENDED_STATUSES,
} from '../lists/lagging.ts';
import { allOf, Listing, type Source } from '../sql/listing.ts';
import { isWithin, type Reach } from '../lists/reach.ts';
import { isHidden } from '../lists/seals.ts';
import { coSponsoredBy, inSubtree } from '../lineage/subtrees.ts';
import type { AgentPlace } from '../lineage/agent-record.ts';
import { matchesByName, matchesSearch } from './agent-words.ts';

/** A word is common if this many agents have it. */
const COMMON_WORD = 2000;
const BEFORE_ALL: Place = { rootPrincipalId: '00000000-0000-0000-0000-000000000000', path: [] };

export interface AgentSearch {
  reaches: Reach[];
  readsSealed: boolean;
  principalId?: string;
  parent?: AgentPlace;
  status?: AgentStatus;
  /** Words to find in an agent's name or purpose, or its URI, id or short id. */
  q?: string;
}

export class AgentList {
  constructor(
    private readonly sql: Sql,
    private readonly wanted: AgentSearch,
  ) {}

  /** Children in the order of their ids; any other agents in tree order. */
  async idsAfter(previous: AgentPlace | undefined, count: number): Promise<string[]> {
    const { sql } = this;
    const { reaches, principalId, parent, q } = this.wanted;
    const last = previous ?? BEFORE_ALL;
    const filter = allOf(
      sql,
      principalId && sql`root_principal_id = ${principalId}`,
      parent && sql`parent_id = ${parent.id}`,
    );
    // In tree order each walk sets its own bounds: an index cannot use this comparison once the principal is fixed.
    const isLater = sql`(root_principal_id, path) > (${last.rootPrincipalId}::uuid, ${last.path}::uuid[])`;
    const listing = new Listing(sql, {
      table: 'agents',
      count,
      ...(parent
        ? { order: ['id'], bounds: allOf(sql, previous && sql`id > ${previous.id}`), filter }
        : { order: ['root_principal_id', 'path'], bounds: sql`true`, filter: sql`${filter} and ${isLater}` }),
    });
    const walks = parent ? await this.childWalks(parent) : this.treeWalks(last, isLater);
    const sources = q && reaches.length > 0 ? await this.search(listing, walks, q) : walks(listing);
    return listing.ids(sources);
  }

  private async search(listing: Listing<'agents'>, around: Walks, q: string): Promise<Source[]> {
    const { sql } = this;
    const matches = matchesSearch(sql, q);
    const shown = listing.where(
      sql`(not ${isHidden(sql, this.wanted.readsSealed, sql`agents.id`)} or ${matchesByName(sql, q)})`,
    );
    const inReach = this.wanted.reaches
      .map((reach) => this.isIn(reach))
      .reduce((any, next) => sql`${any} or ${next}`);
    const { status } = this.wanted;
    const stored = status && !mayLag(status) && sql`${storedStatus(sql)} = ${status}`;
    const gathered = shown.where(allOf(sql, sql`(${inReach})`, stored)).among(matches);
    const sources = await shown.scattered({ gathered, around, isAmong: matches });
    if (!sources.includes(gathered) || this.wanted.reaches.some(({ kind }) => kind === 'zone'))
      return sources;
    // The word may be common only among other people's agents. Then it is quicker to read the caller's own.
    const { count } =
      await sql`select from (select from agents where ${matches} offset 0) as found limit ${COMMON_WORD}`;
    return count < COMMON_WORD ? sources : around(shown.where(matches));
  }

  private async childWalks(parent: AgentPlace): Promise<Walks> {
    const { sql } = this;
    const { status } = this.wanted;
    const isStale = async (): Promise<boolean> =>
      (
        await sql`
        select from (${laggingPlaces(sql, parent)}) as place
        union all select from agents where parent_id = ${parent.id} and not bond_released and expires_at <= now()
        limit 1`
      ).count > 0;
    const stored = status && !(mayLag(status) && (await isStale())) && sql`${storedStatus(sql)} = ${status}`;
    return (listing) =>
      this.wanted.reaches.flatMap((reach) => {
        const children = listing.under('parent_id', parent.id, allOf(sql, stored));
        if (reach.kind === 'zone' || reach.kind === 'delegated' || reach.kind === 'principal')
          return children;
        if (reach.kind !== 'agent' && parent.path.includes(reach.place.id)) return children;
        // An agent that is not above the parent can be one of the children, or co-sponsor some.
        const self = listing.among(sql`id = ${reach.place.id}`);
        return reach.kind === 'agent' ? self : [self, listing.among(coSponsoredBy(sql, reach.place))];
      });
  }

  private treeWalks(last: Place, isLater: Fragment): Walks {
    const { sql } = this;
    const { status } = this.wanted;
    const walk = (listing: Listing<'agents'>, range: Fragment): Source =>
      status ? listing.under(storedStatus(sql), status, range) : listing.all(range);
    const pastCursor = (principalId: Fragment): Fragment => sql`
      ${principalId} >= ${last.rootPrincipalId}::uuid
      and path > case when ${principalId} = ${last.rootPrincipalId}::uuid then ${last.path}::uuid[] else '{}' end`;
    const belowTop = sql`${belowPlace(sql)} and ${pastCursor(sql`top_principal`)}`;

    const stored = (listing: Listing<'agents'>, reach: Reach): Source[] => {
      if (reach.kind === 'zone') return [walk(listing, isLater)];
      if (reach.kind === 'agent') return [listing.among(sql`id = ${reach.place.id}`)];
      if (reach.kind === 'delegated') {
        return [
          sql`
          select found.* from (
            select root_principal_id as top_principal, path as top_path from agents
            where opened_by = ${reach.serviceId}
              and ${allOf(sql, this.wanted.principalId && sql`root_principal_id = ${this.wanted.principalId}`)}
              and (root_principal_id, path) >= (${last.rootPrincipalId}::uuid, ${last.path.slice(0, 1)}::uuid[])
          ) as place, lateral (${walk(listing, belowTop)}) as found
          order by top_principal, top_path, path limit (select ${listing.count}::int)`,
        ];
      }
      const { place } = reach;
      const own = walk(
        listing,
        sql`${inSubtree(sql, place)} and ${pastCursor(sql`${place.rootPrincipalId}::uuid`)}`,
      );
      return reach.kind === 'subtree' ? [own, listing.among(coSponsoredBy(sql, place))] : [own];
    };
    const lagging = (listing: Listing<'agents'>, { place }: Reach): Source[] => [
      sql`
        select found.* from (${laggingPlaces(sql, place)}) as place, unnest(${UNENDED_STATUSES}::text[]) as stored,
          lateral (${listing.under(storedStatus(sql), sql`stored`, belowTop)}) as found`,
      listing.among(sql`id = any (array(${laggingElsewhere(sql, place)}))`),
    ];
    return (listing) =>
      this.wanted.reaches.flatMap((reach) => [
        ...stored(listing, reach),
        ...(status && mayLag(status) ? lagging(listing.where(this.isIn(reach)), reach) : []),
      ]);
  }

  private isIn(reach: Reach): Fragment {
    return isWithin(this.sql, reach, this.sql`agents.id`);
  }
}

type Walks = (listing: Listing<'agents'>) => Source[];

/** Whether an agent can have this status before its row says so. */
function mayLag(status: AgentStatus): boolean {
  return status === 'grace' || isDead(status);
}

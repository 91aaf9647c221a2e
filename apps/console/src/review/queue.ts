import { api, read } from '../api/client.ts';
import { usePaged, type Paged } from '../api/paged.ts';
import type { Approval } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { approvalCase, decidedApproval, decidedFinding, decidedIntent } from './cases.ts';
import { findingCase, intentCases, type Case } from './cases.ts';
import { awaitsApprovers } from './outcomes.ts';

export type { Case };

export interface Queue {
  /** Undefined until every source has answered. */
  data: Case[] | undefined;
  error: Error | null;
  refetch(): void;
  /** The number of cases, followed by + if more exist than were loaded. */
  size: string | undefined;
  hasMore(kind: Case['kind']): boolean;
  /** The sources that have more. */
  unfinished: Paged<unknown>[];
}

export function hrefOf({ kind, id, outcome }: Pick<Case, 'kind' | 'id' | 'outcome'>): string {
  return `/review/${kind}/${id}${outcome ? '?list=decided' : ''}`;
}

export function hasAnswered(principal: string, { votes }: Approval): boolean {
  return votes.some(({ approver }) => approver === principal);
}

/** Findings, then the rest, each oldest first. */
export function useQueue(): Queue {
  const { me, oversees, reviews } = useViewer();
  const query = { status: 'pending' } as const;
  const intents = usePaged(['held intents'], (cursor) =>
    read(api.GET('/v1/intents', { params: { query: { ...query, cursor } } })),
  );
  const approvals = usePaged(['pending approvals'], (cursor) =>
    read(api.GET('/v1/approvals', { params: { query: { ...query, cursor } } })),
  );
  const findings = usePaged(
    ['open findings'],
    (cursor) => read(api.GET('/v1/findings', { params: { query: { status: 'open', cursor } } })),
    oversees || reviews,
  );
  const held = [
    ...intentCases((intents.data ?? []).filter((intent) => !awaitsApprovers(intent))),
    ...(approvals.data ?? []).filter((approval) => !hasAnswered(me.principal, approval)).map(approvalCase),
  ].sort(oldestFirst);
  return queueOf({ intents, approvals, findings }, [...(findings.data ?? []).map(findingCase), ...held]);
}

/** The latest decision first. */
export function useDecided(enabled: boolean): Queue {
  const { oversees, reviews } = useViewer();
  const query = { only: 'decided', order: 'desc', limit: 50 } as const;
  const intents = usePaged(
    ['decided intents'],
    (cursor) => read(api.GET('/v1/intents', { params: { query: { ...query, cursor } } })),
    enabled,
  );
  const approvals = usePaged(
    ['decided approvals'],
    (cursor) => read(api.GET('/v1/approvals', { params: { query: { ...query, cursor } } })),
    enabled,
  );
  const findings = usePaged(
    ['decided findings'],
    (cursor) => read(api.GET('/v1/findings', { params: { query: { ...query, cursor } } })),
    enabled && (oversees || reviews),
  );
  const cases = [
    ...(intents.data ?? []).map(decidedIntent),
    ...(approvals.data ?? []).map(decidedApproval),
    ...(findings.data ?? []).map(decidedFinding),
  ];
  return queueOf({ intents, approvals, findings }, cases.sort(oldestFirst).reverse());
}

function queueOf(byKind: Record<Case['kind'], Paged<unknown>>, cases: Case[]): Queue {
  const sources = Object.values(byKind).filter(({ isEnabled }) => isEnabled);
  const data = sources.some((source) => !source.data) ? undefined : cases;
  const unfinished = sources.filter(({ hasNextPage }) => hasNextPage);
  return {
    data,
    error: sources.find(({ error }) => error)?.error ?? null,
    refetch: () => sources.forEach((source) => source.refetch()),
    size: data && `${data.length}${unfinished.length > 0 ? '+' : ''}`,
    hasMore: (kind) => byKind[kind].hasNextPage,
    unfinished,
  };
}

function oldestFirst(a: Case, b: Case): number {
  return Date.parse(a.time) - Date.parse(b.time);
}

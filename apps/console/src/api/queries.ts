import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { api, byId, read } from './client.ts';
import { usePaged, type Paged } from './paged.ts';
import type {
  Action,
  Agent,
  Cascade,
  Instruction,
  Intent,
  LedgerItem,
  Principal,
  QueryOf,
  TreeNode,
} from './types.ts';

export function useAgent(id: string): UseQueryResult<Agent> {
  return useQuery({ queryKey: ['agent', id], queryFn: () => read(api.GET('/v1/agents/{id}', byId(id))) });
}

export function useIntent(id: string): UseQueryResult<Intent> {
  return useQuery({ queryKey: ['intent', id], queryFn: () => read(api.GET('/v1/intents/{id}', byId(id))) });
}

export function useInstructions(id: string): Paged<Instruction> {
  return usePaged(['instructions', id], (cursor) =>
    read(api.GET('/v1/agents/{id}/instructions', { params: { path: { id }, query: { cursor } } })),
  );
}

export interface Path {
  root: TreeNode;
  agent: TreeNode;
  /** From the root down to the agent, both included. */
  nodes: TreeNode[];
}

export async function readPath(id: string): Promise<Path> {
  const { items: nodes } = await read(api.GET('/v1/agents/{id}/path', byId(id)));
  const [root, agent] = [nodes[0], nodes.at(-1)];
  if (!root || !agent) throw new Error('The Oracle gave no path to this agent.');
  return { root, agent, nodes };
}

export function useChains(query: QueryOf<'listChains'>): Paged<TreeNode> {
  return usePaged(['chains', query], (cursor) =>
    read(api.GET('/v1/chains', { params: { query: { ...query, cursor } } })),
  );
}

export function usePrincipals(query: QueryOf<'listPrincipals'>, enabled = true): Paged<Principal> {
  return usePaged(
    ['principals', query],
    (cursor) => read(api.GET('/v1/principals', { params: { query: { ...query, cursor } } })),
    enabled,
  );
}

export function useCascades(query: QueryOf<'listCascades'>): Paged<Cascade> {
  return usePaged(['cascades', query], (cursor) =>
    read(api.GET('/v1/cascades', { params: { query: { ...query, cursor } } })),
  );
}

export function useActions(query: QueryOf<'listActions'>, enabled = true): Paged<Action> {
  return usePaged(
    ['actions', query],
    (cursor) => read(api.GET('/v1/actions', { params: { query: { ...query, cursor } } })),
    enabled,
  );
}

export function useLedger(query: QueryOf<'listTuples'>): Paged<LedgerItem> {
  return usePaged(['ledger', query], (cursor) =>
    read(api.GET('/v1/ledger', { params: { query: { ...query, cursor } } })),
  );
}

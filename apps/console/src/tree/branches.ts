import { useQueries, useQueryClient } from '@tanstack/react-query';
import { useState } from 'react';
import { api, read } from '../api/client.ts';
import type { Path } from '../api/queries.ts';
import type { TreeNode } from '../api/types.ts';

const BRANCH_PAGE = 25;
const MOST_PER_CALL = 1000;
/** A tree up to this size opens whole. */
const SMALL_TREE = 60;

/** An agent on screen, or a placeholder for its children that are not loaded yet. */
export type Twig =
  | { kind: 'agent'; key: string; node: TreeNode; isOpen: boolean; children: Twig[] }
  | { kind: 'more'; key: string; node: TreeNode; left: number; isLoading: boolean };

export interface Branches {
  root: Twig;
  error: Error | null;
  setOpen(id: string, isOpen: boolean): void;
  showMore(id: string): void;
}

/** Loads only the branches that are open. The agents of `path` are shown whichever page they are on. */
export function useBranches({ root: top, agent: selected, nodes: path }: Path): Branches {
  const cache = useQueryClient();
  const [chosen, setChosen] = useState<Record<string, boolean>>({});
  const [sizes, setSizes] = useState<Record<string, number>>({});
  const [opensWhole] = useState(top.descendant_count <= SMALL_TREE);
  const wanted: { id: string; size: number }[] = [];

  const closedAbove = path.slice(0, -1).filter(({ id }) => !chosen[id]);
  const [revealed, setRevealed] = useState<string>();
  if (revealed !== selected.id) {
    setRevealed(selected.id);
    setChosen({ ...chosen, ...Object.fromEntries(closedAbove.map(({ id }) => [id, true])) });
  }

  const grow = (node: TreeNode): Twig => {
    const { id, depth, child_count } = node;
    const isOpen = child_count > 0 && (chosen[id] ?? (depth === 0 || opensWhole));
    if (!isOpen) return { kind: 'agent', key: id, node, isOpen, children: [] };
    const size = sizes[id] ?? BRANCH_PAGE;
    wanted.push({ id, size });
    const loaded = cache.getQueryData<TreeNode[]>(['children', id, size]);
    const page = loaded ?? cache.getQueryData<TreeNode[]>(['children', id, size / 2]) ?? [];
    const onPath = path.filter(
      (next) => next.parent_id === id && !page.some((child) => child.id === next.id),
    );
    const children = [...page, ...onPath].map(grow);
    const left = child_count - children.length;
    if (left > 0 && (!loaded || loaded.length === size))
      children.push({ kind: 'more', key: `${id}+`, node, left, isLoading: !loaded });
    return { kind: 'agent', key: id, node, isOpen, children };
  };
  const root = grow(top);

  // Each answer renders again, which finds the next level of open branches in the cache.
  const { error } = useQueries({
    queries: wanted.map(({ id, size }) => ({
      queryKey: ['children', id, size],
      queryFn: () => readChildren(id, size),
    })),
    combine: (results) => ({
      pages: results.map(({ data }) => data),
      error: results.find((result) => result.error)?.error ?? null,
    }),
  });
  return {
    root,
    error,
    setOpen: (id, isOpen) => setChosen({ ...chosen, [id]: isOpen }),
    showMore: (id) => setSizes({ ...sizes, [id]: (sizes[id] ?? BRANCH_PAGE) * 2 }),
  };
}

async function readChildren(id: string, size: number): Promise<TreeNode[]> {
  const children: TreeNode[] = [];
  let cursor: string | undefined;
  do {
    const query = { cursor, limit: Math.min(size - children.length, MOST_PER_CALL) };
    const page = await read(api.GET('/v1/agents/{id}/children', { params: { path: { id }, query } }));
    children.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor && children.length < size);
  return children;
}

import { useQuery } from '@tanstack/react-query';
import { api, read } from '../api/client.ts';
import { every } from '../api/every.ts';
import type { Principal } from '../api/types.ts';
import { useViewer, type Viewer } from '../api/viewer.ts';
import { nameOf } from '../ui/words.ts';

export type Namer = (key: string) => string;

/** All that the viewer may read. */
export async function readPrincipals({ me, oversees }: Viewer, signal?: AbortSignal): Promise<Principal[]> {
  if (!oversees) return [me];
  return every((query) => read(api.GET('/v1/principals', { signal, params: { query } })));
}

/** Names people as `Name` does, but with one read for all of them. */
export async function readNamer(viewer: Viewer, keys: string[]): Promise<Namer> {
  return namerOf(keys.some(isOpaque) ? await readPrincipals(viewer) : []);
}

export function useNamer(keys: string[]): Namer {
  const viewer = useViewer();
  const { data } = useQuery({
    queryKey: ['names of people'],
    queryFn: async () => namerOf(await readPrincipals(viewer)),
    enabled: keys.some(isOpaque),
    staleTime: 'static',
    refetchInterval: 60_000,
  });
  return data ?? namerOf([]);
}

/** A root goes by its person's URI, and any other agent by a name that is not to be cut short. */
export function isPerson(key: string): boolean {
  return /^[a-z][a-z\d+.-]*:\/\//i.test(key);
}

function isOpaque(key: string): boolean {
  return isPerson(key) && key.includes('#');
}

function namerOf(principals: Principal[]): Namer {
  const labels = new Map(principals.map(({ principal, identity }) => [principal, identity?.label]));
  return (key) => labels.get(key) ?? (isPerson(key) ? nameOf(key) : key);
}

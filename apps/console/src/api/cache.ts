import { MutationCache, QueryClient, type UseQueryOptions } from '@tanstack/react-query';
import { ApiError } from './client.ts';
import { secret } from './session.ts';

/** For what sends no notice, such as spending. */
const POLL_MS = 10_000;

/** The options of a query that is asked once, and not again with every change. */
export const ONCE = { staleTime: 'static', refetchInterval: false, gcTime: 0 } as const;

/** The options of a preview: it follows the zone while it is on screen, unless its answer shows that to cost too much. */
export function followedUnless<Data>(
  isCostly: (data: Data) => boolean,
): Pick<UseQueryOptions<Data>, 'gcTime' | 'staleTime' | 'refetchInterval'> {
  const isFollowed = (data: Data | undefined): boolean => data === undefined || !isCostly(data);
  return {
    gcTime: 0,
    staleTime: ({ state }) => (isFollowed(state.data) ? 0 : 'static'),
    refetchInterval: ({ state }) => isFollowed(state.data) && POLL_MS,
  };
}

export const cache: QueryClient = new QueryClient({
  defaultOptions: {
    // An Oracle on loopback answers while the browser thinks that it is offline.
    queries: {
      networkMode: 'always',
      refetchInterval: POLL_MS,
      retry: (failures, error) => failures < 1 && !(error instanceof ApiError && error.status < 500),
    },
    mutations: { networkMode: 'always' },
  },
  mutationCache: new MutationCache({ onSettled: () => void cache.invalidateQueries() }),
});

secret.subscribe(() => cache.clear());

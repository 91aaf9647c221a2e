import { read } from './client.ts';

export interface Versioned<Value> {
  value: Value;
  /** Undefined if a proxy took the header away. */
  etag: string | undefined;
}

/** Where something that can be edited is read. `useQuery` takes it as it is. */
export interface Source<Value> {
  queryKey: unknown[];
  queryFn(): Promise<Versioned<Value>>;
}

export function sourceOf<Value>(
  key: unknown[],
  get: () => Promise<{ data?: Value; error?: unknown; response: Response }>,
): Source<Value> {
  return {
    queryKey: ['versioned', ...key],
    queryFn: async () => {
      const call = get();
      return { value: await read(call), etag: (await call).response.headers.get('etag') ?? undefined };
    },
  };
}

import type { UseQueryResult } from '@tanstack/react-query';
import { Inbox, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { ApiError } from '../api/client.ts';
import type { Paged } from '../api/paged.ts';
import { Text } from './text.tsx';

export function Loading(): ReactNode {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  children?: ReactNode;
}

export function Empty({ title, icon: Icon = Inbox, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failure({ error, retry }: { error: Error | null; retry?: () => unknown }): ReactNode {
  if (!error) return null;
  const { code, request_id } = error instanceof ApiError ? error.problem : {};
  const isFinal = error instanceof ApiError && [400, 403, 404].includes(error.status);
  return (
    <div className="callout bad failure" role="alert">
      <TriangleAlert />
      <div>
        <Text>{error.message}</Text>
        {code && (
          <small>
            {code} · request {request_id}
          </small>
        )}
      </div>
      {retry && !isFinal && (
        <button type="button" onClick={() => retry()}>
          Try again
        </button>
      )}
    </div>
  );
}

interface LoadedProps<Data> {
  query: Pick<UseQueryResult<Data>, 'data' | 'error'> & { refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** What was last read stays up when a refresh fails, under a warning. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  return (
    <>
      <Failure error={query.error} retry={query.refetch} />
      {query.data === undefined ? !query.error && <Loading /> : children(query.data)}
    </>
  );
}

interface ListedProps<Item> {
  query: Paged<Item>;
  empty: ReactNode;
  children: (items: Item[]) => ReactNode;
}

export function Listed<Item>({ query, empty, children }: ListedProps<Item>): ReactNode {
  return (
    <>
      <Loaded query={query}>
        {(items) => (items.length > 0 ? children(items) : !query.hasNextPage && empty)}
      </Loaded>
      <More query={query} />
    </>
  );
}

function More({ query }: { query: Paged<unknown> }): ReactNode {
  if (!query.hasNextPage) return null;
  return (
    <button type="button" className="more" onClick={() => query.fetchNextPage({ cancelRefetch: true })}>
      {query.isFetchingNextPage ? 'Loading…' : 'Show more'}
    </button>
  );
}

import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { api, ApiError, byId, read } from '../api/client.ts';
import type { Page } from '../api/paged.ts';
import { Text } from '../ui/text.tsx';

export interface Identified {
  kind: string;
  title: string;
  href: string;
}

/** What else an id may name, in an error, a webhook or a record. */
const LOOKUPS: ((id: string) => Promise<Identified>)[] = [
  async (id) => {
    const { tool, task_id } = await read(api.GET('/v1/actions/{id}', byId(id)));
    return { kind: 'Tool call', title: tool, href: `/tasks/${task_id}` };
  },
  async (id) => {
    const { intent } = await read(api.GET('/v1/tasks/{id}', byId(id)));
    return { kind: 'Task', title: intent.purpose ?? id, href: `/tasks/${id}` };
  },
  async (id) => {
    const { purpose } = await read(api.GET('/v1/intents/{id}', byId(id)));
    return { kind: 'Intent', title: purpose, href: `/review/intents/${id}` };
  },
  async (id) => {
    await read(api.GET('/v1/approvals/{id}', byId(id)));
    return { kind: 'Approval', title: id, href: `/review/approvals/${id}` };
  },
  async (id) => {
    await read(api.GET('/v1/findings/{id}', byId(id)));
    return { kind: 'Swarm finding', title: id, href: `/review/findings/${id}` };
  },
  async (id) => {
    const { reason, agent_id, principal_id } = await read(api.GET('/v1/cascades/{id}', byId(id)));
    const href = agent_id ? `/agents/${agent_id}` : `/principals/${principal_id}`;
    return { kind: 'Order', title: reason || id, href };
  },
];

export async function lookUp(id: string): Promise<Page<Identified>> {
  const found = await Promise.all(LOOKUPS.map((lookup) => lookup(id).catch(noneIfRefused)));
  return { items: found.flat(), next_cursor: null };
}

function noneIfRefused(error: unknown): Identified[] {
  if (error instanceof ApiError && [403, 404, 410].includes(error.status)) return [];
  throw error;
}

export function IdentifiedRows({ items }: { items: Identified[] }): ReactNode {
  return (
    <ul className="rows">
      {items.map(({ kind, title, href }) => (
        <li key={kind}>
          <Link className="row" href={href}>
            <span className="what">
              <Text>{title}</Text>
              <small>{kind}</small>
            </span>
          </Link>
        </li>
      ))}
    </ul>
  );
}

import { SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useSearchParams } from 'wouter';
import { tokenFault } from '#protocol/wire';
import { api, read } from '../api/client.ts';
import { usePaged, type Page as PageOf, type Paged } from '../api/paged.ts';
import { useActions, usePrincipals } from '../api/queries.ts';
import type { Agent } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { ActionList } from '../ledger/action-list.tsx';
import { PrincipalTable } from '../principals/principals-page.tsx';
import { AgentStatus } from '../ui/badge.tsx';
import { Card, Page, Table } from '../ui/layout.tsx';
import { Empty, Listed } from '../ui/states.tsx';
import { Name, Purpose, Text } from '../ui/text.tsx';
import { UUID } from '../ui/words.ts';
import { IdentifiedRows, lookUp } from './by-id.tsx';

const LIMIT = 20;
const NEWEST = { order: 'desc', limit: LIMIT } as const;
/** The most that each of the API's filters takes. Nothing longer could match. */
const LONGEST = { agent: 1500, principal: 512, resource: 512, tool: 128 };
/** As in `intent://example.com/<id>`. */
const BEFORE_AN_ID = /^[a-z]+:\/\/.*\//;

export function SearchPage(): ReactNode {
  const q = useSearchParams()[0].get('q')?.trim();
  return (
    <Page title="Search" lead={q && <Text>{`Results for “${q}”`}</Text>}>
      {q ? (
        <Results q={q} />
      ) : (
        <Empty title="Search for a person, an agent, a purpose, a tool, a resource or an id" />
      )}
    </Page>
  );
}

function Results({ q }: { q: string }): ReactNode {
  const { length } = Array.from(q);
  const id = q.replace(BEFORE_AN_ID, '');
  const token = tokenIn(q);
  const people = usePrincipals({ q, limit: LIMIT }, useViewer().oversees && length <= LONGEST.principal);
  const agents = usePaged(['agents', q], (cursor) => findAgents(q, cursor));
  const others = usePaged(['by id', id], () => lookUp(id), UUID.test(id));
  const calls = {
    'Tool calls': useActions({ ...NEWEST, external_id: q }),
    'Calls of this tool': useActions({ ...NEWEST, tool: q }, length <= LONGEST.tool),
    'Calls within this scope': useActions({ ...NEWEST, scope: token }, token !== undefined),
    'Calls that touched this resource': useActions({ ...NEWEST, resource: q }, length <= LONGEST.resource),
  };
  if ([people, agents, others, ...Object.values(calls)].every(foundNothing)) {
    return (
      <div className="card">
        <Empty title="Nothing matches" icon={SearchX}>
          Try part of a person's name, the first letters of words in an agent's name or purpose, the whole
          name of a tool, a file or a folder, a URI, or an id.
        </Empty>
      </div>
    );
  }
  return (
    <>
      <Found title="Principals" query={people}>
        {(items) => <PrincipalTable principals={items} />}
      </Found>
      <Found title="Agents" query={agents}>
        {(items) => <AgentTable agents={items} />}
      </Found>
      <Found title="With this id" query={others}>
        {(items) => <IdentifiedRows items={items} />}
      </Found>
      {Object.entries(calls).map(([title, query]) => (
        <Found key={title} title={title} query={query}>
          {(items) => <ActionList actions={items} namesAgents />}
        </Found>
      ))}
    </>
  );
}

/** `read:CRM:deals` is taken as `READ:crm:deals`. */
function tokenIn(q: string): string | undefined {
  const [action = '', resource = '', ...path] = q.split(':');
  const token = [action.toUpperCase(), resource.toLowerCase(), ...path].join(':');
  return tokenFault(token) === undefined ? token : undefined;
}

function findAgents(q: string, cursor: string | undefined): Promise<PageOf<Agent>> {
  const query = { q: Array.from(q).slice(0, LONGEST.agent).join(''), cursor, limit: LIMIT };
  return read(api.GET('/v1/agents', { params: { query } }));
}

function foundNothing({ isEnabled, data, hasNextPage }: Paged<unknown>): boolean {
  return !isEnabled || (data?.length === 0 && !hasNextPage);
}

interface FoundProps<Item> {
  title: string;
  query: Paged<Item>;
  children: (items: Item[]) => ReactNode;
}

function Found<Item>({ title, query, children }: FoundProps<Item>): ReactNode {
  if (foundNothing(query)) return null;
  return (
    <Card title={title}>
      <Listed query={query} empty={null}>
        {children}
      </Listed>
    </Card>
  );
}

function AgentTable({ agents }: { agents: Agent[] }): ReactNode {
  return (
    <Table columns={['Agent', 'Purpose', 'Acts for', 'Status']}>
      {agents.map((agent) => (
        <tr key={agent.id}>
          <td>
            <Link href={`/agents/${agent.id}`}>
              <Name uri={agent.principal} />
            </Link>
          </td>
          <td className="main">
            <Purpose of={agent} />
          </td>
          <td>
            <Name uri={agent.root_principal} />
          </td>
          <td>
            <AgentStatus agent={agent} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

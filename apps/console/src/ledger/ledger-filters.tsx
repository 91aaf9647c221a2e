import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import { useAgentUri } from '../api/names.ts';
import type { QueryOf } from '../api/types.ts';
import { pathsV1LedgerGetParametersQueryTypeValues as TYPES } from '../generated/api.ts';
import { Name } from '../ui/text.tsx';
import { sentence, shortId } from '../ui/words.ts';

type Filters = QueryOf<'listTuples'>;

const CLASSES: Partial<Record<string, string>> = {
  DCT: 'Delegation or token',
  DCTX: 'Task state',
  ATTEST: 'Verdict',
};
const CATEGORIES: NonNullable<Filters['category']>[] = [
  'security',
  'decision',
  'lifecycle',
  'administration',
];
const IDS = { chain_id: 'Chain', agent_id: 'Agent', task_id: 'Task' };
const NAMES = [
  'type',
  'category',
  'root_principal',
  'agent',
  'external_id',
  'since',
  'until',
  ...Object.keys(IDS),
];

/** The address holds the API's own parameters. The Oracle says what is wrong with one. */
export function filtersIn(search: URLSearchParams): Filters {
  return Object.fromEntries([...search].filter(([name, value]) => NAMES.includes(name) && value));
}

export function LedgerFilters(): ReactNode {
  const [search, setSearch] = useSearchParams();
  const change = (changes: Record<string, string>): void =>
    setSearch(Object.entries({ ...Object.fromEntries(search), ...changes }).filter(([, value]) => value));
  const field = (name: string): { name: string; defaultValue: string } => ({
    name,
    defaultValue: search.get(name) ?? '',
  });
  return (
    <form
      className="filters"
      aria-label="Filters"
      onSubmit={(event) => {
        event.preventDefault();
        const typed = Object.fromEntries(
          [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]),
        );
        change({ ...typed, since: inUtc(typed.since, '00'), until: inUtc(typed.until, '59.999') });
      }}
    >
      <label>
        Type
        <select {...field('type')}>
          <option value="">Any</option>
          {TYPES.map((type) => ({ type, title: titleOf(type) }))
            .sort((a, b) => a.title.localeCompare(b.title, 'en'))
            .map(({ type, title }) => (
              <option key={type} value={type}>
                {title}
              </option>
            ))}
        </select>
      </label>
      <label>
        Category
        <select {...field('category')}>
          <option value="">Any</option>
          {CATEGORIES.map((category) => (
            <option key={category} value={category}>
              {sentence(category)}
            </option>
          ))}
        </select>
      </label>
      <label>
        Person
        <input {...field('root_principal')} placeholder="Name or id" />
      </label>
      <label>
        Agent
        <input {...field('agent')} placeholder="Name or id" />
      </label>
      <label>
        Tool-call id
        <input {...field('external_id')} />
      </label>
      <label>
        From (UTC)
        <input type="datetime-local" name="since" defaultValue={search.get('since')?.slice(0, 16)} />
      </label>
      <label>
        To (UTC)
        <input type="datetime-local" name="until" defaultValue={search.get('until')?.slice(0, 16)} />
      </label>
      <button>Filter</button>
      {Object.entries(IDS).map(([name, label]) => {
        const id = search.get(name);
        return (
          id !== null && (
            <button
              key={name}
              type="button"
              className="chip"
              title="Remove this filter"
              onClick={() => change({ [name]: '' })}
            >
              {label} {name === 'task_id' ? <code>{id}</code> : <AgentName id={id} />} <X />
            </button>
          )
        );
      })}
    </form>
  );
}

/** A chain goes by its root. Many agents can have one name, so the id stands beside it. */
function AgentName({ id }: { id: string }): ReactNode {
  const uri = useAgentUri(id);
  return (
    <>
      {uri && !uri.endsWith(id) && <Name uri={uri} />} <code>{shortId(id)}</code>
    </>
  );
}

/** As the rows are titled. */
function titleOf(type: string): string {
  return CLASSES[type] ?? sentence(type.replace(/^security\./, ''));
}

function inUtc(minute: string | undefined, seconds: string): string {
  return minute ? `${minute}:${seconds}Z` : '';
}

import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { printableName } from '#protocol/wire';
import { shortId } from '../ui/words.ts';
import { useNamer } from './people.ts';
import { PERIODS } from './periods.ts';
import { during, type Changes, type FilterName, type Selection } from './selection.ts';
import { GROUPS, useUsage, type Group } from './usage.ts';

type Props = { selection: Selection };

const CHOICES_EVERY_MS = 60_000;

const DECISIONS: [label: string, changes: Changes][] = [
  ['Any', {}],
  ['Permitted', { decision: 'PERMITTED' }],
  ['Denied or held', { decision: 'DENIED' }],
  ['Observed', { decision: 'OBSERVED' }],
  ['Would be refused', { would_refuse: 'true' }],
];

const IDS: [FilterName, string][] = [
  ['chain_id', 'Chain'],
  ['agent_id', 'Agent'],
  ['task_id', 'Task'],
  ['external_id', 'Call'],
];

export function Filters({ selection, children }: Props & { children?: ReactNode }): ReactNode {
  const { names, get, change } = selection;
  const takes = (name: FilterName): boolean => names.includes(name);
  return (
    <form className="filters choosers" aria-label="Filters" onSubmit={(event) => event.preventDefault()}>
      <Period selection={selection} />
      <Chooser selection={selection} by="person" label="Person" any="Everyone" />
      {takes('agent_name') && <Chooser selection={selection} by="agent" label="Agent" any="Any" />}
      {takes('tool') && <Chooser selection={selection} by="tool" label="Tool" any="Any" />}
      {takes('decision') && <Decision selection={selection} />}
      {takes('scope') && <Touched key={get('scope')} selection={selection} />}
      {children}
      {IDS.filter(([name]) => takes(name) && get(name)).map(([name, label]) => (
        <button key={name} type="button" title="Remove this filter" onClick={() => change({ [name]: '' })}>
          {label} <code>{shortId(get(name))}</code> <X />
        </button>
      ))}
      {names.some(get) && (
        <button
          type="button"
          className="quiet"
          onClick={() => change(Object.fromEntries(names.map((name) => [name, ''])))}
        >
          Clear filters
        </button>
      )}
    </form>
  );
}

function Period({ selection: { period, days, today, change } }: Props): ReactNode {
  const choose = (name: string): void =>
    change(name ? { ...during({}), period: name } : during({ from: days.from, to: days.to ?? today }));
  const date = (end: 'from' | 'to', label: string): ReactNode => (
    <label className="date">
      {label}
      <input
        type="date"
        max="9999-12-31"
        value={days[end] ?? ''}
        onChange={({ target: { value } }) => value && change({ [end]: value }, { replace: true })}
      />
    </label>
  );
  return (
    <>
      <label>
        Period
        <select value={period ?? ''} onChange={({ target }) => choose(target.value)}>
          {Array.from(PERIODS, ([name, { label }]) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
          <option value="">Between dates</option>
        </select>
      </label>
      {!period && date('from', 'From (UTC)')}
      {!period && date('to', 'To (UTC)')}
    </>
  );
}

/** It offers those that have calls in the period, so that no slip of the pen can read as "nothing happened". */
function Chooser({
  selection,
  by,
  label,
  any,
}: Props & { by: Group; label: string; any: string }): ReactNode {
  const { since, until } = selection.filter;
  const chosen = selection.get(GROUPS[by]);
  const { data: rows = [] } = useUsage({ since, until }, by, CHOICES_EVERY_MS);
  const keys = [...new Set([chosen, ...rows.map(({ key }) => key)])].filter(Boolean);
  const nameOf = useNamer(keys);
  const named = Map.groupBy(keys, (key) => (by === 'tool' ? key : nameOf(key)));
  const options = [...named]
    .flatMap(([name, alike]) => alike.map((key) => ({ key, text: alike.length > 1 ? key : name })))
    .sort((a, b) => a.text.localeCompare(b.text));
  return (
    <label>
      {label}
      <select value={chosen} onChange={({ target }) => selection.change({ [GROUPS[by]]: target.value })}>
        <option value="">{any}</option>
        {options.map(({ key, text }) => (
          <option key={key} value={key}>
            {printableName(text)}
          </option>
        ))}
      </select>
    </label>
  );
}

function Decision({ selection: { get, change } }: Props): ReactNode {
  const chosen = DECISIONS.findLastIndex(([, changes]) =>
    Object.entries(changes).every(([name, value]) => get(name) === value),
  );
  const choose = (at: number): void => change({ decision: '', would_refuse: '', ...DECISIONS[at]?.[1] });
  return (
    <label>
      Decision
      <select value={DECISIONS[chosen]?.[0]} onChange={({ target }) => choose(target.selectedIndex)}>
        {DECISIONS.map(([label]) => (
          <option key={label}>{label}</option>
        ))}
      </select>
    </label>
  );
}

function Touched({ selection: { get, change } }: Props): ReactNode {
  const apply = (typed: string): unknown => typed.trim() !== get('scope') && change({ scope: typed.trim() });
  return (
    <label>
      Touched
      <input
        placeholder="Such as READ:files"
        spellCheck={false}
        defaultValue={get('scope')}
        onBlur={({ target }) => apply(target.value)}
        onKeyDown={({ key, currentTarget }) => key === 'Enter' && apply(currentTarget.value)}
      />
    </label>
  );
}

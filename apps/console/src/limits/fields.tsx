import { Plus } from 'lucide-react';
import { Fragment, useState, type ReactNode } from 'react';

interface Named<Value> {
  name: string;
  label: string;
  initial: Value | undefined;
}

export function Tick({ name, label, initial }: Named<boolean>): ReactNode {
  return (
    <label className="option">
      <input type="checkbox" name={name} defaultChecked={initial} /> {label}
    </label>
  );
}

/** While it is off, its fields keep what was typed, but are no part of the form's data. */
export function Switched({
  name,
  label,
  initial,
  children,
}: Named<boolean> & { children: ReactNode }): ReactNode {
  const [isOn, setOn] = useState(initial ?? false);
  return (
    <div className="switched">
      <label className="option">
        <input
          type="checkbox"
          name={`has ${name}`}
          checked={isOn}
          onChange={({ target }) => setOn(target.checked)}
        />{' '}
        {label}
      </label>
      <fieldset hidden={!isOn} disabled={!isOn}>
        {children}
      </fieldset>
    </div>
  );
}

export function Lines({ name, label, initial, hint }: Named<string[]> & { hint: string }): ReactNode {
  return (
    <label>
      {label}
      <textarea name={name} rows={3} spellCheck={false} defaultValue={initial?.join('\n')} />
      <small>One on each line. {hint}</small>
    </label>
  );
}

interface RowsProps<Item> {
  initial: Item[];
  more: string;
  hint: string;
  children(item: Item | undefined, number: number): ReactNode;
}

export function Rows<Item>({ initial, more, hint, children }: RowsProps<Item>): ReactNode {
  const [length, setLength] = useState(initial.length);
  return (
    <div className="field">
      {Array.from({ length }, (_, at) => (
        <Fragment key={at}>{children(initial[at], at + 1)}</Fragment>
      ))}
      <small>{hint}</small>
      <button type="button" onClick={() => setLength(length + 1)}>
        <Plus /> {more}
      </button>
    </div>
  );
}

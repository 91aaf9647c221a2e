import { useId, type ReactNode } from 'react';
import { sentence } from '../ui/words.ts';
import { SETTINGS, TIME_UNITS, unitOf, type Path, type Value } from './settings.ts';

export function SettingField({ path, initial }: { path: Path; initial: Value }): ReactNode {
  const { label, meaning } = SETTINGS[path];
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <Control id={id} path={path} initial={initial} />
      <small id={`${id}-meaning`}>{meaning}</small>
    </div>
  );
}

function Control({ id, path, initial }: { id: string; path: Path; initial: Value }): ReactNode {
  const { kind, label } = SETTINGS[path];
  const named = { id, name: path, 'aria-describedby': `${id}-meaning` };
  if (kind === 'flag' || typeof kind !== 'string') {
    return (
      <select {...named} defaultValue={kind === 'flag' ? (initial ? 'yes' : 'no') : String(initial)}>
        {(kind === 'flag' ? ['no', 'yes'] : kind).map((choice) => (
          <option key={choice} value={choice}>
            {sentence(choice)}
          </option>
        ))}
      </select>
    );
  }
  const number = { ...named, type: 'number', min: 0, step: 'any' };
  if (kind === 'number') return <input {...number} required defaultValue={String(initial)} />;
  if (kind === 'days') {
    return (
      <div className="pair">
        <input {...number} placeholder="For ever" defaultValue={String(initial ?? '')} /> days
      </div>
    );
  }
  const [, size] = unitOf(Number(initial));
  return (
    <div className="pair">
      <input {...number} required defaultValue={Number(initial) / size} />
      <select name={`${path} unit`} aria-label={`Unit of ${label.toLowerCase()}`} defaultValue={size}>
        {Object.entries(TIME_UNITS).map(([unit, seconds]) => (
          <option key={unit} value={seconds}>
            {unit}s
          </option>
        ))}
      </select>
    </div>
  );
}

export function typedValue(form: FormData, path: Path): Value {
  const [{ kind }, typed] = [SETTINGS[path], String(form.get(path))];
  if (kind === 'flag') return typed === 'yes';
  if (typeof kind !== 'string') return typed;
  if (typed === '') return null;
  return kind === 'seconds' ? Math.round(Number(typed) * Number(form.get(`${path} unit`))) : Number(typed);
}

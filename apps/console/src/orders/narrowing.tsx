import type { ReactNode } from 'react';
import type { Cascade } from '../api/types.ts';
import { Scope, Text } from '../ui/text.tsx';
import { count, linesOf } from '../ui/words.ts';
import { ScopeField } from './order-fields.tsx';

interface PickerProps {
  held: string[];
  typed: string;
  onChange(typed: string): void;
}

/** Ticking a token and typing one edit the same list. Typing is for a part of a token, such as one folder. */
export function ScopePicker({ held, typed, onChange }: PickerProps): ReactNode {
  const kept = linesOf(typed);
  const toggle = (token: string, keeps: boolean): void =>
    onChange((keeps ? [...kept, token] : kept.filter((other) => other !== token)).join('\n'));
  return (
    <>
      <fieldset className="picker">
        <legend>Its tokens: untick what it should lose</legend>
        {[...new Set(held)].map((token) => (
          <label key={token} className="option">
            <input
              type="checkbox"
              checked={kept.includes(token)}
              onChange={({ target }) => toggle(token, target.checked)}
            />
            <code>
              <Text>{token}</Text>
            </code>
          </label>
        ))}
        {held.length === 0 && <p className="muted">It holds none.</p>}
      </fieldset>
      <ScopeField label="Scope to keep" value={typed} onChange={onChange} />
    </>
  );
}

export function KeptAndLost({ of: { kept = [], lost = [], unmatched = [] } }: { of: Cascade }): ReactNode {
  return (
    <>
      {unmatched.length > 0 && (
        <div className="fates">
          <strong>{count(unmatched.length, 'token')} would match nothing that it holds</strong>
          <Scope tokens={unmatched} />
        </div>
      )}
      <div className="fates">
        {kept.length > 0 ? (
          'It would keep:'
        ) : (
          <strong>It would keep nothing, and could never act again.</strong>
        )}
        {kept.length > 0 && <Scope tokens={kept} />}
      </div>
      <div className="fates">
        {lost.length > 0 ? 'It would lose, wholly or in part:' : 'It would lose nothing.'}
        {lost.length > 0 && <Scope tokens={[]} lost={lost} />}
      </div>
    </>
  );
}

/** What must be confirmed first, if the narrowing looks like a typing mistake. */
export function doubtAbout({ kept, unmatched }: Cascade): string | undefined {
  if (kept?.length === 0) return 'I mean to leave it with nothing, for good';
  return unmatched?.length ? 'I mean to send a token that matches nothing' : undefined;
}

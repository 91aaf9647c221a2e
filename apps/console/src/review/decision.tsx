import { useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { ActStatus, useAct } from '../ui/act.tsx';
import { lookOf } from '../ui/badge.tsx';
import { isUnderLastPress } from '../ui/gestures.ts';
import { useShortcuts } from './shortcuts.ts';

/** A click this soon after a button appears may have been aimed at whatever was there before. */
const UNREAD_MS = 600;

export interface Choice {
  label: string;
  /** Such as "Approving". */
  doing: string;
  /** How its result looks, so that a no does not come with a tick. */
  state: string;
  key: string;
  look: 'primary' | 'danger' | 'wary' | '';
  /** Its preview is not on screen yet. */
  isBlocked?: boolean;
  /** Resolves with what came of it, as a sentence. */
  send(note: string | undefined): Promise<string>;
}

export interface CaseProps {
  id: string;
  /** The way to the next case. */
  onward: ReactNode;
}

interface Props extends Pick<CaseProps, 'onward'> {
  about: { title: string; href: string };
  /** None, unless the viewer may decide it now. */
  choices: Choice[] | false;
  /** Changes if what would be decided does. */
  version?: string;
}

/**
 * The foot of a case. It stays there once the case is decided, so that a refusal stays too, and the next case
 * opens only when it is asked for.
 */
export function Decision({ about, choices, version, onward }: Props): ReactNode {
  const [note, setNote] = useState('');
  const [firstVersion] = useState(version);
  const self = useRef<HTMLDivElement>(null);
  const act = useAct({ ...about, say: String }, (choice: Choice) => choice.send(note.trim() || undefined));
  const offered = (!act.isDone && choices) || [];
  const focus = (key: string) => () =>
    self.current?.querySelector<HTMLElement>(`[aria-keyshortcuts="${key}"]`)?.focus();
  useShortcuts(Object.fromEntries(['n', ...offered.map(({ key }) => key)].map((key) => [key, focus(key)])));
  const decide = (choice: Choice): void => {
    // Off the button, which is about to go, so that the keyboard keeps its place and a second Enter does nothing.
    self.current?.focus({ preventScroll: true });
    act.run(choice);
  };
  if (offered.length === 0 && !act.input) return null;
  return (
    <div className="decision" ref={self} tabIndex={-1}>
      <ActStatus act={act} doing={act.input?.doing ?? ''} />
      {act.input && act.result && <Result state={act.input.state}>{act.result}</Result>}
      {offered.length === 0 ? (
        !act.isPending && onward
      ) : (
        <>
          <input
            aria-label="Note"
            aria-keyshortcuts="n"
            placeholder="A note for the ledger (N)"
            maxLength={1000}
            value={note}
            disabled={act.isPending}
            onChange={({ target }) => setNote(target.value)}
          />
          {offered.map((choice) => (
            <ChoiceButton
              key={`${choice.key} ${version}`}
              choice={choice}
              disabled={act.isPending || choice.isBlocked === true}
              isReplacement={version !== firstVersion}
              onChoice={decide}
            />
          ))}
        </>
      )}
    </div>
  );
}

function Result({ state, children }: { state: string; children: string }): ReactNode {
  const { tone, Icon } = lookOf(state);
  return (
    <p className={`callout ${tone}`} role="status">
      <Icon />
      {children}
    </p>
  );
}

interface ButtonProps {
  choice: Choice;
  disabled: boolean;
  /** It replaces a button that would have decided something else. */
  isReplacement: boolean;
  onChoice(choice: Choice): void;
}

/**
 * A key only picks a button. Enter presses it, so that no stray letter grants anything. A button that takes the place
 * of what the pointer was aimed at is dimmed for a moment, and takes no click until then.
 */
function ChoiceButton({ choice, disabled, isReplacement, onChoice }: ButtonProps): ReactNode {
  const self = useRef<HTMLButtonElement>(null);
  const [isUnread, setUnread] = useState(false);
  useLayoutEffect(() => {
    if (!isReplacement && !(self.current && isUnderLastPress(self.current))) return undefined;
    setUnread(true);
    const timer = setTimeout(setUnread, UNREAD_MS, false);
    return () => clearTimeout(timer);
  }, [isReplacement]);
  // `detail` counts a gesture's clicks, and is 0 for the keyboard. Only the first was aimed at this button.
  const isMeant = (detail: number): boolean => detail === 0 || (detail === 1 && !isUnread);
  return (
    <button
      ref={self}
      type="button"
      className={choice.look}
      aria-keyshortcuts={choice.key}
      aria-disabled={isUnread || undefined}
      disabled={disabled}
      onClick={({ detail }) => isMeant(detail) && onChoice(choice)}
    >
      {choice.label} <kbd aria-hidden>{choice.key.toUpperCase()} ↵</kbd>
    </button>
  );
}

export function approveOrDeny(send: (approve: boolean, note?: string) => Promise<string>): Choice[] {
  return [
    {
      label: 'Approve',
      doing: 'Approving',
      state: 'approved',
      key: 'a',
      look: 'primary',
      send: (note) => send(true, note),
    },
    {
      label: 'Deny',
      doing: 'Denying',
      state: 'denied',
      key: 'd',
      look: 'wary',
      send: (note) => send(false, note),
    },
  ];
}

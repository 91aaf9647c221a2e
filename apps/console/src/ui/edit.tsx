import { GitCompareArrows } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { cache } from '../api/cache.ts';
import { ApiError } from '../api/client.ts';
import type { Source, Versioned } from '../api/versions.ts';
import { ActStatus, useAct, type Act, type Late } from './act.tsx';
import { Changes } from './changes.tsx';

/** For `params.header` of a request. */
export type IfMatch = { 'If-Match'?: string };

/** What a form edits, and the version that is on screen. */
export interface Editable<Value> {
  source: Source<Value>;
  shown: Versioned<Value>;
}

export interface Edit<Value, Input = void, Result = unknown> extends Act<Input, Result> {
  /** What the form was opened on. Draw the form from this, since live updates do not change it. */
  base: Value;
  /** What someone else made of it, once that has failed the edit. */
  newer: Value | undefined;
  /** It cannot be sent now. */
  isBlocked: boolean;
  /** Makes `newer` the base, once the person has seen it. */
  rebase(): void;
}

/** An act that changes only the version that its form was opened on. */
export function useEdit<Value, Input = void, Result = unknown>(
  late: Late<NoInfer<Result>>,
  { source, shown }: Editable<Value>,
  send: (header: IfMatch, input: Input) => Promise<Result>,
  onDone?: (result: Result) => void,
): Edit<Value, Input, Result> {
  const [base, setBase] = useState(shown);
  const [newer, setNewer] = useState<Versioned<Value>>();
  const reread = async (): Promise<Versioned<Value> | undefined> => {
    const fresh = await source.queryFn().catch(() => undefined);
    return cache.setQueryData<Versioned<Value>>(source.queryKey, fresh);
  };
  const act = useAct(
    late,
    async (input: Input) => {
      try {
        const result = await send({ 'If-Match': base.etag }, input);
        // Otherwise the next form could open on the version before this edit.
        await reread();
        return result;
      } catch (error) {
        if (error instanceof ApiError && error.status === 412) setNewer(await reread());
        throw error;
      }
    },
    onDone,
  );
  const rebase = (): void => {
    setBase(newer ?? base);
    setNewer(undefined);
    act.reset();
  };
  const isBlocked = act.isPending || newer !== undefined;
  return { ...act, base: base.value, newer: newer?.value, isBlocked, rebase };
}

interface StatusProps<Value> {
  edit: Omit<Edit<Value, never>, 'run' | 'input'>;
  doing: string;
  /** The parts to compare, by the names to show. The default is every member. */
  factsOf?(value: Value): unknown;
  /** Brings the other change into what was typed. Without it, what was typed stays as it is. */
  merge?(base: Value, newer: Value): void;
  children?: ReactNode;
}

/** As `ActStatus`. If someone else came first, it shows what they changed, and waits until that has been seen. */
export function EditStatus<Value>({
  edit,
  doing,
  factsOf = (value) => value,
  merge,
  children,
}: StatusProps<Value>): ReactNode {
  const { base, newer } = edit;
  if (newer === undefined) {
    return (
      <ActStatus act={edit} doing={doing}>
        {children}
      </ActStatus>
    );
  }
  const goOn = (form: HTMLFormElement | null): void => {
    merge?.(base, newer);
    edit.rebase();
    // This button is about to go, and would take the focus with it.
    form?.querySelector<HTMLElement>('textarea, select, input, a')?.focus();
  };
  return (
    <div className="callout warn conflict" role="alert">
      <GitCompareArrows />
      <div>
        <strong>Not saved: this has changed since you opened the form.</strong>
        <Changes before={factsOf(base)} after={factsOf(newer)} />
        <small>Your own edit is kept. Check it against this, and then send it again.</small>
        <div className="buttons">
          <button type="button" ref={takeFocus} onClick={({ currentTarget }) => goOn(currentTarget.form)}>
            {merge ? 'Take these changes in' : 'Continue with my edit'}
          </button>
        </div>
      </div>
    </div>
  );
}

function takeFocus(button: HTMLElement | null): void {
  button?.focus();
}

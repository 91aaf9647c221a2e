import { useMutation } from '@tanstack/react-query';
import { Check, Hourglass, TriangleAlert } from 'lucide-react';
import { useEffect, useRef, useState, useSyncExternalStore, type ReactNode, type RefObject } from 'react';
import { ApiError } from '../api/client.ts';
import { secret } from '../api/session.ts';
import { Store } from '../api/store.ts';
import { spendGesture } from './gestures.ts';
import { Failure } from './states.tsx';

const HUNG_AFTER_MS = 3000;

/** A decision, an order or an edit. Each run forgets the result of the one before. */
export interface Act<Input = void, Result = unknown> {
  run(input: Input): void;
  /** Forgets the result. */
  reset(): void;
  isPending: boolean;
  isDone: boolean;
  /** What the latest run was given. */
  input: Input | undefined;
  result: Result | undefined;
  error: Error | null;
}

/** How an act is shown if its answer comes after the viewer has left its form. */
export interface Late<Result> {
  title: string;
  href: string;
  /** What came of it. The default is that it was done. */
  say?(result: Result): string;
}

/** Those answers. They stay until the next act. */
export const lateResults = new Store<{ title: string; href: string; result: string | Error }[]>([]);

secret.subscribe(() => lateResults.set([]));

/**
 * One gesture runs it once. Call it in a component that outlives the result, or a refusal would vanish. If the viewer
 * leaves before the answer, that joins `lateResults`, and `onDone` does not pull them back. An act that is
 * abandoned with its page has no `late`.
 */
export function useAct<Input = void, Result = unknown>(
  late: Late<NoInfer<Result>> | undefined,
  send: (input: Input) => Promise<Result>,
  onDone?: (result: Result) => void,
): Act<Input, Result> {
  // `isPending` is true only from the next render, and a second click can come before it.
  const isRunning = useRef(false);
  const isShown = useIsShown();
  const { mutate, reset, isPending, isSuccess, variables, data, error } = useMutation({
    mutationFn: (input: Input) => send(input),
    onSuccess: (result) =>
      isShown.current ? onDone?.(result) : keepLate(late, late?.say?.(result) ?? 'It was done.'),
    onError: (failure) => !isShown.current && keepLate(late, failure),
    onSettled: () => void (isRunning.current = false),
  });
  const run = (input: Input): void => {
    if (isRunning.current) return;
    isRunning.current = true;
    spendGesture();
    lateResults.set([]);
    mutate(input);
  };
  return { run, reset, isPending, isDone: isSuccess, input: variables, result: data, error };
}

function useIsShown(): RefObject<boolean> {
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => void (isShown.current = false);
  }, []);
  return isShown;
}

function keepLate(late: Late<never> | undefined, result: string | Error): void {
  if (late) lateResults.set([...lateResults.get(), { title: late.title, href: late.href, result }]);
}

interface StatusProps {
  act: Pick<Act, 'isPending' | 'isDone' | 'error'>;
  /** Such as "Revoking". */
  doing: string;
  /** What came of it, where the page does not show that by itself. */
  children?: ReactNode;
}

/** That an act is under way, and then its own result. */
export function ActStatus({ act: { isPending, isDone, error }, doing, children }: StatusProps): ReactNode {
  if (isPending) return <UnderWay doing={doing} />;
  if (error) return <ActFailure error={error} />;
  if (!isDone || !children) return null;
  return (
    <div className="callout good" role="status">
      <Check />
      <div>{children}</div>
    </div>
  );
}

function UnderWay({ doing }: { doing: string }): ReactNode {
  const isOnline = useSyncExternalStore(followNetwork, () => navigator.onLine);
  const [isHung, setHung] = useState(false);
  useEffect(() => {
    const timer = setTimeout(setHung, HUNG_AFTER_MS, true);
    return () => clearTimeout(timer);
  }, []);
  return (
    <div className={isHung ? 'callout warn' : 'callout info'} role="status">
      {isHung ? <TriangleAlert /> : <Hourglass />}
      <div>
        {doing}…
        {isHung && (
          <small>
            {isOnline ? 'The Oracle has not answered yet.' : 'This browser is offline.'} Do not count on this
            until it is confirmed here. It may still take effect.
          </small>
        )}
      </div>
    </div>
  );
}

/** Only a refusal says that nothing was done. A lost answer, or a proxy's error, does not. */
export function ActFailure({ error }: { error: Error }): ReactNode {
  if (error instanceof ApiError && error.status < 500) return <Failure error={error} />;
  const cause = navigator.onLine || error instanceof ApiError ? error.message : 'This browser is offline.';
  const detail = `${cause} This was not confirmed, and may not have taken effect.`;
  const shown =
    error instanceof ApiError ? new ApiError(error.status, { ...error.problem, detail }) : new Error(detail);
  return <Failure error={shown} />;
}

function followNetwork(onChange: () => void): () => void {
  const following = new AbortController();
  for (const name of ['online', 'offline']) addEventListener(name, onChange, { signal: following.signal });
  return () => following.abort();
}

import { useQuery } from '@tanstack/react-query';
import { FlaskConical, Hourglass } from 'lucide-react';
import { useEffect, useId, useRef, useState, type FormEvent, type ReactNode } from 'react';
import { Link } from 'wouter';
import { followedUnless } from '../api/cache.ts';
import { Failure } from './states.tsx';

export interface Preview<Result> {
  /** Set while the form is as it was when it was previewed. */
  result: Result | undefined;
  isPending: boolean;
  error: Error | null;
  /** For the form, so that Enter previews and never saves. */
  onSubmit(event: FormEvent): void;
}

/**
 * The first step of an edit that must be seen before it is saved. It is made again as the zone changes, so that what
 * is on screen when the edit is saved is what the edit does. One that `isCostly` is made only when it is asked for.
 */
export function usePreview<Input, Result>(
  input: Input,
  send: (input: Input) => Promise<Result>,
  isCostly: (result: Result) => boolean,
): Preview<Result> {
  const form = useId();
  const [asked, setAsked] = useState<{ about: string; times: number }>();
  const about = JSON.stringify(input);
  const isCurrent = asked?.about === about;
  const query = useQuery({
    queryKey: ['preview', form, asked],
    queryFn: () => send(input),
    enabled: isCurrent,
    retry: false,
    ...followedUnless(isCostly),
  });
  const onSubmit = (event: FormEvent): void => {
    event.preventDefault();
    setAsked({ about, times: (asked?.times ?? 0) + 1 });
  };
  const result = isCurrent && query.isSuccess ? query.data : undefined;
  return { result, isPending: isCurrent && query.isPending, error: query.error, onSubmit };
}

/** A preview changes nothing, so a failure needs no warning that it may have taken effect. */
export function PreviewStatus({ preview: { isPending, error } }: { preview: Preview<unknown> }): ReactNode {
  if (!isPending) return <Failure error={error} />;
  return (
    <p className="callout info" role="status">
      <Hourglass /> Working out what it would do…
    </p>
  );
}

interface ButtonsProps {
  preview: Preview<unknown>;
  previewLabel: string;
  saveLabel: string;
  onSave(): void;
  isBlocked: boolean;
  back: string;
}

export function PreviewButtons({
  preview,
  previewLabel,
  saveLabel,
  onSave,
  isBlocked,
  back,
}: ButtonsProps): ReactNode {
  const isSeen = preview.result !== undefined;
  const end = useRef<HTMLSpanElement>(null);
  // The buttons stay in sight in a long form, so the answer to one must be brought there.
  useEffect(() => {
    if (isSeen || preview.error) end.current?.scrollIntoView({ block: 'nearest' });
  }, [isSeen, preview.error, isBlocked, end]);
  return (
    <>
      <span ref={end} className="form-end" />
      <div className="buttons pinned">
        <button className={isSeen ? undefined : 'primary'}>
          <FlaskConical /> {previewLabel}
        </button>
        <button
          type="button"
          className={isSeen ? 'primary' : undefined}
          disabled={!isSeen || isBlocked}
          onClick={onSave}
        >
          {saveLabel}
        </button>
        <Link href={back} className="button quiet">
          Cancel
        </Link>
      </div>
    </>
  );
}

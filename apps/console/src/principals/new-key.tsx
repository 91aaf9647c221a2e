import { KeyRound } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';

/** For someone who left before the answer came. */
export const KEY_NOT_SHOWN = 'It was done, but its new key was never shown. Replace the key to get one.';

export function NewKey({ id, api_key }: { id: string; api_key: string }): ReactNode {
  return (
    <>
      <p className="callout warn" role="status">
        <KeyRound /> Copy the key now. It is shown only this once. If it is lost, an admin can replace it.
      </p>
      <label>
        API key
        <input readOnly autoFocus value={api_key} onFocus={({ target }) => target.select()} />
      </label>
      <div className="buttons">
        <Link className="button primary" href={`/principals/${id}`}>
          Done
        </Link>
      </div>
    </>
  );
}

import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { principalTypeOf } from '#protocol/wire';
import { api, ApiError, read } from '../api/client.ts';
import type { Principal, Role } from '../api/types.ts';
import { ScopeField } from '../orders/order-fields.tsx';
import { ActStatus, useAct } from '../ui/act.tsx';
import { Page } from '../ui/layout.tsx';
import { linesOf, sentence } from '../ui/words.ts';
import { ModeField } from './mode-field.tsx';
import { KEY_NOT_SHOWN, NewKey } from './new-key.tsx';
import { RolesField } from './roles-field.tsx';

const TYPES: Principal['type'][] = ['human', 'organizational_role', 'service'];

export function RegisterPage(): ReactNode {
  const [uri, setUri] = useState('');
  const [chosenType, setType] = useState<Principal['type']>();
  const type = chosenType ?? principalTypeOf(uri.trim());
  const [grants, setGrants] = useState('');
  const [roles, setRoles] = useState<Role[]>([]);
  const [mode, setMode] = useState<Principal['coherence_mode']>(null);
  const body = { principal: uri.trim(), type, grants: linesOf(grants), roles, coherence_mode: mode };
  const registration = useAct(
    { title: 'Register a principal', href: '/principals', say: () => KEY_NOT_SHOWN },
    () => read(api.POST('/v1/principals', { body })),
  );
  if (registration.result) {
    return (
      <Page title="Registered">
        <div className="card form padded narrow">
          <NewKey {...registration.result} />
        </div>
      </Page>
    );
  }
  return (
    <Page title="Register a principal">
      <form
        className="card form padded narrow"
        onSubmit={(event) => {
          event.preventDefault();
          registration.run();
        }}
      >
        <label>
          URI
          <input
            required
            placeholder="user://example.com/analyst-7"
            value={uri}
            onChange={({ target }) => setUri(target.value)}
          />
        </label>
        <label>
          Type
          <select value={type} onChange={({ target }) => setType(TYPES[target.selectedIndex])}>
            {TYPES.map((option) => (
              <option key={option} value={option}>
                {sentence(option)}
              </option>
            ))}
          </select>
        </label>
        <ScopeField label="Grants" value={grants} onChange={setGrants} />
        <RolesField value={roles} onChange={setRoles} />
        <ModeField value={mode} onChange={setMode} />
        <ActStatus act={registration} doing="Registering" />
        <Existing error={registration.error} />
        <div className="buttons">
          <button className="primary" disabled={registration.isPending}>
            Register
          </button>
        </div>
      </form>
    </Page>
  );
}

/** Perhaps this very form registered it, and the answer with its key was lost. */
function Existing({ error }: { error: Error | null }): ReactNode {
  const id = error instanceof ApiError && error.problem.principal_id;
  if (!id) return null;
  return (
    <p>
      <Link href={`/principals/${id}`}>Open that principal</Link> to change it, or to replace a lost key.
    </p>
  );
}

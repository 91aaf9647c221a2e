import { Check } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Principal } from '../api/types.ts';
import { useEdit } from '../ui/edit.tsx';
import { Facts, Panel } from '../ui/layout.tsx';
import { Scope, Text } from '../ui/text.tsx';
import { sentence } from '../ui/words.ts';
import { patchPrincipal, PrincipalForm, titleOf, type PanelProps } from './principal-form.tsx';

export function EnablePanel({ principal, back }: PanelProps): ReactNode {
  const title = titleOf('Enable', principal);
  const edit = useEdit({ title, href: back }, principal, (header) =>
    patchPrincipal(principal.shown.value.id, header, { disabled: false }),
  );
  const { grants, roles, same_as, disabled } = edit.base;
  return (
    <Panel title={<Text>{title}</Text>} back={back}>
      {edit.isDone || !disabled ? (
        <Enabled principal={principal.shown.value} back={back} />
      ) : (
        <PrincipalForm edit={edit} words={['Enable', 'Enabling']} back={back}>
          <p>It can sign in and open new chains again, with what it has now:</p>
          <Facts of={{ Grants: <Scope tokens={grants} />, Roles: roles.map(sentence).join(', ') }} />
          {same_as.length > 0 && <p>The other principals of the same person are enabled with it.</p>}
          <p className="muted">This brings back none of its agents, and no key that a lockdown voided.</p>
        </PrincipalForm>
      )}
    </Panel>
  );
}

function Enabled({
  principal: { id, identity, disabled },
  back,
}: {
  principal: Principal;
  back: string;
}): ReactNode {
  if (disabled) return <p role="status">It was enabled, and has been disabled again since.</p>;
  return (
    <div className="form">
      <p className="callout good" role="status">
        <Check /> It is enabled.
      </p>
      <p>
        {identity
          ? 'After a lockdown, this person must sign in again.'
          : 'After a lockdown it needs a new API key, and a new signing key if it had one. Otherwise its keys work as before.'}
      </p>
      <div className="buttons">
        <Link className="button primary" href={back} autoFocus>
          Done
        </Link>
        {!identity && (
          <Link className="button" href={`/principals/${id}/key`}>
            Issue a new API key
          </Link>
        )}
      </div>
    </div>
  );
}

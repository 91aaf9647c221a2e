import type { ReactNode } from 'react';
import { api, read } from '../api/client.ts';
import { useViewer } from '../api/viewer.ts';
import { useEdit } from '../ui/edit.tsx';
import { Panel } from '../ui/layout.tsx';
import { Text } from '../ui/text.tsx';
import { KEY_NOT_SHOWN, NewKey } from './new-key.tsx';
import { PrincipalForm, titleOf, type PanelProps } from './principal-form.tsx';

export function KeyPanel({ principal, back }: PanelProps): ReactNode {
  const title = titleOf('Replace the API key of', principal);
  const { id, disabled } = principal.shown.value;
  const isOwn = useViewer().me.id === id;
  const edit = useEdit({ title, href: back, say: () => KEY_NOT_SHOWN }, principal, (header) =>
    read(api.POST('/v1/principals/{id}/api-key', { params: { path: { id }, header }, body: {} })),
  );
  return (
    <Panel title={<Text>{title}</Text>} back={back}>
      {isOwn ? (
        <p>
          You are signed in with this key, so replacing it here would sign you out before you saw the new one.
          Ask another admin, or send <code>POST /v1/principals/{id}/api-key</code>.
        </p>
      ) : edit.result ? (
        <div className="form">
          <NewKey {...edit.result} />
        </div>
      ) : (
        <PrincipalForm edit={edit} words={['Replace the key', 'Replacing the key']} back={back}>
          <p>The present key stops working at once, and a new one is shown here. Its agents keep running.</p>
          {disabled && <p className="muted">The new key works once this principal is enabled again.</p>}
        </PrincipalForm>
      )}
    </Panel>
  );
}

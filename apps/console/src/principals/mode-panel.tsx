import { useState, type ReactNode } from 'react';
import { useFinish } from '../ui/done.tsx';
import { useEdit } from '../ui/edit.tsx';
import { Panel } from '../ui/layout.tsx';
import { Text } from '../ui/text.tsx';
import { ModeField } from './mode-field.tsx';
import { patchPrincipal, PrincipalForm, titleOf, type PanelProps } from './principal-form.tsx';

export function ModePanel({ principal, back }: PanelProps): ReactNode {
  const title = titleOf('Set the mode of', principal);
  const { id, coherence_mode } = principal.shown.value;
  const [mode, setMode] = useState(coherence_mode);
  const edit = useEdit(
    { title, href: back },
    principal,
    (header) => patchPrincipal(id, header, { coherence_mode: mode }),
    useFinish(back, 'You set its mode.'),
  );
  return (
    <Panel title={<Text>{title}</Text>} back={back}>
      <PrincipalForm
        edit={edit}
        words={['Save', 'Saving']}
        isReady={mode !== edit.base.coherence_mode}
        back={back}
      >
        <ModeField value={mode} onChange={setMode} />
        <p className="muted">
          It holds at once in all its chains, except those that asked for a stricter one.
        </p>
      </PrincipalForm>
    </Panel>
  );
}

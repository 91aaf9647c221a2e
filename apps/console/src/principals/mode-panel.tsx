import { useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useEdit } from '../ui/edit.tsx';
import { Panel } from '../ui/layout.tsx';
import { ModeField } from './mode-field.tsx';
import { patchPrincipal, PrincipalForm, type PanelProps } from './principal-form.tsx';

export function ModePanel({ principal, back }: PanelProps): ReactNode {
  const [, navigate] = useLocation();
  const { id, coherence_mode } = principal.shown.value;
  const [mode, setMode] = useState(coherence_mode);
  const edit = useEdit(
    principal,
    (header) => patchPrincipal(id, header, { coherence_mode: mode }),
    () => navigate(back, { replace: true }),
  );
  return (
    <Panel title="Set the mode" back={back}>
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

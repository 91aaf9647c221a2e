import type { ReactNode } from 'react';
import { api, read } from '../api/client.ts';
import type { Impact, Principal, PrincipalPatch } from '../api/types.ts';
import { EditStatus, type Edit, type Editable, type IfMatch } from '../ui/edit.tsx';
import { FormButtons } from '../ui/form-buttons.tsx';
import { nameOf, sentence } from '../ui/words.ts';
import { modeInWords } from './mode-field.tsx';

export interface PanelProps {
  principal: Editable<Principal>;
  back: string;
}

/** It names the principal, since on a phone the form stands above its page. */
export function titleOf(start: string, { shown }: Editable<Principal>): string {
  return `${start} ${nameOf(shown.value.principal)}`;
}

export function patchPrincipal(
  id: string,
  header: IfMatch,
  body: PrincipalPatch,
): Promise<{ impact?: Impact }> {
  return read(api.PATCH('/v1/principals/{id}', { params: { path: { id }, header }, body }));
}

interface Props {
  edit: Edit<Principal>;
  /** Its button, such as "Save", and what it says meanwhile, such as "Saving". */
  words: [label: string, doing: string];
  isReady?: boolean;
  merge?(base: Principal, newer: Principal): void;
  back: string;
  children: ReactNode;
}

export function PrincipalForm({
  edit,
  words: [label, doing],
  isReady = true,
  merge,
  back,
  children,
}: Props): ReactNode {
  const disabled = edit.isBlocked || !isReady;
  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        if (!disabled) edit.run();
      }}
    >
      {children}
      <EditStatus edit={edit} doing={doing} factsOf={factsOf} merge={merge} />
      <FormButtons label={label} look="primary" disabled={disabled} back={back} />
    </form>
  );
}

function factsOf(principal: Principal): object {
  const { grants, roles, disabled, identity, terms, budget_period, e_base, risk, public_key } = principal;
  return {
    grants,
    roles: roles.map(sentence),
    status: disabled ? 'Disabled' : 'Enabled',
    groups: identity?.groups,
    purpose_check: modeInWords(principal.coherence_mode),
    terms,
    budget_period,
    terms_of_its_groups: principal.admin_terms.filter(({ set_on }) => set_on !== 'principal'),
    base_trust: e_base,
    risk,
    signing_key: public_key?.x,
    same_person_as: principal.same_as,
  };
}

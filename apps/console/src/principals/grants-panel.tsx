import { TriangleAlert } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { uncovered } from '#protocol/wire';
import type { Impact, Principal } from '../api/types.ts';
import { useDryRun } from '../orders/dry-run.ts';
import { ScopeField } from '../orders/order-fields.tsx';
import { Preview } from '../orders/preview.tsx';
import { useFinish } from '../ui/done.tsx';
import { useEdit } from '../ui/edit.tsx';
import { Panel } from '../ui/layout.tsx';
import { Scope, Text } from '../ui/text.tsx';
import { linesOf } from '../ui/words.ts';
import { patchPrincipal, PrincipalForm, titleOf, type PanelProps } from './principal-form.tsx';
import { RolesField } from './roles-field.tsx';

interface Props extends PanelProps {
  onPreview(impact: Impact | undefined): void;
}

export function GrantsPanel({ principal, back, onPreview }: Props): ReactNode {
  const title = titleOf('Change the grants of', principal);
  // Each is undefined until it is edited, and only then sent.
  const [typed, setTyped] = useState<string>();
  const [roles, setRoles] = useState<Principal['roles']>();
  const grants = typed === undefined ? undefined : linesOf(typed);
  const edit = useEdit(
    { title, href: back },
    principal,
    (header) => patchPrincipal(principal.shown.value.id, header, { grants, roles }),
    useFinish(back, 'You saved its grants and roles.'),
  );
  const { base } = edit;
  const cut = uncovered(base.grants, grants ?? base.grants);
  const dryRun = useDryRun(
    ['grants', base.id],
    cut.length > 0 ? grants : undefined,
    async (left) => (left ? patchPrincipal(base.id, {}, { grants: left, dry_run: true }) : {}),
    onPreview,
  );
  const isForeseen = cut.length === 0 || dryRun.answer !== undefined;
  const merge = (before: Principal, newer: Principal): void => {
    setTyped(grants && merged(before.grants, grants, newer.grants).join('\n'));
    setRoles(roles && merged(before.roles, roles, newer.roles));
  };
  return (
    <Panel title={<Text>{title}</Text>} back={back}>
      <PrincipalForm
        edit={edit}
        words={['Save', 'Saving']}
        isReady={Boolean(grants ?? roles) && isForeseen}
        merge={merge}
        back={back}
      >
        <ScopeField label="Grants" value={typed ?? base.grants.join('\n')} onChange={setTyped} />
        {cut.length > 0 && (
          <div className="callout warn">
            <TriangleAlert />
            <div>
              Its open chains lose this too. Giving it back later restores none of them.
              <Scope tokens={[]} lost={cut} />
            </div>
          </div>
        )}
        {cut.length > 0 && <Preview dryRun={dryRun} />}
        <RolesField value={roles ?? base.roles} onChange={setRoles} />
      </PrincipalForm>
    </Panel>
  );
}

/** What either added to the base is in, and what either took from it is out. */
function merged<Item>(base: Item[], mine: Item[], theirs: Item[]): Item[] {
  const isKept = (item: Item): boolean =>
    !base.includes(item) || (mine.includes(item) && theirs.includes(item));
  return [...new Set([...mine, ...theirs])].filter(isKept);
}

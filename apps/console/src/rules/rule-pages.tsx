import type { ReactNode } from 'react';
import { api, read } from '../api/client.ts';
import type { Rule } from '../api/types.ts';
import { ActStatus, useAct } from '../ui/act.tsx';
import { EditStatus, useEdit, type Editable } from '../ui/edit.tsx';
import { Page } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { RuleForm } from './rule-form.tsx';
import { RULES, useReturnToRules, useRule } from './source.ts';

const LEAD =
  'Try it on the latest declarations, and then save it. Intents that are bound already stay bound.';

export function NewRulePage(): ReactNode {
  const finish = useReturnToRules();
  // Without the header, a name that is taken would replace that rule.
  const adding = useAct(
    { title: 'Add a rule', href: RULES },
    (rule: Rule) => put(rule, { 'If-None-Match': '*' }),
    ({ name }) => finish(`You saved the rule ${name}.`),
  );
  return (
    <Page title="Add a rule" lead={LEAD}>
      <RuleForm onSave={adding.run} isBlocked={adding.isPending}>
        <ActStatus act={adding} doing="Saving" />
      </RuleForm>
    </Page>
  );
}

export function EditRulePage({ name }: { name: string }): ReactNode {
  const { source, query } = useRule(name);
  return (
    <Page title={`Edit ${name}`} lead={LEAD}>
      <Loaded query={query}>{(shown) => <Editor rule={{ source, shown }} />}</Loaded>
    </Page>
  );
}

function Editor({ rule }: { rule: Editable<Rule> }): ReactNode {
  const finish = useReturnToRules();
  const edit = useEdit(
    { title: `Edit ${rule.shown.value.name}`, href: RULES },
    rule,
    (header, edited: Rule) => put(edited, header),
    ({ name }) => finish(`You changed the rule ${name}.`),
  );
  return (
    <RuleForm stored={edit.base} onSave={edit.run} isBlocked={edit.isBlocked}>
      <EditStatus edit={edit} doing="Saving" />
    </RuleForm>
  );
}

function put({ name, ...body }: Rule, header: Record<string, string | undefined>): Promise<Rule> {
  return read(api.PUT('/v1/rules/{name}', { params: { path: { name }, header }, body }));
}

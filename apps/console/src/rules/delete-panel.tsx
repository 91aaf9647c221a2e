import type { ReactNode } from 'react';
import { api, read } from '../api/client.ts';
import type { Rule } from '../api/types.ts';
import { EditStatus, useEdit, type Editable } from '../ui/edit.tsx';
import { FormButtons } from '../ui/form-buttons.tsx';
import { Panel } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Json, Text } from '../ui/text.tsx';
import { RULES, useReturnToRules, useRule } from './source.ts';

export function DeletePanel({ name }: { name: string }): ReactNode {
  const { source, query } = useRule(name);
  return (
    <Panel
      title={
        <>
          Delete <Text>{name}</Text>
        </>
      }
      back={RULES}
    >
      <Loaded query={query}>{(shown) => <Confirmation name={name} rule={{ source, shown }} />}</Loaded>
    </Panel>
  );
}

function Confirmation({ name, rule }: { name: string; rule: Editable<Rule> }): ReactNode {
  const finish = useReturnToRules();
  const edit = useEdit(
    { title: `Delete ${name}`, href: RULES },
    rule,
    (header) => read(api.DELETE('/v1/rules/{name}', { params: { path: { name }, header } })),
    () => finish(`You deleted the rule ${name}.`),
  );
  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        edit.run();
      }}
    >
      <p className="muted">
        New intents will no longer be judged by it. What it has denied, held or narrowed stays so.
      </p>
      <Json value={edit.base} label="The rule" />
      <EditStatus edit={edit} doing="Deleting" />
      <FormButtons label="Delete the rule" look="danger" disabled={edit.isBlocked} back={RULES} />
    </form>
  );
}

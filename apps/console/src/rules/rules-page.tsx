import { useQuery } from '@tanstack/react-query';
import { Eye, Pencil, Plus, Scale, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { api, read } from '../api/client.ts';
import type { Rule } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { Done } from '../ui/done.tsx';
import { Page } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Scope, Text } from '../ui/text.tsx';
import { DeletePanel } from './delete-panel.tsx';
import { RULES } from './source.ts';
import { EFFECTS } from './words.ts';

/** A zone has no more. */
const MOST_RULES = 100;

export function RulesPage({ deleting }: { deleting?: string }): ReactNode {
  const { isAdmin } = useViewer();
  const query = useQuery({
    queryKey: ['rules'],
    queryFn: () => read(api.GET('/v1/rules', { params: { query: { limit: MOST_RULES } } })),
  });
  return (
    <Page
      title="Rules"
      lead="They judge each new intent after the four checks, and can only take away. A denial wins over a hold."
      actions={
        isAdmin && (
          <Link className="button primary" href={`${RULES}/new`}>
            <Plus /> Add a rule
          </Link>
        )
      }
      panel={deleting && <DeletePanel key={deleting} name={deleting} />}
    >
      <Done />
      <div className="card">
        <Loaded query={query}>
          {({ items: rules }) =>
            rules.length > 0 ? (
              <ul className="rows">
                {rules.map((rule) => (
                  <Row key={rule.name} rule={rule} isEditable={isAdmin} />
                ))}
              </ul>
            ) : (
              <Empty title="This zone has no rules" icon={Scale}>
                A rule can deny, hold or narrow intents, such as those that ask to delete.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </Page>
  );
}

function Row({ rule, isEditable }: { rule: Rule; isEditable: boolean }): ReactNode {
  const { name, when, effect, scope, mode, description } = rule;
  // One that cannot be read denies every intent, and must still be within reach.
  const { label, tone } = (typeof when === 'string' && EFFECTS[effect]) || {
    label: 'Unreadable, so it denies all',
    tone: 'bad',
  };
  return (
    <li className="row rule">
      <div className="what">
        <div className="buttons">
          <strong>{name}</strong>
          <span className={`badge ${mode === 'observe' ? 'plain' : tone}`}>{label}</span>
          {mode === 'observe' && (
            <span className="badge plain">
              <Eye /> Only observes
            </span>
          )}
        </div>
        {description && (
          <span className="muted">
            <Text>{description}</Text>
          </span>
        )}
        <code>
          <Text>{String(when)}</Text>
        </code>
        {scope && (
          <div className="capped">
            <small>Keeps only</small> <Scope tokens={scope} />
          </div>
        )}
      </div>
      {isEditable && (
        <div className="buttons">
          <Link className="button" href={`${RULES}/${name}/edit`} aria-label={`Edit ${name}`}>
            <Pencil /> Edit
          </Link>
          <Link className="button wary" href={`${RULES}/${name}/delete`} aria-label={`Delete ${name}`}>
            <Trash2 /> Delete
          </Link>
        </div>
      )}
    </li>
  );
}

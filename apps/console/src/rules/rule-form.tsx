import { useState, type ChangeEvent, type ReactNode } from 'react';
import { api, read } from '../api/client.ts';
import type { Rule } from '../api/types.ts';
import { ScopeField } from '../orders/order-fields.tsx';
import { Changes, differs } from '../ui/changes.tsx';
import { Card } from '../ui/layout.tsx';
import { PreviewButtons, PreviewStatus, usePreview } from '../ui/preview.tsx';
import { linesOf } from '../ui/words.ts';
import { RULES } from './source.ts';
import { Trial } from './trial.tsx';
import { EFFECTS, MODES, VARIABLES } from './words.ts';

const DECLARATIONS = 1000;
const BLANK: Rule = { name: '', when: '', effect: 'review', mode: 'enforce' };

interface Props {
  stored?: Rule;
  onSave(rule: Rule): void;
  isBlocked: boolean;
  /** How the saving goes. */
  children: ReactNode;
}

/** A rule cannot be saved until a trial of just that rule is on screen. */
export function RuleForm({ stored, onSave, isBlocked, children }: Props): ReactNode {
  const [draft, setDraft] = useState({ ...BLANK, ...stored });
  const [tokens, setTokens] = useState(stored?.scope?.join('\n') ?? '');
  const { effect, mode } = draft;
  const tried = { when: draft.when.trim(), effect, scope: effect === 'narrow' ? linesOf(tokens) : undefined };
  const rule = { name: draft.name, ...tried, mode, description: draft.description?.trim() || undefined };
  const trial = usePreview(
    tried,
    (body) => read(api.POST('/v1/rule-trials', { body: { ...body, declarations: DECLARATIONS } })),
    // A trial is about the past, and a rule changes no intent that is bound.
    () => true,
  );
  const [form, setForm] = useState<HTMLFormElement | null>(null);
  const field = (name: Exclude<keyof Rule, 'scope'>): object => ({
    value: draft[name] ?? '',
    onChange: ({ target }: ChangeEvent<HTMLInputElement>) => setDraft({ ...draft, [name]: target.value }),
  });
  return (
    <div className="workbench">
      <form className="card form padded" ref={setForm} noValidate onSubmit={trial.onSubmit}>
        {!stored && (
          <label>
            Name
            <input
              {...field('name')}
              required
              pattern="[a-z][a-z\d\-]{0,63}"
              placeholder="review-deep-agents"
              spellCheck={false}
            />
            <small>Small letters, digits and hyphens.</small>
          </label>
        )}
        <label>
          When
          <textarea {...field('when')} rows={4} spellCheck={false} placeholder="depth >= 2 && widens" />
          <small>A CEL expression, such as scope.exists(token, token.startsWith("DELETE:"))</small>
        </label>
        <label>
          Effect
          <select {...field('effect')}>
            {Object.entries(EFFECTS).map(([value, { label }]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
        {effect === 'narrow' && <ScopeField label="Scope to keep" value={tokens} onChange={setTokens} />}
        <label>
          Mode
          <select {...field('mode')}>
            {Object.entries(MODES).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <label>
          Description
          <input {...field('description')} />
          <small>Shown to whoever the rule stops.</small>
        </label>
        {stored && trial.result && differs(stored, rule) && (
          <div className="impact plain">
            <strong>What will change</strong>
            <Changes before={stored} after={rule} />
          </div>
        )}
        <PreviewStatus preview={trial} />
        {children}
        <PreviewButtons
          preview={trial}
          previewLabel="Try it"
          saveLabel="Save the rule"
          onSave={() => form?.reportValidity() && onSave(rule)}
          isBlocked={isBlocked}
          back={RULES}
        />
      </form>
      <div className="stack">
        <Trial trial={trial.result} isEnforced={mode === 'enforce'} />
        <Card title="What a rule can read">
          <dl className="facts variables padded">
            {Object.entries(VARIABLES).flatMap(([name, meaning]) => [
              <dt key={name}>
                <code>{name}</code>
              </dt>,
              <dd key={meaning}>{meaning}</dd>,
            ])}
          </dl>
        </Card>
      </div>
    </div>
  );
}

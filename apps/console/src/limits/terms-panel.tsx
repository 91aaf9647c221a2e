import { TriangleAlert } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { api, read } from '../api/client.ts';
import type { Impact, Principal } from '../api/types.ts';
import { isLarge } from '../orders/dry-run.ts';
import { Foreseen } from '../orders/preview.tsx';
import { Changes, differs } from '../ui/changes.tsx';
import { useFinish } from '../ui/done.tsx';
import { EditStatus, useEdit, type Editable, type IfMatch } from '../ui/edit.tsx';
import { Panel } from '../ui/layout.tsx';
import { PreviewButtons, PreviewStatus, usePreview } from '../ui/preview.tsx';
import { Text } from '../ui/text.tsx';
import { figure, nameOf } from '../ui/words.ts';
import { RENEWALS, THIS_PERIOD, useLimits } from './limits-card.tsx';
import { TermFields, termsIn } from './term-editors.tsx';

type Limits = Pick<Principal, 'terms' | 'budget_period'>;

const PERIODS = ['day', 'week', 'month'] as const;

export function TermsPanel({ principal, back }: { principal: Editable<Principal>; back: string }): ReactNode {
  const title = `Change the terms of ${nameOf(principal.shown.value.principal)}`;
  const [initial] = useState(principal.shown.value);
  const form = useRef<HTMLFormElement>(null);
  const [keystrokes, setKeystrokes] = useState(0);
  // What is saved is the very request that was previewed.
  const edit = useEdit(
    { title, href: back },
    principal,
    (header, limits: Limits) => patch(initial.id, limits, header),
    useFinish(back, 'You saved its terms and budget.'),
  );
  const preview = usePreview(
    [edit.base, keystrokes],
    async () => {
      const limits = limitsIn(new FormData(form.current ?? undefined));
      return { limits, dryRun: await patch(initial.id, { ...limits, dry_run: true }) };
    },
    ({ dryRun }) => isLarge(dryRun),
  );
  const seen = preview.result;
  const isSame = seen && !differs(factsOf(edit.base), factsOf(seen.dryRun));
  return (
    <Panel title={<Text>{title}</Text>} back={back}>
      <p className="muted">
        They bind all of this principal's chains, open ones too, and the chains share the budget.
        {initial.admin_terms.some(({ set_on }) => set_on !== 'principal') &&
          ' The terms of its groups hold as well.'}
      </p>
      <form
        className="form"
        ref={form}
        onSubmit={preview.onSubmit}
        onChange={() => setKeystrokes(keystrokes + 1)}
      >
        <TermFields initial={initial.terms} withBudget={<Renewal initial={initial.budget_period} />} />
        <PreviewStatus preview={preview} />
        {seen && (
          <>
            <div className="impact plain">
              <strong>{isSame ? 'Nothing would change' : 'What will change'}</strong>
              {!isSame && <Changes before={factsOf(edit.base)} after={factsOf(seen.dryRun)} />}
            </div>
            <UsedUp id={initial.id} limits={seen.limits} />
            <Foreseen impact={seen.dryRun.impact}>
              No running agent would lose its authority. The new terms bind each one from its next call.
            </Foreseen>
          </>
        )}
        <EditStatus edit={edit} doing="Saving" />
        <PreviewButtons
          preview={preview}
          previewLabel="Preview"
          saveLabel="Save"
          onSave={() => seen && edit.run(seen.limits)}
          isBlocked={edit.isBlocked || Boolean(isSame)}
          back={back}
        />
      </form>
    </Panel>
  );
}

/** The dry run counts lost authority. A budget that is used up takes none, and stops calls all the same. */
function UsedUp({ id, limits: { terms, budget_period } }: { id: string; limits: Limits }): ReactNode {
  const { data: counted = [] } = useLimits(id);
  return Object.entries(terms.budget ?? {}).map(([meter, limit]) => {
    // Today lies within every period, and every period within all time.
    const within = counted.filter(
      (each) =>
        each.meter === meter &&
        (each.period === budget_period || each.period === 'day' || budget_period === null),
    );
    const used = Math.max(0, ...within.map(({ spent, reserved }) => spent + reserved));
    return (
      used >= limit && (
        <p key={meter} className="callout warn" role="alert">
          <TriangleAlert /> Of {figure(limit)} {meter}, nothing would be left{' '}
          {THIS_PERIOD[budget_period ?? '']}. Each call that needs any will be refused.
        </p>
      )
    );
  });
}

function Renewal({ initial }: { initial: Limits['budget_period'] }): ReactNode {
  return (
    <label>
      It renews
      <select name="period" defaultValue={initial ?? ''}>
        {Object.entries(RENEWALS).map(([period, label]) => (
          <option key={period} value={period}>
            {label}
          </option>
        ))}
      </select>
      <small>At midnight UTC. A new budget counts only the calls from now on.</small>
    </label>
  );
}

function limitsIn(form: FormData): Limits {
  return {
    terms: termsIn(form),
    budget_period: PERIODS.find((period) => period === form.get('period')) ?? null,
  };
}

function patch(
  id: string,
  body: Limits & { dry_run?: true },
  header?: IfMatch,
): Promise<Principal & { impact?: Impact }> {
  return read(api.PATCH('/v1/principals/{id}', { params: { path: { id }, header }, body }));
}

/** An empty list allows nothing, and a missing one everything, so the difference must show. */
function factsOf({ terms, budget_period }: Limits): object {
  const { tools, evidence } = terms;
  const listed = (names: string[] | undefined): string[] =>
    names ? (names.length > 0 ? names : ['(none)']) : ['(any)'];
  return {
    ...terms,
    tools: listed(tools),
    evidence: { ...evidence, boundaries: listed(evidence?.boundaries) },
    budget_renews: RENEWALS[budget_period ?? ''],
  };
}

import { useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { Cascade, Impact, Severity } from '../api/types.ts';
import { useAct } from '../ui/act.tsx';
import { Name, Text } from '../ui/text.tsx';
import { linesOf, nameOf } from '../ui/words.ts';
import { REHEARSAL, useDryRun } from './dry-run.ts';
import { doubtAbout, KeptAndLost, ScopePicker } from './narrowing.tsx';
import { GraceField, ReasonField, SeverityField } from './order-fields.tsx';
import { OrderForm } from './order-form.tsx';
import { ORDERS, PAST_TENSE, send, type OrderKind, type Terms } from './orders.ts';
import { Preview } from './preview.tsx';

interface Props {
  kind: OrderKind;
  target: { id: string; principal: string; ceiling?: string[] };
  back: string;
  onPreview(impact: Impact | undefined): void;
  onStarted(cascade: Cascade): void;
}

/** The order cannot be given until a dry run of just that order is on screen. */
export function OrderPanel({ kind, target, back, onPreview, onStarted }: Props): ReactNode {
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState(target.ceiling?.join('\n') ?? '');
  const [reason, setReason] = useState('');
  const [grace_seconds, setGrace] = useState<number>();
  const [severity, setSeverity] = useState<Severity>();
  const [confirmed, setConfirmed] = useState<string>();
  const terms: Terms = { scope: kind === 'narrow' ? linesOf(typed) : [], grace_seconds, severity };

  const dryRun = useDryRun(
    [kind, target.id],
    terms,
    (given) => send(kind, target.id, given, REHEARSAL),
    onPreview,
  );
  const order = useAct(
    {
      title: `${ORDERS[kind].verb} ${nameOf(target.principal)}`,
      href: back,
      say: ({ repeated }) => (repeated ? 'It had been done already.' : 'It was done.'),
    },
    () => send(kind, target.id, terms, { reason }),
    (cascade) => {
      onStarted(cascade);
      navigate(back, { replace: true });
    },
  );
  const { answer } = dryRun;
  const doubt = answer && doubtAbout(answer);
  const isMeant = !doubt || confirmed === typed;
  const { verb, doing, effect } = ORDERS[kind];
  return (
    <OrderForm
      words={{ verb, doing, effect, button: answer?.repeated ? 'Add my reason' : `${verb} now` }}
      target={target.principal}
      look="danger"
      order={order}
      isReady={answer !== undefined && isMeant && reason.trim() !== ''}
      back={back}
    >
      {kind === 'narrow' && <ScopePicker held={target.ceiling ?? []} typed={typed} onChange={setTyped} />}
      <Preview dryRun={dryRun} isAlarming={doubt !== undefined}>
        {answer?.repeated && <Repeat of={answer} />}
        {answer?.kept && <KeptAndLost of={answer} />}
      </Preview>
      {doubt && (
        <label className="option">
          <input
            type="checkbox"
            checked={isMeant}
            onChange={({ target: box }) => setConfirmed(box.checked ? typed : undefined)}
          />
          {doubt}
        </label>
      )}
      <ReasonField value={reason} onChange={setReason} />
      {(kind === 'narrow' || kind === 'revoke') && <GraceField onChange={setGrace} />}
      {kind === 'seal' && <SeverityField onChange={setSeverity} />}
    </OrderForm>
  );
}

function Repeat({ of: { kind, actor, reason, reason_recorded } }: { of: Cascade }): ReactNode {
  return (
    <div className="fates">
      <strong>It is {PAST_TENSE[kind].toLowerCase()} already</strong>
      <span>
        <Name uri={actor} />: <Text>{reason}</Text>
      </span>
      {reason_recorded
        ? 'This order would only add your reason to that one.'
        : 'You have added as many reasons to that order as one caller may, so a new one would not be recorded.'}
    </div>
  );
}

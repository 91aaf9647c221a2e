import { useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { api, byId, read } from '../api/client.ts';
import type { Impact, TreeNode } from '../api/types.ts';
import { useAct } from '../ui/act.tsx';
import { nameOf } from '../ui/words.ts';
import { REHEARSAL, useDryRun } from './dry-run.ts';
import { ReasonField } from './order-fields.tsx';
import { OrderForm } from './order-form.tsx';
import { Preview } from './preview.tsx';

const WORDS = {
  verb: 'Reinstate',
  doing: 'Reinstating',
  button: 'Reinstate now',
  effect:
    'It may declare an intent again, and can act once that passes the four checks. The agents below it, and those that it co-sponsors, are terminated.',
};

interface Props {
  agent: TreeNode;
  back: string;
  onPreview(impact: Impact | undefined): void;
}

export function ReinstatePanel({ agent, back, onPreview }: Props): ReactNode {
  const [, navigate] = useLocation();
  const [reason, setReason] = useState('');
  const reinstate = (body: { reason: string; dry_run?: boolean }): Promise<{ impact?: Impact }> =>
    read(api.POST('/v1/agents/{id}/reinstate', { ...byId(agent.id), body }));
  const dryRun = useDryRun(['reinstate', agent.id], REHEARSAL, reinstate, onPreview);
  const order = useAct(
    { title: `${WORDS.verb} ${nameOf(agent.principal)}`, href: back },
    () => reinstate({ reason }),
    () => navigate(back, { replace: true }),
  );
  const isReady = dryRun.answer !== undefined && reason.trim() !== '';
  return (
    <OrderForm
      words={WORDS}
      target={agent.principal}
      look="primary"
      order={order}
      isReady={isReady}
      back={back}
    >
      <Preview dryRun={dryRun} />
      <ReasonField value={reason} onChange={setReason} />
    </OrderForm>
  );
}

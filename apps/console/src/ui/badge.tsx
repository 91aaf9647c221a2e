import { Ban, Check, CircleDashed, CircleHelp, CircleStop, Hourglass, Lock } from 'lucide-react';
import { Minus, Timer, TriangleAlert, X, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { TreeNode } from '../api/types.ts';
import { Countdown } from './time.tsx';
import { sentence } from './words.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

const LOOKS: [Tone, LucideIcon, string][] = [
  ['good', Check, 'active pass bound permitted success verified approved used valid enabled'],
  ['good', Check, 'accepted would_permit unblocked reinstated'],
  ['info', Hourglass, 'pending held proposed evidence_ready'],
  ['info', CircleDashed, 'issued running'],
  ['warn', Timer, 'grace renegotiating'],
  ['warn', CircleHelp, 'uncertain unknown unproven unreadable waived'],
  ['warn', TriangleAlert, 'disputed open blocked no_scope narrowed falls_short'],
  ['bad', Ban, 'suspended disabled contested_halt'],
  ['bad', X, 'fail failed denied rejected error invalid would_refuse'],
  ['bad', Lock, 'sealed confirmed'],
  ['plain', CircleDashed, 'registered'],
  ['plain', CircleStop, 'terminated ended withdrawn'],
];

/** Each state has a shape and a word, as well as a colour. */
export function lookOf(state: string): { tone: Tone; Icon: LucideIcon } {
  const look = LOOKS.find(([, , states]) => states.split(' ').includes(state.toLowerCase()));
  return { tone: look?.[0] ?? 'plain', Icon: look?.[1] ?? Minus };
}

export function Badge({ state, children }: { state: string; children?: ReactNode }): ReactNode {
  const { tone, Icon } = lookOf(state);
  return (
    <span className={`badge ${tone}`}>
      <Icon />
      {children ?? sentence(state)}
    </span>
  );
}

type StatusFacts = Pick<
  TreeNode,
  'status' | 'sealed' | 'disputed' | 'grace_deadline' | 'ceiling' | 'effective_scope'
>;

/** An agent can be `active` and yet able to do nothing: it was narrowed to nothing, or an ancestor or a term stops it. */
export function stateOf({ status, sealed, ceiling, effective_scope }: StatusFacts): string {
  if (sealed) return 'sealed';
  if (status !== 'active' || effective_scope.length > 0) return status;
  return ceiling.length === 0 ? 'no_scope' : 'blocked';
}

export function AgentStatus({ agent }: { agent: StatusFacts }): ReactNode {
  if (!agent.grace_deadline) return <Badge state={stateOf(agent)} />;
  return (
    <Badge state="grace">
      {agent.disputed ? 'Disputed' : 'Grace'} <Countdown to={agent.grace_deadline} />
    </Badge>
  );
}

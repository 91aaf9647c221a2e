import { useQuery } from '@tanstack/react-query';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, Redirect } from 'wouter';
import { api, byId, read } from '../api/client.ts';
import { readPath, useIntent } from '../api/queries.ts';
import type { Intent } from '../api/types.ts';
import { useViewer, type Viewer } from '../api/viewer.ts';
import { Badge } from '../ui/badge.tsx';
import { FourChecks } from '../ui/checks.tsx';
import { Facts, Section } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { amounts, termFacts } from '../ui/terms.tsx';
import { Scope, Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { sentence } from '../ui/words.ts';
import { askerFacts, AskerLink, marksOrNone } from './asker.tsx';
import { approveOrDeny, Decision, type CaseProps } from './decision.tsx';
import { Hold } from './hold.tsx';
import { awaitsApprovers, outcomeOfIntent, wasHeldForReview } from './outcomes.ts';
import { Purposes } from './purposes.tsx';
import { hrefOf } from './queue.ts';
import { Scores } from './scores.tsx';

export function IntentCase({ id, onward }: CaseProps): ReactNode {
  const viewer = useViewer();
  const choices = approveOrDeny(async (approve, note) =>
    resultOf(await read(api.POST('/v1/intents/{id}/review', { ...byId(id), body: { approve, note } }))),
  );
  return (
    <Loaded query={useIntent(id)}>
      {(intent) => {
        const isHeld = intent.status === 'pending' && !awaitsApprovers(intent);
        return (
          <>
            <Examined intent={intent} />
            {isHeld && !mayDecide(viewer, intent) && (
              <p className="muted">A reviewer or an admin decides this.</p>
            )}
            <Decision
              about={{ title: intent.purpose, href: hrefOf({ kind: 'intents', id }) }}
              choices={isHeld && mayDecide(viewer, intent) && choices}
              onward={onward}
            />
          </>
        );
      }}
    </Loaded>
  );
}

function resultOf({ status, given_by }: Intent): string {
  const what = given_by ? 'follow-up' : 'intent';
  if (status === 'denied') return `The ${what} is denied.`;
  if (status === 'pending') return 'Approved. The intent now waits for its approvers.';
  if (status !== 'bound') return `The ${what} was approved, and is ${status} by now.`;
  return given_by ? 'Approved. The follow-up now counts.' : 'Approved. The intent is bound.';
}

/** A person answers the purpose check in their own chains. A rule's hold needs a reviewer. */
function mayDecide({ me, reviews }: Viewer, { root_principal, code }: Intent): boolean {
  const isOwn = me.type === 'human' && root_principal === me.principal;
  return reviews || (isOwn && code === 'PURPOSE_COHERENCE_UNCERTAIN');
}

function Examined({ intent }: { intent: Intent }): ReactNode {
  // A reviewer may read the intent but not its tree, so there may be no path.
  const { data: path } = useQuery({
    queryKey: ['path', intent.agent_id],
    queryFn: () => readPath(intent.agent_id),
  });
  const { state, label } = outcomeOfIntent(intent);
  const approval = awaitsApprovers(intent) && path && hrefOf({ kind: 'approvals', id: intent.id });
  if (approval && !wasHeldForReview(intent)) return <Redirect replace to={approval} />;
  return (
    <>
      <header>
        <h2>
          {intent.given_by ? 'A follow-up to' : 'An intent of'} <AskerLink asker={intent} />
        </h2>
        <Badge state={state}>{label}</Badge>
      </header>
      {intent.status === 'denied' && <Denial intent={intent} />}
      {wasHeldForReview(intent) && <Hold intent={intent} />}
      <Facts
        of={{
          ...askerFacts(intent),
          'Given by': intent.given_by && <Text>{intent.given_by.principal}</Text>,
          Marks: marksOrNone(intent.marked_by),
        }}
      />
      <Purposes intent={intent} path={path} />
      <div className="columns">
        <Section title="Scores">
          <Scores intent={intent} />
        </Section>
        <Section title="The four checks">
          <FourChecks checks={intent.checks} />
        </Section>
      </div>
      <Facts
        of={{
          ...askedFacts(intent),
          ...reviewFacts(intent),
          Approval: approval && <Link href={approval}>See who must still sign</Link>,
        }}
      />
    </>
  );
}

function Denial({ intent: { code = 'denied', detail = '' } }: { intent: Intent }): ReactNode {
  return (
    <div className="callout bad">
      <X />
      <div>
        <strong>{sentence(code)}</strong>
        <Text>{detail}</Text>
      </div>
    </div>
  );
}

function askedFacts({ given_by, scope, terms, raise, depends_on, rules }: Intent): Record<string, ReactNode> {
  return {
    'Scope asked': !given_by && <Scope tokens={scope} />,
    ...termFacts(terms),
    'Budget raised to': raise && <Text>{`${amounts(raise.budget)}, by ${raise.by.principal}`}</Text>,
    'After tasks': depends_on.length > 0 && <Scope tokens={depends_on} />,
    'Rules matched': rules.map(({ name, effect, mode }) => `${name} (${effect}, ${mode})`).join(', '),
  };
}

function reviewFacts({ review, checks }: Intent): Record<string, ReactNode> {
  const { settled_by } = checks.purpose_coherence;
  return {
    [review?.approved ? 'Approved by' : 'Denied by']: review && (
      <>
        <Text>{review.reviewer}</Text>, <Ago time={review.reviewed_at} />
      </>
    ),
    'Settled by': settled_by && (
      <Link href={hrefOf({ kind: 'intents', id: settled_by })}>
        The review of a sibling with the same text
      </Link>
    ),
    Note: review?.note && <Text>{review.note}</Text>,
  };
}

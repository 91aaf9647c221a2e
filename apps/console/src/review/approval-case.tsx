import { useQuery } from '@tanstack/react-query';
import { Hourglass } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, byId, read } from '../api/client.ts';
import type { Approval } from '../api/types.ts';
import { useViewer, type Viewer } from '../api/viewer.ts';
import { Badge } from '../ui/badge.tsx';
import { Facts, Section } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { amounts, callQuorums, termFacts } from '../ui/terms.tsx';
import { AgentLink, Json, Scope, Text } from '../ui/text.tsx';
import { Ago, Instant } from '../ui/time.tsx';
import { UUID } from '../ui/words.ts';
import { askerFacts, AskerLink, instructionOrNone, marksOrNone } from './asker.tsx';
import { approvalCase } from './cases.ts';
import { approveOrDeny, Decision, type CaseProps } from './decision.tsx';
import { outcomeOfApproval } from './outcomes.ts';
import { hasAnswered, hrefOf } from './queue.ts';

const ANY_ADMIN = 'any admin';

const BASES: Record<Approval['requirements'][number]['basis'], string> = {
  terms: 'Its terms ask for approval.',
  co_sponsors: 'Its co-sponsors must agree to what they pay for.',
  dispute: 'Its task is disputed, and this contract would end the dispute.',
};

export function ApprovalCase({ id, onward }: CaseProps): ReactNode {
  const viewer = useViewer();
  const query = useQuery({
    queryKey: ['approval', id],
    queryFn: () => read(api.GET('/v1/approvals/{id}', byId(id))),
  });
  const choices = approveOrDeny(async (approve, note) =>
    resultOf(await read(api.POST('/v1/approvals/{id}', { ...byId(id), body: { approve, note } })), approve),
  );
  return (
    <Loaded query={query}>
      {(approval) => {
        const { state, label } = outcomeOfApproval(approval);
        const isPending = approval.status === 'pending';
        return (
          <>
            <header>
              <h2>
                A {approval.kind} of <AskerLink asker={approval} />
              </h2>
              <Badge state={state}>{label}</Badge>
            </header>
            <Grounds approval={approval} />
            <Proposal approval={approval} />
            {approval.kind === 'call' && <Arguments approval={approval} />}
            {approval.terms && (
              <Section title={approval.kind === 'call' ? "The agent's terms" : 'The terms of the contract'}>
                <Facts
                  of={{ Scope: <Scope tokens={approval.terms.scope} />, ...termFacts(approval.terms) }}
                />
              </Section>
            )}
            <Signatures approval={approval} />
            {isPending && !mayAnswer(viewer, approval) && (
              <p className="muted">This waits for the approvers named above.</p>
            )}
            <Decision
              about={{ title: approvalCase(approval).title, href: hrefOf({ kind: 'approvals', id }) }}
              choices={isPending && mayAnswer(viewer, approval) && choices}
              onward={onward}
            />
          </>
        );
      }}
    </Loaded>
  );
}

function resultOf({ kind, status }: Approval, approve: boolean): string {
  const answer = approve ? 'Approved' : 'Denied';
  const results: Record<Approval['status'], string> = {
    pending: `${answer} by you. It still waits for other approvers.`,
    approved: `${approve ? answer : 'Outvoted'}. The agent may make this call once.`,
    used: `${approve ? answer : 'Outvoted'}. ${kind === 'call' ? 'The call was let through.' : 'The contract is bound.'}`,
    rejected: `${approve ? 'Outvoted' : answer}. The ${kind} is turned down.`,
    ended: `${answer} by you, but the request has ended, and allows nothing.`,
  };
  return results[status];
}

function mayAnswer({ me, isAdmin }: Viewer, approval: Approval): boolean {
  const named = approval.requirements.flatMap(({ approvers }) => approvers);
  const isNamed = named.includes(me.principal) || (isAdmin && named.includes(ANY_ADMIN));
  return isNamed && !hasAnswered(me.principal, approval);
}

function Grounds({ approval: { requirements, held_by = [] } }: { approval: Approval }): ReactNode {
  return (
    <div className="callout info">
      <Hourglass />
      <div>
        <strong>Why it was held</strong>
        {[...new Set(requirements.map(({ basis }) => BASES[basis]))].join(' ')}
        {callQuorums(held_by)}
      </div>
    </div>
  );
}

function Proposal({ approval }: { approval: Approval }): ReactNode {
  const { purpose, instruction, proposal, statement, status } = approval;
  const asked =
    'tool' in proposal
      ? {
          Marks: marksOrNone(proposal.marked_by ?? {}),
          Tool: <Scope tokens={[proposal.tool]} />,
          Touches: <Scope tokens={proposal.scope} />,
          Cost: amounts(proposal.cost) || 'None stated',
          Destination: proposal.destination ?? 'external',
        }
      : {
          Marks: marksOrNone(approval.marked_by),
          'After tasks': proposal.depends_on.length > 0 && <Scope tokens={proposal.depends_on} />,
        };
  const deadline = (
    <>
      <Instant time={statement.expires_at} /> UTC, <Ago time={statement.expires_at} />
    </>
  );
  return (
    <Facts
      of={{
        ...askerFacts(approval),
        Purpose: purpose && <Text>{purpose}</Text>,
        Instruction: purpose && instructionOrNone(instruction),
        ...asked,
        'Voting deadline': (status === 'pending' || status === 'ended') && deadline,
        'Usable until': status === 'approved' && deadline,
      }}
    />
  );
}

function Arguments({ approval }: { approval: Approval }): ReactNode {
  const whyNone =
    approval.status === 'pending'
      ? 'Only its approvers, its agent and whoever supervises that agent see them.'
      : 'They are not kept once the vote has ended. The ledger has their hash.';
  return (
    <Section title="The exact arguments">
      {approval.arguments === undefined ? (
        <p className="muted">{whyNone}</p>
      ) : (
        <Json label="Arguments" value={approval.arguments} />
      )}
    </Section>
  );
}

function Signatures({
  approval: { requirements, votes, unlisted_for = [] },
}: {
  approval: Approval;
}): ReactNode {
  // An admin's queue lists every request, so the viewer is not told that theirs lacks this one.
  const { me } = useViewer();
  const unlisted = unlisted_for.filter((name) => name !== me.principal);
  return requirements.map(({ required, approvers }, at) => (
    <Section key={at} title={`Needs ${required} of these`}>
      <ul className="checks">
        {approvers.map((name) => {
          const vote = votes.find(({ approver, is_admin }) =>
            name === ANY_ADMIN ? is_admin : approver === name,
          );
          return (
            <li key={name}>
              {UUID.test(name) ? <AgentLink id={name} /> : <Text>{name}</Text>}
              {vote ? (
                <Badge state={vote.approve ? 'approved' : 'denied'} />
              ) : (
                <Badge state="none">{unlisted.includes(name) ? 'Not in their queue' : 'No answer'}</Badge>
              )}
            </li>
          );
        })}
      </ul>
    </Section>
  ));
}

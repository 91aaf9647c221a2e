import { useQuery } from '@tanstack/react-query';
import { Hourglass, Lock, TriangleAlert } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { api, byId, read } from '../api/client.ts';
import type { Finding, Impact } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { useDryRun } from '../orders/dry-run.ts';
import { Preview } from '../orders/preview.tsx';
import { Badge } from '../ui/badge.tsx';
import { Asked } from '../ui/instructions.tsx';
import { Facts, Section } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { AgentLink, Scope, Text } from '../ui/text.tsx';
import { Instant } from '../ui/time.tsx';
import { count, sentence, shortId } from '../ui/words.ts';
import { askerFacts, AskerLink, personOf } from './asker.tsx';
import { findingCase } from './cases.ts';
import { Decision, type CaseProps, type Choice } from './decision.tsx';
import { hrefOf } from './queue.ts';

const LINKS: Record<Finding['flow'][number]['link'], string> = {
  data_lineage: 'Its output was the input of the next',
  resource_overlap: 'It wrote what the next one read',
  same_agent: 'The same agent went on',
  external: 'The data left the organization',
};

export function FindingCase({ id, onward }: CaseProps): ReactNode {
  const query = useQuery({
    queryKey: ['finding', id],
    queryFn: () => read(api.GET('/v1/findings/{id}', byId(id))),
  });
  return <Loaded query={query}>{(finding) => <Opened finding={finding} onward={onward} />}</Loaded>;
}

function Opened({ finding, onward }: { finding: Finding } & Pick<CaseProps, 'onward'>): ReactNode {
  const { id, status, members, criteria, review } = finding;
  const mayDecide = useViewer().reviews && status === 'open';
  const version = members.join();
  const [firstVersion] = useState(version);
  const [impact, setImpact] = useState<Impact>();
  return (
    <>
      <header>
        <h2>
          A possible swarm under <Text>{personOf(finding)}</Text>
        </h2>
        <Badge state={status} />
      </header>
      <Grounds finding={finding} />
      <Flow finding={finding} />
      <Facts
        of={{
          ...askerFacts(finding),
          Signs: criteria.map(sentence).join(' · '),
          'Reviewed by': review && <Text>{review.reviewer ?? 'Zone policy'}</Text>,
          Note: review?.note && <Text>{review.note}</Text>,
        }}
      />
      {mayDecide && version !== firstVersion && (
        <p className="callout warn" role="alert">
          <TriangleAlert /> Its members have changed since you opened it. Read the flow again.
        </p>
      )}
      {mayDecide && <Reach finding={finding} onImpact={setImpact} />}
      <Decision
        about={{ title: findingCase(finding).title, href: hrefOf({ kind: 'findings', id }) }}
        choices={mayDecide && choicesOn(finding, impact !== undefined)}
        version={version}
        onward={onward}
      />
    </>
  );
}

/** The Oracle refuses them if the finding has other members than those on the page. */
function choicesOn({ id, members }: Finding, isPreviewed: boolean): Choice[] {
  const review = (confirm: boolean) => async (note?: string) => {
    await read(api.POST('/v1/findings/{id}/review', { ...byId(id), body: { confirm, note, members } }));
    return confirm ? 'Confirmed. Its members are sealed.' : 'The finding is dismissed.';
  };
  return [
    {
      label: 'Confirm and seal',
      doing: 'Sealing',
      state: 'confirmed',
      key: 's',
      look: 'danger',
      isBlocked: !isPreviewed,
      send: review(true),
    },
    { label: 'Dismiss', doing: 'Dismissing', state: 'dismissed', key: 'x', look: '', send: review(false) },
  ];
}

function Grounds({ finding: { thresholds } }: { finding: Finding }): ReactNode {
  return (
    <div className="callout info">
      <Hourglass />
      <div>
        <strong>Each agent kept to its own scope. Together they moved data out.</strong>
        {thresholds && (
          <small>
            That is a finding when it takes at least {count(thresholds.min_agents, 'agent')}, within{' '}
            {count(thresholds.window_seconds, 'second')}.
          </small>
        )}
      </div>
    </div>
  );
}

function Flow({ finding }: { finding: Finding }): ReactNode {
  const { flow } = finding;
  return (
    <Section title="How the data moved">
      <ol className="descent">
        {flow.map(({ action_id, agent_id, agent_name, purpose, tool, scope, marks, link, time }, at) => (
          <li key={`${action_id} ${at}`}>
            <div>
              {agent_name === null ? (
                <AgentLink id={agent_id} />
              ) : (
                <>
                  <AskerLink asker={{ ...finding, agent_id, agent_name }} />{' '}
                  <code title={agent_id}>{shortId(agent_id)}</code>
                </>
              )}{' '}
              · <Text>{purpose ?? 'Sealed'}</Text>
            </div>
            {purpose && flow.findIndex((step) => step.agent_id === agent_id) === at && (
              <Asked agentId={agent_id} />
            )}
            {tool && <Scope tokens={[tool, ...(scope ?? [])]} />}
            <small>
              <Instant time={time} /> · {LINKS[link]}
              {marks && ` · Marks: ${marks.join(', ') || 'none'}`}
            </small>
          </li>
        ))}
      </ol>
    </Section>
  );
}

interface ReachProps {
  finding: Finding;
  onImpact(impact: Impact | undefined): void;
}

function Reach({ finding: { id, members }, onImpact }: ReachProps): ReactNode {
  const dryRun = useDryRun(
    ['finding', id],
    { confirm: true, members, dry_run: true },
    (body) => read(api.POST('/v1/findings/{id}/review', { ...byId(id), body })),
    onImpact,
  );
  return (
    <>
      <p className="callout bad">
        <Lock /> Confirming seals {count(members.length, 'member')} for good, and all below them.
      </p>
      <Preview dryRun={dryRun} />
    </>
  );
}

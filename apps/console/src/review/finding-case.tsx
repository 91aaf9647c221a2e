import { useQuery } from '@tanstack/react-query';
import { Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, byId, read } from '../api/client.ts';
import type { Finding } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { useDryRun } from '../orders/dry-run.ts';
import { Preview } from '../orders/preview.tsx';
import { Badge } from '../ui/badge.tsx';
import { Facts, Section } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { AgentLink, Name, Scope, Text } from '../ui/text.tsx';
import { Instant } from '../ui/time.tsx';
import { count, sentence } from '../ui/words.ts';
import { Decision, type CaseProps, type Choice } from './decision.tsx';

const LINKS: Record<Finding['flow'][number]['link'], string> = {
  data_lineage: 'Its output was the input of the next',
  resource_overlap: 'It wrote what the next one read',
  same_agent: 'The same agent went on',
  external: 'The data left the organization',
};

export function FindingCase({ id, onDecided }: CaseProps): ReactNode {
  const { reviews } = useViewer();
  const query = useQuery({
    queryKey: ['finding', id],
    queryFn: () => read(api.GET('/v1/findings/{id}', byId(id))),
  });
  const review = (confirm: boolean) => async (note?: string) => {
    await read(api.POST('/v1/findings/{id}/review', { ...byId(id), body: { confirm, note } }));
    return confirm ? 'Confirmed. Its members are sealed.' : 'The finding is dismissed.';
  };
  const choices: Choice[] = [
    { label: 'Confirm and seal', key: 's', look: 'danger', send: review(true) },
    { label: 'Dismiss', key: 'x', look: '', send: review(false) },
  ];
  return (
    <Loaded query={query}>
      {(finding) => (
        <>
          <header>
            <h2>
              A possible swarm under <Name uri={finding.root_principal} />
            </h2>
            <Badge state={finding.status} />
          </header>
          <p className="muted">Each agent kept to its own scope. Together they moved data out.</p>
          <Flow flow={finding.flow} />
          <Facts
            of={{
              Signs: finding.criteria.map(sentence).join(' · '),
              'Reviewed by': finding.review && <Text>{finding.review.reviewer ?? 'Zone policy'}</Text>,
              Note: finding.review?.note && <Text>{finding.review.note}</Text>,
            }}
          />
          {finding.status === 'open' && reviews && (
            <>
              <Reach finding={finding} />
              <Decision choices={choices} onDecided={onDecided} />
            </>
          )}
        </>
      )}
    </Loaded>
  );
}

function Flow({ flow }: { flow: Finding['flow'] }): ReactNode {
  return (
    <Section title="How the data moved">
      <ol className="descent">
        {flow.map(({ action_id, agent_id, purpose, tool, scope, link, time }, at) => (
          <li key={`${action_id} ${at}`}>
            <div>
              <AgentLink id={agent_id} /> <Text>{purpose ?? 'Sealed'}</Text>
            </div>
            {tool && <Scope tokens={[tool, ...(scope ?? [])]} />}
            <small>
              <Instant time={time} /> · {LINKS[link]}
            </small>
          </li>
        ))}
      </ol>
    </Section>
  );
}

function Reach({ finding: { id, members } }: { finding: Finding }): ReactNode {
  const dryRun = useDryRun(['finding', id], { confirm: true, dry_run: true }, (body) =>
    read(api.POST('/v1/findings/{id}/review', { ...byId(id), body })),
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

import { useQuery } from '@tanstack/react-query';
import { Hourglass } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, read } from '../api/client.ts';
import type { Intent } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { Scope, Text } from '../ui/text.tsx';
import { holdingRules, isInDoubt, whyHeld } from './outcomes.ts';
import { score } from './scores.tsx';

export function Hold({ intent }: { intent: Intent }): ReactNode {
  const { me, reviews } = useViewer();
  const holders = holdingRules(intent);
  const { data: rules } = useQuery({
    queryKey: ['rules'],
    queryFn: () => read(api.GET('/v1/rules')),
    enabled: holders.length > 0 && (reviews || me.roles.includes('auditor')),
  });
  return (
    <div className="callout info">
      <Hourglass />
      <div>
        <strong>{whyHeld(intent)}</strong>
        {isInDoubt(intent) && (
          <small>
            {doubtOf(intent)}
            {intent.question && ' Your decision also settles siblings that declare the same text.'}
          </small>
        )}
        {holders.map(({ name, error }) => {
          const rule = rules?.items.find((candidate) => candidate.name === name);
          const remark = error ? `It could not be evaluated: ${error}` : rule?.description;
          return (
            <div key={name} className="section">
              {remark && <Text>{remark}</Text>}
              {rule && intent.status !== 'pending' && <small>The rule now reads:</small>}
              {rule && <Scope tokens={[rule.when]} />}
            </div>
          );
        })}
      </div>
    </div>
  );
}

function doubtOf({ checks, thresholds }: Intent): string {
  const { result, similarity, confidence, judge } = checks.purpose_coherence;
  const verdict =
    result === 'fail'
      ? 'The purpose check found that this does not serve what was asked above it'
      : 'The purpose check could not tell that this serves what was asked above it';
  if (!thresholds || similarity === null || confidence === null) return `${verdict}.`;
  const shortfall =
    similarity < thresholds.threshold
      ? `its similarity of ${score(similarity)} is below the threshold of ${score(thresholds.threshold)}`
      : `its confidence of ${score(confidence)} is below the minimum of ${score(thresholds.min_confidence)}`;
  return `${verdict}: ${shortfall}${judge?.verdict === 'incoherent' ? ', and the judge found against it' : ''}.`;
}

import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { api, read } from '../api/client.ts';
import { usePaged } from '../api/paged.ts';
import { useLedger } from '../api/queries.ts';
import type { Intent, LedgerItem } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { Badge } from '../ui/badge.tsx';
import { Section } from '../ui/layout.tsx';
import { Listed } from '../ui/states.tsx';
import { Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { nameOf, sentence } from '../ui/words.ts';
import {
  awaitsApprovers,
  isInDoubt,
  narrowingRules,
  outcomeOfIntent,
  wasHeldForReview,
  whyHeld,
} from './outcomes.ts';
import { hrefOf } from './queue.ts';

interface Props {
  agentId: string;
}

/** What an agent asked for that did not simply pass. Its present intent shows none of that. */
export function IntentHistory({ agentId }: Props): ReactNode {
  return (
    <>
      <QuestionedIntents agentId={agentId} />
      {useViewer().oversees && <DeniedSpawns agentId={agentId} />}
    </>
  );
}

/** A child whose intent is denied as it is spawned never exists, so only the ledger knows of it. */
function DeniedSpawns({ agentId }: Props): ReactNode {
  const records = useLedger({ agent_id: agentId, type: 'spawn.denied', order: 'desc', limit: 5 });
  if (records.isPending || records.data?.length === 0) return null;
  return (
    <Section title="Children that it was denied">
      <Listed query={records} empty={null}>
        {(items) => (
          <ul className="rows">
            {items.map((item) => (
              <DeniedSpawn key={item.index} item={item} />
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}

function DeniedSpawn({ item: { index, tuple } }: { item: LedgerItem }): ReactNode {
  if (tuple?.tuple_type !== 'SYSTEM') return null;
  const { purpose, code } = tuple.tuple_data.details;
  return (
    <li className="row">
      <span className="what">
        <Link href={`/ledger/${index}`}>
          <Text>{String(purpose)}</Text>
        </Link>
        <small>
          {sentence(String(code))} · <Ago time={tuple.time} />
        </small>
        <Badge state="denied" />
      </span>
    </li>
  );
}

function QuestionedIntents({ agentId }: Props): ReactNode {
  const query = { agent_id: agentId, only: 'questioned', order: 'desc', limit: 5 } as const;
  const intents = usePaged(['questioned intents', agentId], (cursor) =>
    read(api.GET('/v1/intents', { params: { query: { ...query, cursor } } })),
  );
  if (intents.isPending || intents.data?.length === 0) return null;
  return (
    <Section title="Intents that were denied, held or overridden">
      <Listed query={intents} empty={null}>
        {(items) => (
          <ul className="rows">
            {items.map((intent) => (
              <Row key={intent.id} intent={intent} />
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}

function Row({ intent }: { intent: Intent }): ReactNode {
  const { id, purpose, given_by, review, created_at } = intent;
  const { state, label } = outcomeOfIntent(intent);
  const answer = review && `${review.approved ? 'Approved' : 'Denied'} by ${nameOf(review.reviewer)}`;
  return (
    <li className="row">
      <span className="what">
        <Link href={hrefOf({ kind: 'intents', id })}>
          <Text>{given_by ? `Follow-up: ${purpose}` : purpose}</Text>
        </Link>
        <small>
          <Text>{[groundsOf(intent), answer, review?.note].filter(Boolean).join(' · ')}</Text> ·{' '}
          <Ago time={created_at} />
        </small>
        <Badge state={state}>{label}</Badge>
      </span>
    </li>
  );
}

function groundsOf(intent: Intent): string {
  const narrowers = narrowingRules(intent).map(({ name }) => name);
  const { tokens } = intent.checks.scope_containment;
  if (tokens) return `Beyond its scope: ${tokens.join(', ')}`;
  if (intent.detail && intent.status === 'denied' && intent.review?.approved !== false) return intent.detail;
  if (wasHeldForReview(intent)) return whyHeld(intent);
  if (awaitsApprovers(intent)) return 'It needs approval';
  if (narrowers.length > 0) return `Narrowed by ${narrowers.join(', ')}`;
  return isInDoubt(intent) ? whyHeld(intent) : 'It was held';
}

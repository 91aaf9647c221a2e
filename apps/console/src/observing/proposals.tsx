import { Check, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Replay, SuggestedAgent, Suggestion } from '#protocol/authority';
import { Facts } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { amounts } from '../ui/terms.tsx';
import { Json, Name, Text } from '../ui/text.tsx';
import { count, figure } from '../ui/words.ts';
import { Abridged, Tokens } from '../ui/abridged.tsx';

type Proposal = Suggestion & { replay: Replay };

const REFUSALS_SHOWN = 5;

const NOT_WIDENED_BECAUSE = {
  covers_denied: 'would cover something that was denied',
  not_granted: 'is more than was granted',
};

export function Proposals({ proposal, notes }: { proposal: Proposal; notes: string[] }): ReactNode {
  const { agents, replay, unused_grants, headroom_percent } = proposal;
  if (replay.calls === 0) return <Empty title="There is nothing to learn from">{notes.join(' ')}</Empty>;
  return (
    <>
      <div className="stack padded">
        <p className="muted">
          The least that each agent needs for the calls that it made. A budget is its largest run, plus{' '}
          {headroom_percent}%. {notes.join(' ')}
        </p>
        <Replayed {...replay} />
        {unused_grants.map(({ person, grants }) => (
          <div key={person} className="captioned">
            <span>
              Grants of <Name uri={person} /> that were never used
            </span>
            <Tokens tokens={grants} />
          </div>
        ))}
      </div>
      <Abridged items={agents}>
        {(shown) => (
          <ul className="proposals">
            {shown.map((agent) => (
              <Proposed key={`${agent.root} ${agent.name}`} {...agent} />
            ))}
          </ul>
        )}
      </Abridged>
    </>
  );
}

function Replayed({ calls, refused, lacking_grants, problems, notes }: Replay): ReactNode {
  const isClean = refused.length + lacking_grants.length + problems.length === 0;
  const lines = [
    ...refused
      .slice(0, REFUSALS_SHOWN)
      .map(({ agent, tool, detail }) => `${agent}, calling ${tool}: ${detail}`),
    ...problems.map((problem) => `The Oracle would not accept this. ${problem}`),
    ...notes,
  ];
  return (
    <div className={isClean ? 'callout good' : 'callout warn'}>
      {isClean ? <Check /> : <TriangleAlert />}
      <div>
        <strong>
          Replayed {count(calls, 'call')} under these: {refused.length > 0 ? figure(refused.length) : 'none'}{' '}
          would be refused
        </strong>
        {lines.map((line, at) => (
          <Text key={at}>{line}</Text>
        ))}
        {lacking_grants.map(({ person, grants }) => (
          <div key={person} className="captioned">
            <span>
              <Name uri={person} /> cannot open this chain until an admin grants them:
            </span>
            <Tokens tokens={grants} />
          </div>
        ))}
      </div>
    </div>
  );
}

function Proposed({ name, root, scope, terms, details }: SuggestedAgent): ReactNode {
  const { runs, calls, used_but_not_granted, granted_but_unused: unused } = details;
  const listed = (tokens: readonly string[]): ReactNode => tokens.length > 0 && <Tokens tokens={tokens} />;
  const notes = [
    ...details.generalized.map(
      ({ token, replaces }) => `${token} stands for ${count(replaces.length, 'name')}.`,
    ),
    ...details.not_generalized.map(
      ({ token, reason }) => `${token} ${NOT_WIDENED_BECAUSE[reason]}, so it is not proposed.`,
    ),
    ...details.notes,
  ];
  return (
    <li>
      <header>
        <h3>
          {root ? <>The root of {name === '*' ? 'everyone' : <Name uri={name} />}</> : <Text>{name}</Text>}
        </h3>
        <small>
          {count(runs, 'run')}, {count(calls, 'call')} of its own
        </small>
      </header>
      <div className="section">
        <Facts
          of={{
            Scope: <Tokens tokens={scope} />,
            Tools: terms.tools ? <Tokens tokens={terms.tools} /> : 'Any',
            Budget: terms.budget && amounts(terms.budget),
            'Largest run': amounts(details.largest_run),
            'Used, but never granted': used_but_not_granted.length > 0 && (
              <div className="ungranted warn">
                <Tokens tokens={used_but_not_granted} />
                <small>The scope above includes this. Check that you want it.</small>
              </div>
            ),
            'Granted, but never used': listed([...unused.scope, ...unused.tools]),
            'Covers its children': listed(details.children),
            Notes:
              notes.length > 0 &&
              notes.map((note) => (
                <div key={note}>
                  <Text>{note}</Text>
                </div>
              )),
          }}
        />
        <details>
          <summary>
            <strong>Show as JSON, for {root ? 'open' : 'spawn'}</strong>
          </summary>
          <Json value={{ scope, terms }} label={`The request for ${name}`} />
        </details>
      </div>
    </li>
  );
}

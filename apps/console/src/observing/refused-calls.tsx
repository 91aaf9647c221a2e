import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Suggestion } from '#protocol/authority';
import { CALLS_PATH } from '../activity/activity-frame.tsx';
import { useNamer } from '../activity/people.ts';
import { CALL_FILTERS, type Selection } from '../activity/selection.ts';
import { Card, Table } from '../ui/layout.tsx';
import { Text } from '../ui/text.tsx';
import { Instant } from '../ui/time.tsx';
import { count, sentence } from '../ui/words.ts';
import { Abridged, Tokens } from '../ui/abridged.tsx';
import type { Refused } from './study.ts';

export function RefusedCalls({ groups, selection }: { groups: Refused[]; selection: Selection }): ReactNode {
  const nameOf = useNamer(groups.map(({ agent }) => agent));
  const unused = CALL_FILTERS.filter((name) => !selection.names.includes(name)).map((name) => [name, '']);
  const linkTo = ({ agent, tool }: Refused): string =>
    selection.link(CALLS_PATH, {
      ...Object.fromEntries(unused),
      agent_name: agent,
      tool,
      would_refuse: 'true',
    });
  return (
    <Abridged items={groups}>
      {(shown) => (
        <Table columns={['Agent', 'Tool', 'Why', 'Calls']}>
          {shown.map((group) => (
            <tr key={`${group.agent}\n${group.tool}`}>
              <td className="wraps">
                <Text>{nameOf(group.agent)}</Text>
              </td>
              <td className="wraps">
                <Text>{group.tool}</Text>
              </td>
              <td className="main">
                <Reasons calls={group.calls} />
              </td>
              <td>
                <Link href={linkTo(group)}>{count(group.calls.length, 'call')}</Link>
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Abridged>
  );
}

function Reasons({ calls }: Pick<Refused, 'calls'>): ReactNode {
  const byCode = Map.groupBy(
    calls.flatMap(({ would_refuse }) => would_refuse ?? []),
    ({ code }) => code,
  );
  return Array.from(byCode, ([code, refusals]) => {
    const lacking = refusals.flatMap(({ tokens = [] }) => tokens);
    return (
      <div key={code} className="captioned">
        {sentence(code)}
        {lacking.length > 0 ? (
          <Tokens tokens={lacking} />
        ) : (
          <small>
            <Text>{refusals.at(-1)?.detail ?? ''}</Text>
          </small>
        )}
      </div>
    );
  });
}

export function HeldCalls({ held }: { held: Suggestion['would_hold'] }): ReactNode {
  const nameOf = useNamer(held.map(({ agent }) => agent));
  return (
    <Card
      title="What a policy would have held for a person"
      aside={<span className="muted">{count(held.length, 'call')}</span>}
    >
      <Abridged items={held}>
        {(shown) => (
          <Table columns={['Time (UTC)', 'Agent', 'Call', 'Policy']}>
            {shown.map(({ action_id, policy, created_at, agent, tool, scope }) => (
              <tr key={action_id + policy}>
                <td className="muted">
                  <Instant time={created_at} />
                </td>
                <td className="wraps">
                  <Text>{nameOf(agent)}</Text>
                </td>
                <td className="main">
                  <Text>{tool}</Text>
                  <Tokens tokens={scope} />
                </td>
                <td>
                  <code>{policy}</code>
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Abridged>
    </Card>
  );
}

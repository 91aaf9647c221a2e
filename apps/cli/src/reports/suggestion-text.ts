// A suggestion and its replay, for a person to read.
import { EVERYONE, type Replay, type SuggestedAgent, type Suggestion } from '#protocol/authority';
import { HOLD_EXFILTRATION } from '#protocol/wire';
import { shown, zoned, type Range } from './times.ts';

const ITEMS_SHOWN = 20;
const SAMPLES_SHOWN = 3;
const LINE_WIDTH = 100;

const WIDENED_BECAUSE = {
  many_siblings: 'Generalized',
  token_limit: 'Generalized, to keep within the most tokens that a scope can have',
};

const NOT_WIDENED_BECAUSE = {
  covers_denied: 'that would cover something that was denied',
  not_granted: 'that is more than was granted',
};

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function suggestionLines({
  agents,
  headroom_percent,
  unused_grants,
  would_hold,
}: Suggestion): string[] {
  const hasManyRoots = agents.filter(({ root }) => root).length > 1;
  return [
    `Each budget is the largest run, with its reservations in flight, plus ${headroom_percent}%.`,
    ...(hasManyRoots
      ? ["Each person's root has a proposal of its own. For one that serves all, add --one-root."]
      : []),
    ...agents.flatMap((agent) => ['', titleOf(agent), ...snippetOf(agent), ...reasonsOf(agent)]),
    ...(unused_grants.length > 0 ? [''] : []),
    ...unused_grants.map(
      ({ person, grants }) => `Grants of ${person} that were never used: ${grants.join(', ')}`,
    ),
    '',
    ...heldLines(would_hold),
  ];
}

function heldLines(held: Suggestion['would_hold']): string[] {
  const policy = `The policy ${HOLD_EXFILTRATION} would have held`;
  if (held.length === 0) return [`${policy} no call. It sees only the marks that your monitors state.`];
  const calls = held.map(
    ({ action_id, agent, tool, scope }) => `${action_id}  ${agent}  ${tool}  ${scope.join(', ')}`,
  );
  return [
    `${policy} ${counted(held.length, 'call')}. To set it, add "policies": ["${HOLD_EXFILTRATION}"] to the root's terms.`,
    ...abridged(calls).map((line) => `  ${line}`),
  ];
}

export function replayLines(
  { calls, refused, lacking_grants, problems, notes }: Replay,
  range: Range,
): string[] {
  const unshown = refused.length - ITEMS_SHOWN;
  return [
    '',
    `Replayed ${counted(calls, 'call')}: ${refused.length || 'none'} would be refused.`,
    ...refused
      .slice(0, ITEMS_SHOWN)
      .flatMap(({ created_at, agent, tool, scope, code, reason, detail }) => [
        `  ${shown(zoned(created_at, range))}  ${agent}  ${tool}  ${scope.join(', ')}`,
        `    ${code}${reason ? ` (${reason})` : ''}: ${detail}`,
      ]),
    ...(unshown > 0 ? [`  and ${unshown} more, which --json lists`] : []),
    ...lacking_grants.map(
      ({ person, grants }) =>
        `${person} cannot open this chain until an admin grants them: ${grants.join(', ')}`,
    ),
    ...problems.map((problem) => `The Oracle would not accept this. ${problem}`),
    ...notes,
  ];
}

function titleOf({ name, root, details: { runs, calls } }: SuggestedAgent): string {
  const seen = `${counted(runs, 'run')}, ${counted(calls, 'call')} of its own`;
  if (!root) return `${name} (${seen}). For spawn or subAgent:`;
  return `The root of ${name === EVERYONE ? 'everyone' : name} (${seen}). For open:`;
}

/** It is both JSON and JavaScript. */
function snippetOf({ scope, terms }: SuggestedAgent): string[] {
  const quoted = scope.map((token) => JSON.stringify(token));
  const inOneLine = `    "scope": [${quoted.join(', ')}],`;
  const tokens = quoted.map((token, index) => `      ${token}${index < quoted.length - 1 ? ',' : ''}`);
  return [
    '  {',
    ...(inOneLine.length <= LINE_WIDTH ? [inOneLine] : ['    "scope": [', ...tokens, '    ],']),
    `    "terms": ${inline(terms)}`,
    '  }',
  ];
}

function inline(value: unknown): string {
  // Within JSON's strings, a line break is escaped.
  return JSON.stringify(value, null, 1)
    .replace(/(?<=\[)\n *|\n *(?=\])/g, '')
    .replace(/\n */g, ' ');
}

function reasonsOf({ details }: SuggestedAgent): string[] {
  const { largest_run, children, generalized, not_generalized, granted_but_unused: unused } = details;
  const listed = (title: string, items: readonly string[]): string[] =>
    items.length > 0 ? [`${title}: ${items.join(', ')}`] : [];
  return [
    ...listed(
      'Largest run',
      Object.entries(largest_run).map(([meter, amount]) => `${amount} ${meter}`),
    ),
    ...listed('It covers its children', children),
    ...generalized.map(({ token, replaces, reason }) => {
      const samples = replaces
        .slice(0, SAMPLES_SHOWN)
        .map((each) => each.slice(token.length - 1))
        .join(', ');
      return `${WIDENED_BECAUSE[reason]}: ${token} stands for ${replaces.length} names, such as ${samples}`;
    }),
    ...not_generalized.map(
      ({ token, reason }) => `Not generalized to ${token}: ${NOT_WIDENED_BECAUSE[reason]}`,
    ),
    ...listed(
      'Used without being granted, so check that you want it',
      abridged(details.used_but_not_granted),
    ),
    ...listed('Granted and never used', unused.scope),
    ...listed('Tools allowed and never called', unused.tools),
    ...details.notes,
  ].map((line) => `  ${line}`);
}

function abridged(tokens: readonly string[]): readonly string[] {
  const unshown = tokens.length - ITEMS_SHOWN;
  return unshown > 0 ? [...tokens.slice(0, ITEMS_SHOWN), `and ${unshown} more, which --json lists`] : tokens;
}

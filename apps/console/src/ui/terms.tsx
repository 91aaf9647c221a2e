import type { ReactNode } from 'react';
import type { Agent } from '../api/types.ts';
import { Scope, Text } from './text.tsx';
import { count, figure } from './words.ts';

type Terms = Required<Agent['terms']>;
type Evidence = Required<Terms['evidence']>;
type Quorum = Required<Terms['call_approvals'][number]>;

/** How to show each member of an object. None is optional, so a new member does not compile until it is shown. */
type Wording<Of> = { [Name in keyof Of]-?: (value: Of[Name]) => ReactNode };

const TERMS: { [Name in keyof Terms]: [label: string, show: (value: Terms[Name]) => ReactNode] } = {
  tools: ['Tools', (names) => (names.length > 0 ? <Scope tokens={names} /> : 'None may be called')],
  budget: ['Budget', amounts],
  conditions: ['Conditions', (sources) => sources.length > 0 && <Scope tokens={sources} />],
  approvals: ['Approvers', (given) => quorums(given, 'for each intent')],
  call_approvals: ['Call approvers', callQuorums],
  policies: ['Policies', (names) => names.length > 0 && names.map(policy)],
  evidence: ['Evidence', (demands) => worded(EVIDENCE, demands)],
};

const POLICIES: Record<Terms['policies'][number], string> = {
  hold_exfiltration: 'An external call needs approval once it has the marks untrusted and private.',
};

const EVIDENCE: Wording<Evidence> = {
  success: () => 'No call may end in an error.',
  result_hash: () => "Each result's digest is recorded.",
  boundaries: (places) => `The monitor may stand at: ${places.join(', ') || 'no boundary'}.`,
  within_seconds: (seconds) => `It must arrive within ${count(seconds, 'second')}.`,
};

const QUORUM: Wording<Quorum> = {
  required: (number) => <span>{number} of</span>,
  // In full, since two people's URIs may end alike.
  approvers: (uris) => <Scope tokens={uris} />,
  tools: (names) => (
    <>
      <span>only for calls to</span> <Scope tokens={names} />
    </>
  ),
  when: (source) => (
    <>
      <span>when</span>{' '}
      <code>
        <Text>{source}</Text>
      </code>
    </>
  ),
};

/** As rows for `Facts`. */
export function termFacts(terms: Partial<Terms>): Record<string, ReactNode> {
  const row = <Name extends keyof Terms>(name: Name): [string, ReactNode] => {
    const [label, show] = TERMS[name];
    const value: Terms[Name] | undefined = terms[name];
    return [label, value && show(value)];
  };
  return Object.fromEntries(namesIn(TERMS).map(row));
}

export function amounts(meters: Record<string, number>): string {
  return Object.entries(meters)
    .map(([meter, amount]) => `${figure(amount)} ${meter}`)
    .join(', ');
}

export function callQuorums(given: Partial<Quorum>[]): ReactNode {
  return quorums(given, 'for every tool call');
}

/** Each says what it applies to, so that one with no limit is not told from the others by an absence. */
function quorums(given: Partial<Quorum>[], unlimited: string): ReactNode {
  return (
    given.length > 0 &&
    given.map((quorum, at) => (
      <div key={at} className="quorum">
        {worded(QUORUM, quorum)} {!quorum.tools && !quorum.when && unlimited}
      </div>
    ))
  );
}

function policy(name: keyof typeof POLICIES): ReactNode {
  return (
    <div key={name}>
      <code>{name}</code>: {POLICIES[name]}
    </div>
  );
}

function worded<Of extends object>(wording: Wording<Of>, given: Partial<Of>): ReactNode {
  const parts = namesIn(wording).flatMap((name) => {
    const value = given[name];
    return value === undefined ? [] : [<div key={String(name)}>{wording[name](value)}</div>];
  });
  return parts.length > 0 && parts;
}

function namesIn<Of extends object>(table: Of): (keyof Of)[] {
  return Object.keys(table) as (keyof Of)[];
}

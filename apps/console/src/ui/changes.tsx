import type { ReactNode } from 'react';
import { Text } from './text.tsx';
import { sentence } from './words.ts';

/** What differs between two JSON values, member by member. */
export function Changes({ before, after }: { before: unknown; after: unknown }): ReactNode {
  const changes = changesBetween(before, after);
  if (changes.length === 0) return <p>The change is to something that is not shown, such as a key.</p>;
  return (
    <dl className="changes">
      {changes.map(({ name, lost, gained }) => (
        <div key={name}>
          <dt>
            <Text>{name}</Text>
          </dt>
          <Values label="No longer" values={lost} as="del" />
          <Values label="Now" values={gained} as="ins" />
        </div>
      ))}
    </dl>
  );
}

export function differs(before: unknown, after: unknown): boolean {
  return changesBetween(before, after).length > 0;
}

function changesBetween(
  before: unknown,
  after: unknown,
): { name: string; lost: string[]; gained: string[] }[] {
  const [old, present] = [new Map(leavesOf(before)), new Map(leavesOf(after))];
  return [...new Set([...old.keys(), ...present.keys()])].flatMap((name) => {
    const [was = [], is = []] = [old.get(name), present.get(name)];
    const lost = was.filter((value) => !is.includes(value));
    const gained = is.filter((value) => !was.includes(value));
    return lost.length + gained.length > 0 ? [{ name, lost, gained }] : [];
  });
}

function Values({
  label,
  values,
  as: Mark,
}: {
  label: string;
  values: string[];
  as: 'del' | 'ins';
}): ReactNode {
  return values.map((value, at) => (
    <dd key={at}>
      {label}:{' '}
      <Mark>
        <Text>{value}</Text>
      </Mark>
    </dd>
  ));
}

/** Each member's name, with its values as text. A list is compared item by item. */
function leavesOf(value: unknown, path: string[] = []): [string, string[]][] {
  if (value === null || value === undefined) return [];
  if (typeof value === 'object' && !Array.isArray(value)) {
    return Object.entries(value).flatMap(([name, member]) => leavesOf(member, [...path, sentence(name)]));
  }
  const texts = [value].flat().map((item) => (typeof item === 'string' ? item : JSON.stringify(item)));
  return [[path.join(' › '), texts]];
}

import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { effectOfCap, fits, intersect, uncovered } from '#protocol/wire';

const SEEDED = { seed: 20_260_319, numRuns: 1000 };

// Few names, some of them prefixes of others, with characters that sort on each side of `/` and `:`.
const name = fc.constantFrom('a', 'a', 'a', 'ab', 'a-', 'a0', 'A', 'a é');
const separator = fc.constantFrom(':', '/');
const token = fc
  .tuple(
    fc.constantFrom('READ:crm', 'READ:crm', 'READ:crm', 'READ:crm-eu', 'READ_ALL:crm'),
    fc.array(fc.tuple(separator, name), { maxLength: 3 }),
    fc.option(separator, { freq: 2 }),
  )
  .map(([head, path, star]) => `${head}${path.flat().join('')}${star ? `${star}*` : ''}`)
  .map((text) => text.replace(/^(\w+:[\w-]+)\//, '$1:'));
const scope = fc.array(token, { maxLength: 6 });

/** The rule, part by part, with no thought for speed. */
function covers(held, wanted) {
  const [have, want] = [held.split(/([:/])/), wanted.split(/([:/])/)];
  return have.length <= want.length && have.every((part, index) => part === '*' || part === want[index]);
}

const allows = (tokens, wanted) => tokens.some((held) => covers(held, wanted));

/** Each token named, what lies just above it, and what lies just below. */
function actionsAround(...scopes) {
  const places = scopes.flat().map((each) => each.replace(/[:/]\*$/, ''));
  const below = places.flatMap((place) => [`${place}:new`, `${place}/new`, `${place}new`]);
  return [...scopes.flat(), ...places, ...below];
}

test('the tokens left uncovered are those that the plain rule leaves', () => {
  const property = fc.property(scope, scope, (wanted, held) => {
    expect(uncovered(wanted, held)).toEqual(wanted.filter((each) => !allows(held, each)));
  });
  fc.assert(property, SEEDED);
});

test('a token of a cap is unmatched when it neither covers a held token nor lies within one', () => {
  const property = fc.property(scope, scope, (held, cap) => {
    const effect = effectOfCap(held, cap);
    const meets = (each) => held.some((other) => covers(other, each) || covers(each, other));
    expect(effect.unmatched).toEqual([...new Set(cap)].filter((each) => !meets(each)));
    expect(effectOfCap(effect.kept, cap)).toEqual({ ...effect, lost: [] });
    expect(effect.lost).toEqual(held.filter((each) => !cap.some((other) => covers(other, each))));
  });
  fc.assert(property, SEEDED);
});

test('whatever a child may do, its parent may', () => {
  let delegations = 0;
  const property = fc.property(fc.array(token, { minLength: 1, maxLength: 2 }), scope, (child, parent) => {
    if (!fits(child, parent)) return;
    delegations++;
    const beyond = actionsAround(child).filter((action) => allows(child, action) && !allows(parent, action));
    expect(beyond).toEqual([]);
  });
  fc.assert(property, SEEDED);
  expect(delegations).toBeGreaterThan(50);
});

test('an intersection allows exactly what both scopes allow, and invents no token', () => {
  const property = fc.property(scope, scope, (left, right) => {
    const [both, actions] = [intersect(left, right), actionsAround(left, right)];
    expect(actions.filter((action) => allows(both, action))).toEqual(
      actions.filter((action) => allows(left, action) && allows(right, action)),
    );
    expect([...left, ...right]).toEqual(expect.arrayContaining([...both]));
  });
  fc.assert(property, SEEDED);
});

test('intersecting with the same limit again changes nothing', () => {
  const property = fc.property(scope, scope, (own, limit) => {
    expect(intersect(intersect(own, limit), limit)).toEqual(intersect(own, limit));
  });
  fc.assert(property, SEEDED);
});

test.each([
  ['READ:crm:rev', 'READ:crm:rev:q4', true],
  ['READ:crm:rev', 'READ:crm:rev/q4', true],
  ['READ:crm:rev', 'READ:crm:revenue', false],
  ['READ:crm:rev', 'READ:crm:Rev', false],
  ['READ:crm:rev:q4', 'READ:crm:rev', false],
  ['READ:crm:rev:q4', 'READ:crm:rev/q4', false],
  ['READ:crm:rev', 'READ:crm:rev:*', true],
  ['READ:crm:*', 'READ:crm:rev/q4', true],
  ['READ:crm:*', 'READ:crm', false],
  ['READ:fs:docs/*', 'READ:fs:docs/Q4 Report.pdf', true],
  ['READ:fs:docs/*', 'READ:fs:docs:q4', false],
  ['READ:fs:docs/q4', 'READ:fs:docs/*', false],
  ['READ:fs:docs', 'READ:fs:docs%2Fq4', false],
])('whether %s covers %s is %s', (held, wanted, expected) => {
  expect([fits([wanted], [held]), covers(held, wanted)]).toEqual([expected, expected]);
});

test('an intersection keeps the narrower of a pair, and the empty scope allows nothing', () => {
  expect(intersect(['READ:crm'], ['READ:crm:revenue'])).toEqual(['READ:crm:revenue']);
  expect(intersect(['READ:crm:revenue'], ['READ:crm'])).toEqual(['READ:crm:revenue']);
  expect(intersect(['READ:crm'], [])).toEqual([]);
  expect(fits(['READ:crm'], [])).toBe(false);
});

test('two large scopes are intersected once, however many agents lie below them', () => {
  const scope = Array.from({ length: 20 }, (_, n) => `READ:crm:${n}`);
  const limit = scope.slice(10);
  expect(intersect(scope, limit)).toBe(intersect(scope, limit));
  expect(intersect(scope, scope.slice(15))).toEqual(scope.slice(15));
});

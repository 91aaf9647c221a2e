import { expect, test } from '@jest/globals';
import { draftOf } from '../src/rules/drafts.ts';
import { pinOf } from '../src/rules/pins.ts';

const text = { type: 'string' };
const reads = { readOnlyHint: true };
const tool = (name, annotations?, properties = {}) => ({
  name,
  annotations,
  inputSchema: { type: 'object', properties },
});

test.each([
  [tool('get_time', reads), 'READ:s:get_time'],
  [tool('get_workflow_run', reads), 'READ:s:get_workflow_run'],
  [tool('get_time'), 'WRITE:s:get_time'],
  [tool('look', { readOnlyHint: 'true' }), 'WRITE:s:look'],
  [tool('look', { ...reads, destructiveHint: true }), 'WRITE:s:look'],
  [tool('deleteAll', reads), 'WRITE:s:deleteAll'],
  [tool('get_and_delete', reads), 'WRITE:s:get_and_delete'],
  [tool('query', reads, { sql: text, path: text }), 'WRITE:s:query'],
  [tool('{x},READ:y', reads), 'READ:s'],
  [tool('show', reads, { filePaths: { type: 'array', items: text } }), 'READ:s:{filePaths...}'],
  [tool('show', reads, { path: text, files: { type: 'array', items: { type: 'object' } } }), 'READ:s:show'],
  [tool('move', {}, { source: text, destination: text }), 'WRITE:s:{source...} WRITE:s:{destination...}'],
  [tool('show', reads, { owner: text, repo: text, path: text }), 'READ:s:{owner}/{repo}'],
])('%j is drafted as %s', (one, scope) => {
  expect(draftOf(one, [one], 's').scope.join(' ')).toBe(scope);
});

test.each([
  [true, ['untrusted'], 'external'],
  [false, ['private'], 'internal'],
  ['false', ['private', 'untrusted'], 'external'],
  [undefined, ['private', 'untrusted'], 'external'],
])('an openWorldHint of %j gives the marks %j', (openWorldHint, marks, destination) => {
  const draft = draftOf(tool('look', { openWorldHint }), [], 's');
  expect([draft.marks, draft.destination]).toEqual([marks, destination]);
});

test('beside tools that name paths, one that names none needs the whole server', () => {
  const tools = [tool('search', reads), tool('show', reads, { path: text })];
  expect(draftOf(tools[0], tools, 's').scope).toEqual(['READ:s']);
});

test('a pin keeps its value between releases, ignores the order of keys, and notices any other change', () => {
  const base = tool('look', reads, { a: text, b: text });
  expect(pinOf(base)).toBe('sha256:6418d6d3473f8cb228097c0c388040fabaa4fda2611a41a4378e34cb60a1b7f8');
  expect(pinOf(tool('look', reads, { b: text, a: text }))).toBe(pinOf(base));
  const changes = [
    { description: '\uD83D' },
    { title: 'x' },
    { annotations: {} },
    { outputSchema: {} },
    tool('look', reads, { a: { maximum: 2n ** 63n } }),
  ];
  expect(new Set([{}, ...changes].map((change) => pinOf({ ...base, ...change }))).size).toBe(6);
});

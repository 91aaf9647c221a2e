import { expect, test } from '@jest/globals';
import { csvOf } from '#protocol/wire';
import { tableOf } from '../src/reports/sheet.ts';

const COLUMNS = [
  { title: 'name', cell: (row) => row },
  { title: 'count', cell: () => 7 },
];

test.each([
  ['read_file', 'read_file'],
  ['a "b", c', '"a ""b"", c"'],
  ['=1+1', "'=1+1"],
  ['  @SUM(A1)', "'  @SUM(A1)"],
  ['-2+3', "'-2+3"],
  ['a;=1+1', `"a;'=1+1"`],
  ['\t=1\r\n', String.raw`\u0009=1\u000d\u000a`],
  ['007', "'007"],
  ['1E5', "'1E5"],
  ['3/4', "'3/4"],
  ['MARCH1', "'MARCH1"],
  ['true', "'true"],
])('in CSV, %j stays text', (text, field) => {
  expect(csvOf(COLUMNS, [text])).toEqual(['name,count', `${field},7`]);
});

test('CSV that is not ASCII is marked as UTF-8', () => {
  expect(csvOf(COLUMNS, ['Zoë'])).toEqual(['\uFEFFname,count', 'Zoë,7']);
});

test('a table escapes what would steer a terminal, and is not stretched by one long cell', () => {
  const long = 'x'.repeat(100);
  expect(tableOf(COLUMNS, ['a\u001b[2J', long])).toEqual([
    'name        count',
    String.raw`a\u001b[2J      7`,
    `${long}      7`,
  ]);
});

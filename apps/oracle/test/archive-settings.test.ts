import { expect, test } from '@jest/globals';
import { urlOf } from '../src/platform/objects/bucket.ts';
import { ArchiveLocation } from '../src/platform/settings/archive-location.ts';

test.each([
  ['s3://ledger', { shown: 's3://ledger', bucket: 'ledger', prefix: [] }],
  ['s3://ledger/a//b c/', { shown: 's3://ledger/a/b c', bucket: 'ledger', prefix: ['a', 'b c'] }],
  ['/mnt/old entries/', { shown: '/mnt/old entries', folder: '/mnt/old entries' }],
  ['file:///mnt/old%20entries', { shown: '/mnt/old entries', folder: '/mnt/old entries' }],
])('%s is a place for the archive', (text, location) => {
  expect(ArchiveLocation.parse(text)).toEqual(location);
});

test.each([
  'archive',
  '~/archive',
  'https://s3.example.com/ledger',
  's3://id:secret@ledger',
  's3://ledger?secret=1',
  's3://ledger/../other',
  'file://host/mnt',
])('%s is refused, and not repeated', (text) => {
  const { message } = ArchiveLocation.safeParse(text).error!;
  expect(message).toContain('must be s3://BUCKET/PREFIX');
  expect(message).not.toContain('secret');
});

test.each([
  ['ledger', undefined, 'https://ledger.s3.eu-west-1.amazonaws.com/a%20b/c/d'],
  ['ledger.example', undefined, 'https://s3.eu-west-1.amazonaws.com/ledger.example/a%20b/c/d'],
  ['ledger', 'https://store.example/', 'https://store.example/ledger/a%20b/c/d'],
])('the bucket %s at %s has its objects at %s', (bucket, endpoint, url) => {
  expect(urlOf({ bucket, endpoint, prefix: ['a b'], region: 'eu-west-1' }, 'c/d')).toBe(url);
});

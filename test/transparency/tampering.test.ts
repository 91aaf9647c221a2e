import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { Deployment } from '../support/deployment.ts';
import { register } from '../support/trees.ts';
import { Audit, cutTreeAt, pinKeys, said, settled } from './support.ts';

const SIZE = 14;
const TABLES = ['ledger', 'loose_bodies', 'merkle_tiles', 'checkpoints'];

const oracle = new Deployment();
let service: Awaited<ReturnType<Deployment['start']>>;
let witnessed: Audit;

const write = (count) => Promise.all(Array.from({ length: count }, () => register(oracle.admin)));
// Under the tree's lock, so that the service never sees half of a change.
const tamper = (statements) =>
  oracle.tamper(`select pg_advisory_xact_lock(hashtextextended('merkle tree', 0)); ${statements}`);

// A running service would close on seeing its newest entries go.
async function tamperUnseen(statements: string): Promise<void> {
  await service.stop();
  await tamper(statements);
  service = await oracle.start({ PORT: new URL(service.url).port });
}

// So few entries fill no block. test/ledger/blocks.test.ts tampers with those.
const setBodies = (bytes, where) =>
  `update loose_bodies set bytes = ${bytes} from ledger where ledger.id = loose_bodies.id and ${where};`;
const SWAP_BODIES = setBodies(
  '(select bytes from kept_loose_bodies join kept_ledger using (id) where kept_ledger.index = 13 - ledger.index)',
  'index in (4, 9)',
);
const SWAP_LEAVES = `
  update merkle_tiles set hashes = overlay(overlay(hashes placing merkle_leaf(9) from 4 * 32 + 1)
                                           placing merkle_leaf(4) from 9 * 32 + 1);`;
const cutAt = (size) => `
  delete from ledger where index >= ${size}; ${cutTreeAt(size)} delete from checkpoints where size > ${size};`;
const SIGN_AFRESH = 'delete from merkle_tiles; delete from checkpoints;';

beforeAll(async () => {
  service = await oracle.start();
  await write(SIZE - (await settled(oracle.admin)).head.size);
  await settled(oracle.admin);
  witnessed = new Audit(oracle.admin.url);
  const { code, output } = await witnessed.once(['--full', '--keys', await pinKeys(oracle.admin)]);
  if (code !== 0) throw new Error(output);
  await oracle.sql(TABLES.map((table) => `create table kept_${table} as table ${table};`).join(''));
});

afterEach(async () => {
  const added = await oracle.sql('select id from ledger except select id from kept_ledger');
  const reset = TABLES.map((table) => `delete from ${table}; insert into ${table} table kept_${table};`);
  await (added.length > 0 ? tamperUnseen : tamper)(reset.join(''));
});

afterAll(() => oracle.stop());

const EDIT = setBodies(`replace(bytes, '"risk":0', '"risk":1')`, 'index = 5');

test.each([
  ['a body is edited', EDIT, 'index 5 does not match its leaf hash'],
  ['a body is no longer JSON', setBodies(`'{"a'`, 'index = 6'), 'index 6 is not a signed tuple'],
  ['a body is respaced', setBodies(`bytes || ' '`, 'index = 3'), 'index 3 is not stored as'],
  [
    'a body is deleted',
    'delete from loose_bodies using ledger where ledger.id = loose_bodies.id and index = 2',
    'index 2 is not a signed tuple',
  ],
  ['an entry is deleted', 'delete from ledger where index = 7', 'index 7 is missing'],
  ['two bodies are swapped', SWAP_BODIES, 'index 4 does not match its leaf hash'],
  [
    'two bodies are swapped with their leaves',
    SWAP_BODIES + SWAP_LEAVES,
    // No proof through a changed tile holds, so the audit names the tile's first entry.
    'index 0 is the first that',
  ],
  ['the entries are truncated', 'delete from ledger where index >= 10', 'index 10 is missing', tamperUnseen],
])('when %s, the audit fails and says where', async (...[_what, statements, finding, apply = tamper]) => {
  await apply(statements);
  const audit = witnessed.copy();
  expect(await audit.once(['--full'])).toEqual(said(1, finding));
  expect(audit.evidence()).toMatchObject([{ message: expect.stringContaining(finding) }]);
  expect(audit.state()).toBe(witnessed.state());
});

test('when the whole log is rolled back, the audit fails and says where', async () => {
  await tamperUnseen(cutAt(10) + SIGN_AFRESH);
  await settled(oracle.admin);
  const audit = witnessed.copy();
  expect(await audit.once(['--full'])).toEqual(said(1, 'from index 10 on are gone'));
  expect(audit.state()).toBe(witnessed.state());
});

test.each([
  ['a new last entry', cutAt(SIZE - 1) + SIGN_AFRESH, 1, 'at index 13'],
  ['a longer branch', cutAt(10) + SIGN_AFRESH, 9, 'between index 8 and 11'],
  ['reordered entries', SWAP_BODIES + SIGN_AFRESH, 0, 'between index 0 and 7'],
])(
  'a fork that the Oracle itself signs, with %s, is caught and both checkpoints are kept',
  async (_what, statements, added, place) => {
    await tamperUnseen(statements);
    await write(added);
    const { note } = await settled(oracle.admin);
    const audit = witnessed.copy();
    expect(await audit.once()).toEqual(said(1, `They part ${place}.`));
    expect(audit.evidence()).toMatchObject([
      { kind: 'fork', served_checkpoint: note, saved: JSON.parse(witnessed.state()) },
    ]);
    expect(audit.state()).toBe(witnessed.state());
  },
);

test('an edit under a freshly signed tree fails on its signature, even for a new auditor', async () => {
  await tamper(EDIT + SIGN_AFRESH);
  await settled(oracle.admin);
  expect(await new Audit(oracle.admin.url).once(['--full'])).toEqual(
    said(1, 'index 5 does not match its signature'),
  );
});

test('erased bodies are reported as erased, and the log still extends an older checkpoint', async () => {
  await tamper(setBodies('null', 'index < 10'));
  await write(2);
  await settled(oracle.admin);
  expect(await witnessed.copy().once(['--full'])).toEqual(said(0, '6 verified, 10 erased'));
});

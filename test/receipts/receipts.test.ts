import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parseVerifierKey } from '#protocol/verify';
import { canonicalJson } from '#protocol/wire';
import { jwksOf, rotate } from '../keys/support.ts';
import { succeeding } from '../support/client.ts';
import { Deployment } from '../support/deployment.ts';
import { addingTuples } from '../support/ledger.ts';
import { QUERY } from '../support/monitors.ts';
import { Cli } from '../support/processes.ts';
import { order, register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { Witness } from '../transparency/witness.ts';
import { finishedTask, receiptOf, verify } from './support.ts';

const [oracle, witness] = [new Deployment(), new Witness('witness.example')];
const folder = mkdtempSync(join(tmpdir(), 'receipts-'));
let keys, story, receipt;

beforeAll(async () => {
  await witness.start();
  await oracle.start({ ORACLE_WITNESSES: `${witness.vkey} ${witness.url}/w/` });
  keys = await jwksOf(oracle.admin);
  story = await finishedTask(oracle.admin, 'Revenue \u202e\u009b2J');
  receipt = await receiptOf(story.person, 'action', story.permit.id);
});

afterAll(async () => {
  await oracle.stop();
  witness.stop();
  rmSync(folder, { recursive: true });
});

async function run(text, ...options) {
  writeFileSync(join(folder, 'file'), text);
  writeFileSync(join(folder, 'keys'), JSON.stringify(keys));
  const cli = new Cli(['verify', join(folder, 'file'), '--keys', join(folder, 'keys'), ...options], {});
  return { code: await cli.exited, said: cli.stdout + cli.stderr };
}

test('a call, a refusal, a task and a tree verify under keys pinned before a rotation', async () => {
  for (const purpose of ['tuple', 'checkpoint', 'chain']) await rotate(oracle.admin, purpose);
  await story.root.spawn();
  await succeeding(order(story.person, 'narrow', story.root, { scope: QUERY.scope }));
  for (const [kind, id] of story.subjects) {
    const report = await verify(await receiptOf(story.person, kind, id), keys);
    expect(report).toMatchObject({ finding: null, verdict: 'valid', subject: { kind, id } });
  }
});

test('the command tells the story safely, however the file was saved, and its exit codes differ', async () => {
  const plain = await run(JSON.stringify(receipt));
  expect(plain.code).toBe(0);
  expect(plain.said).toMatch(/opened a chain[^]*Co-sponsors[^]*gate permitted[^]*verdict PASS[^]*Not proven/);
  expect(plain.said).toContain('Revenue \\u202e\\u009b2J');
  const reordered = JSON.stringify(JSON.parse(canonicalJson(receipt)), null, 2);
  expect(await run(`\uFEFF${reordered.replaceAll('\n', '\r\n')}`)).toEqual(plain);
  const forged = await run(reordered.replaceAll('crm.query', 'crm.purge'), '--json');
  expect([forged.code, JSON.parse(forged.said).finding.rule]).toEqual([1, 'inclusion']);
  expect((await run(reordered.slice(0, 99))).code).toBe(2);
});

test('arguments are held against their hash', async () => {
  const salt = story.permit.arguments_salt;
  const verdictOn = async (given: object) => (await verify(receipt, keys, given)).verdict;
  expect(await verdictOn({ arguments: '{ "region": "emea" }', salt })).toBe('valid');
  expect(await verdictOn({ arguments: '{"region":"apac"}', salt })).toBe('invalid');
  expect(await verdictOn({ arguments: '{"region":"emea"}', salt: story.permit.result_salt })).toBe('invalid');
  expect(await verdictOn({ arguments: '{"region":"emea"}' })).toBe('unproven');
  for (const unreadable of [
    { salt },
    { arguments: '{"region":"emea"}', salt: `${salt}00` },
    { arguments: '{"region":"apac","region":"emea"}', salt },
    { arguments: '{"region":', salt },
  ]) {
    expect(await verdictOn(unreadable)).toBe('unreadable');
  }
});

test('a cosignature counts only when it is there', async () => {
  const witnesses = [parseVerifierKey(witness.vkey, 'witness')];
  const cosigned = await eventually(() =>
    succeeding(story.person.get(`/v1/actions/${story.permit.id}/receipt?quorum=1`)),
  );
  expect((await verify(cosigned, keys, { witnesses })).verdict).toBe('valid');
  const bare = { ...cosigned, checkpoint: cosigned.checkpoint.replace(/[^\n]+\n$/, '') };
  expect(await verify(bare, keys, { witnesses })).toMatchObject({
    verdict: 'unproven',
    finding: { rule: 'witnesses' },
  });
});

test('a chain verifies whole or as a bare block, and not without its key or with a changed purpose', async () => {
  const whole = await succeeding(story.person.get(`/v1/agents/${story.agent.id}/provenance`));
  for (const form of [whole, { ta_provenance: whole.ta_provenance }, whole.ta_provenance]) {
    expect((await verify(form, keys)).finding).toBeNull();
  }
  expect((await verify(whole, { keys: [] })).verdict).toBe('unproven');
  whole.ta_provenance.purpose_chain[1].purpose = 'Another';
  expect((await verify(whole, keys)).verdict).toBe('invalid');
});

test('a stranger gets no receipt, and a sealed one needs forensics', async () => {
  const { person, coSponsor, subjects } = await finishedTask(oracle.admin);
  const readers = [
    await register(oracle.admin),
    person,
    oracle.admin,
    await staff(oracle.admin, 'forensics'),
  ];
  await succeeding(order(oracle.admin, 'seal', coSponsor));
  for (const [kind, id] of subjects) {
    const answers = await Promise.all(readers.map((reader) => reader.get(`/v1/${kind}s/${id}/receipt`)));
    expect(answers.map(({ status }) => status)).toEqual([404, 403, 403, 200]);
    expect((await verify(answers[3].body, keys)).finding).toBeNull();
  }
});

test("an export over the limit is refused with a way on, and a call's receipt is abridged", async () => {
  const place = {
    root_principal_id: `'${story.person.id}'`,
    chain_id: `'${story.root.id}'`,
    agent_id: `'${story.agent.id}'`,
  };
  await oracle.sql(addingTuples({ ...place, type: "'DCTX'" }, '{}', 5000));
  const { status, body } = await story.person.get(`/v1/chains/${story.root.id}/receipt`);
  expect([status, body.detail]).toEqual([413, expect.stringContaining('/v1/tasks/{id}/receipt')]);
  const report = await verify(await receiptOf(story.person, 'action', story.permit.id), keys);
  expect([report.finding, report.not_proven.join()]).toEqual([null, expect.stringContaining('abridged')]);
});

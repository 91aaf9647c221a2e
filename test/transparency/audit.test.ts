import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { canonicalJson } from '#protocol/wire';
import { calculateJwkThumbprint } from 'jose';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { addingTuples, rewriteBodies } from '../support/ledger.ts';
import { order, register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { appendTuple, Audit, privateKeys, said, savedFile, settled } from './support.ts';
import { signedTuple } from './tuples.ts';

const oracle = useOracle();

const fromWindows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;

async function outsideKey() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const jwk = publicKey.export({ format: 'jwk' });
  return { jwk, privateKey, id: await calculateJwkThumbprint(jwk) };
}

test('sealed tuples are counted as withheld, and files saved with a BOM and CRLF read the same', async () => {
  const { admin } = oracle;
  const root = await (await register(admin)).open();
  const cascade = await succeeding(order(admin, 'seal', root));
  await eventually(async () =>
    expect((await admin.get(`/v1/cascades/${cascade.id}`)).body.status).toBe('done'),
  );
  const [auditor, forensics] = [await staff(admin, 'auditor'), await staff(admin, 'forensics')];
  const { items } = await settled(admin);
  const sealed = items.filter(({ withheld }) => withheld).length;
  const keys = savedFile(
    fromWindows(JSON.stringify((await admin.get('/.well-known/jwks.json')).body, null, 2)),
  );

  const audit = new Audit(admin.url);
  expect(await audit.once(['--full', '--keys', keys], { ORACLE_API_KEY: auditor.secret })).toEqual(
    said(0, `${items.length - sealed} verified, ${sealed} sealed`),
  );
  writeFileSync(audit.stateFile, fromWindows(audit.state()));
  expect(await audit.once(['--full'], { ORACLE_API_KEY: forensics.secret })).toEqual(
    said(0, `${items.length} verified.`),
  );
});

test('a checkpoint that the pinned keys did not sign is invalid', async () => {
  expect(await new Audit(oracle.admin.url).once(['--keys', savedFile('{"keys":[]}')])).toEqual(
    said(1, 'not signed by a trusted key'),
  );
});

test.each([
  ['a mistyped option', ['--ful'], {}, 'unknown option'],
  ['a keys file that is no JWKS', ['--keys', savedFile('{}')], {}, 'wrong keys, so it does not hold a JWKS'],
  [
    'a damaged state file',
    ['--state', savedFile('{"version')],
    {},
    "not valid JSON, so it does not hold an audit's state",
  ],
  ['a wrong API key', ['--full'], { ORACLE_API_KEY: 'wrong' }, 'refused ORACLE_API_KEY'],
  ['a quorum with no witnesses', ['--quorum', '1'], {}, 'needs as many --witness keys'],
])('%s exits with 2, not as a broken ledger', async (_what, args, env, message) => {
  expect(await new Audit(oracle.admin.url).once(args, env)).toEqual(said(2, message));
});

test('a tuple with unsorted members verifies after a restart, and fails at its index once edited', async () => {
  const first = await oracle.start();
  const tuple = signedTuple((await privateKeys(oracle)).signer('tuple'), {
    tuple_data: { zz: 1, a: { y: 2, b: 3 } },
  });
  await appendTuple(oracle, tuple);
  const { index } = (await settled(first.admin)).items.find((item) => item.tuple?.id === tuple.id);
  await first.stop();
  const audit = new Audit(first.url);
  expect(await audit.once()).toEqual(said(2, 'Cannot read from'));

  const { url } = await oracle.start();
  expect(await audit.once(['--full', '--url', url])).toEqual(said(0, 'is sound'));
  const edit = (from, to) => rewriteBodies(oracle, `index = ${index}`, (bytes) => bytes.replace(from, to));
  await edit('"b":3', '"b":4');
  expect(await audit.once(['--full', '--url', url])).toEqual(said(1, `index ${index} does not match`));
  await edit('"b":4', '"b":3');
});

test("a follower reads past one page, accepts a principal's own tuples, and stops at one under another's key", async () => {
  const { admin } = oracle;
  const [own, other] = [await outsideKey(), await outsideKey()];
  const monitor = await register(admin, { type: 'service', roles: ['monitor'], public_key: own.jwk });
  await register(admin, { type: 'service', roles: ['monitor'], public_key: other.jwk });
  const evidence = { tuple_type: 'EVIDENCE', issuer: monitor.made.principal };
  const follower = new Audit(admin.url).start(['--full', '--interval', '1']);
  try {
    await eventually(() => expect(follower.stdout).toContain('is sound'));
    const tuple = signedTuple(own, evidence);
    await appendTuple(oracle, tuple);
    await oracle.sql(addingTuples({ type: "'EVIDENCE'" }, canonicalJson(tuple), 1100));
    const { head } = await settled(admin);
    await eventually(() => expect(follower.stdout).toContain(`is sound at ${head.size} entries`));
    await appendTuple(oracle, signedTuple(other, evidence));
    expect(await follower.exited).toBe(1);
    expect(follower.stderr).toContain(
      `index ${head.size} is not signed by the key that its issuer had registered`,
    );
  } finally {
    await follower.stop();
  }
});

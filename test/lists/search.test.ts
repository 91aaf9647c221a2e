// The test cluster has the C locale, in which PostgreSQL itself knows the case of no letter beyond ASCII.
import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { useIdentityProvider } from '../support/identity-provider.ts';
import { signer } from '../support/monitors.ts';
import { order, register, staff } from '../support/trees.ts';

const oracle = useOracle();
const provider = useIdentityProvider();
let person, root, stranger;

beforeAll(async () => {
  person = await register(oracle.admin, { principal: 'user://example.com/Ren%C3%A9e-7' });
  root = await person.open({ purpose: 'Compare the “Überweisungen”—all of them—with l’état annuel' });
  stranger = await register(oracle.admin);
});

const short = (id: string) => id.slice(-8);
const idForms = (id: string) => [
  id,
  id.toUpperCase(),
  short(id),
  `…${short(id)}`,
  ` ...${short(id).toUpperCase()} `,
];

async function found(list: string, q: string, client = oracle.admin): Promise<string[]> {
  return (await client.all(`/v1/${list}?q=${encodeURIComponent(q)}`)).map(({ id }) => id);
}

async function inLedger(filter: Record<string, string>): Promise<number[]> {
  return (await oracle.admin.all(`/v1/ledger?${new URLSearchParams(filter)}`)).map(({ index }) => index);
}

test('the database has the C locale', async () => {
  expect(await oracle.sql(`select lower('É') as letter`)).toEqual([{ letter: 'É' }]);
});

test.each([
  ['José Núñez', ['jose nunez', 'NÚÑEZ', 'Jos%C3%A9']],
  ['Zoë'.normalize('NFD'), ['zoë', 'ZOE']],
  ['Søren Łukasz', ['soren lukasz', 'SØREN']],
  ['Großhändler', ['GROSSHANDLER', 'großh']],
  ['İsmail Işık', ['ismail isik']],
  ['Nguyễn Đức', ['nguyen duc']],
  ['Οδυσσέας', ['ΟΔΥΣΣΕΑΣ']],
  ['Ёлка', ['елка', 'ЁЛКА']],
  ['李明', ['李']],
  ['김민준', ['김민준']],
  ['🐙', []],
  ['100% a/b', []],
])('an agent and a principal called %s are found in every spelling', async (name, others) => {
  const agent = await root.spawn(undefined, { name });
  const namesake = await register(oracle.admin, {
    principal: `user://example.com/${encodeURIComponent(name)}`,
  });
  for (const q of [name.normalize('NFC'), name.normalize('NFD'), name.toUpperCase(), ...others]) {
    expect([q, await found('agents', q), await found('principals', q)]).toEqual([
      q,
      [agent.id],
      [namesake.id],
    ]);
  }
  expect(await found('agents', agent.made.principal)).toEqual([agent.id]);
  expect(await found('principals', namesake.made.principal)).toEqual([namesake.id]);
  const own = await inLedger({ agent_id: agent.id });
  expect(own).not.toEqual([]);
  for (const typed of [name, name.toUpperCase().normalize('NFD'), agent.made.principal]) {
    expect(await inLedger({ agent: typed })).toEqual(own);
  }
  expect(await inLedger({ root_principal: name })).toEqual(await inLedger({ root_principal: namesake.id }));
});

test('words of a purpose are found beside typographic signs', async () => {
  for (const q of ['uberweisungen', 'ALL', "l'etat", 'État'])
    expect(await found('agents', q)).toContain(root.id);
});

test('broken escapes and signs are no error, in a name or in a search', async () => {
  const odd = ['%', '%00', '%c3', '%C3%28', '%ed%a0%80', '%f4%90%80%80', '%e0%80%80', '%c0%af'];
  const { id } = await register(oracle.admin, {
    principal: `user://example.com/odd${odd.slice(1).join('-')}`,
  });
  expect(await found('principals', 'odd%00-%c3')).toEqual([id]);
  await person.open({ purpose: `${odd.join(' ')} ${'ﷺ'.repeat(300)} ${'語'.repeat(600)}` });
  for (const q of [...odd, '\u0301', "'\\", '…', '#', '=', 'a://', '語'.repeat(500)]) {
    await Promise.all([
      found('agents', q),
      found('principals', q),
      inLedger({ agent: q, root_principal: q }),
    ]);
  }
});

test('an agent is found by its id, short id and URIs, by its readers alone', async () => {
  const [named, unnamed] = [await root.spawn(undefined, { name: 'ledger' }), await root.spawn()];
  await root.spawn(undefined, { name: 'ledger-2' });
  for (const { id, made } of [named, unnamed]) {
    for (const q of [...idForms(id), made.principal, made.provenance_ref]) {
      expect([q, await found('agents', q, person)]).toEqual([q, [id]]);
      expect(await found('agents', q, stranger)).toEqual([]);
      expect(await inLedger({ agent: q })).toEqual(await inLedger({ agent_id: id }));
    }
  }
  expect(await found('agents', 'agent://elsewhere.example/ledger')).toEqual([]);
  expect(await found('agents', randomUUID().slice(0, -8) + short(named.id))).toEqual([]);
});

test('a principal is found by its id and short id, and by the end of a name that is a UUID', async () => {
  for (const q of idForms(person.id)) expect([q, await found('principals', q)]).toEqual([q, [person.id]]);
  expect(await found('principals', `…${short(stranger.made.principal)}`)).toEqual([stranger.id]);
});

test('a sealed agent is found by what is still shown of it, and not by its purpose', async () => {
  const top = await person.open({ purpose: 'Buy the Škoda dealership' });
  const agent = await top.spawn(undefined, { name: 'Käufer' });
  await succeeding(order(oracle.admin, 'seal', agent));
  for (const q of ['kaufer', agent.made.principal, `…${short(agent.id)}`]) {
    expect(await found('agents', q)).toEqual([agent.id]);
  }
  expect(await found('agents', 'kaufer skoda')).toEqual([]);
  expect(await found('agents', 'kaufer skoda', await staff(oracle.admin, 'forensics'))).toEqual([agent.id]);
});

test("a name in the ledger's filter stands for all who have it, and a URI for one principal", async () => {
  const twin = await register(oracle.admin, { principal: 'user://other.example/renee-7' });
  const other = await twin.open();
  const runs = [
    await root.spawn(undefined, { name: 'scout-1-0a1b2c3d' }),
    await other.spawn(undefined, { name: 'scout-1-4e5f6a7b' }),
  ];
  await root.spawn(undefined, { name: 'scout-master' });
  const both = async (filter, ids) =>
    (await Promise.all(ids.map((id) => inLedger({ [filter]: id })))).flat().sort((a, b) => a - b);
  expect(await inLedger({ agent: 'scout' })).toEqual(await both('agent_id', [runs[0].id, runs[1].id]));
  expect(await inLedger({ agent: 'scout-1-4e5f6a7b' })).toEqual(await both('agent_id', [runs[1].id]));
  expect(await inLedger({ agent: 'scout', chain_id: other.id })).toEqual(
    await both('agent_id', [runs[1].id]),
  );
  expect(await inLedger({ root_principal: 'Renée-7' })).toEqual(
    await both('root_principal', [person.id, twin.id]),
  );
  expect(await inLedger({ root_principal: twin.made.principal })).toEqual(
    await both('root_principal', [twin.id]),
  );
  expect(await inLedger({ root_principal: 'renee' })).toEqual([]);
});

test('the ledger is filtered to a name that over a hundred agents have', async () => {
  const roots = await Promise.all(Array.from({ length: 105 }, () => stranger.open()));
  const agent = `…${short(stranger.made.principal)}`;
  const { items } = await succeeding(oracle.admin.get(`/v1/ledger?agent=${agent}&order=desc&limit=3`));
  const all = (await oracle.admin.all(`/v1/ledger?root_principal=${stranger.id}`)).filter(({ tuple }) =>
    roots.some(({ id }) => id === tuple.tuple_data.agent_id),
  );
  expect(items).toEqual(all.slice(-3).reverse());
  expect(await inLedger({ agent })).toEqual(all.map(({ index }) => index));
});

test('a person who signs in through an issuer, and their root, go by their label', async () => {
  await provider.trustedBy(oracle.admin, { everyone: { grants: ['READ:crm'] } });
  const signedIn = oracle.admin.as(await provider.sign({ name: 'Agnès Østby', groups: [] }));
  const chain = await succeeding(
    signedIn.post('/v1/chains', { purpose: 'Summarize the deals', scope: ['READ:crm'] }),
  );
  const { id } = await succeeding(signedIn.get('/v1/principals/me'));
  expect(await found('principals', 'AGNES OST')).toEqual([id]);
  expect(await inLedger({ root_principal: 'agnes østby' })).toEqual(await inLedger({ root_principal: id }));
  expect(await inLedger({ agent: 'Agnès Østby' })).toEqual(await inLedger({ agent_id: chain.id }));
});

test('calls are found by a part of what they touched, by those who may read them', async () => {
  const owner = await register(oracle.admin, { grants: ['READ:files', 'WRITE:files'] });
  const [monitor, top] = [await signer(oracle.admin, ['monitor']), await owner.open()];
  const agent = await top.spawn();
  const touch = async (token, by = agent) => (await succeeding(monitor.gate(by, { scope: [token] }))).id;
  // With these before them, a short page is found through the index, and a long one by a walk.
  for (let count = 0; count < 12; count++) await touch('READ:files:notes', top);
  const read = await touch('READ:files:hr/Résumés/payroll.csv');
  const written = await touch('WRITE:files:finance/payroll.xlsx');
  await touch('READ:files:hr-old/payroll-2025.csv');
  const calls = async (resource, client = owner) => {
    const path = `/v1/actions?resource=${encodeURIComponent(resource)}`;
    const [walked, { items }] = [await client.all(path), await succeeding(client.get(`${path}&limit=2`))];
    expect(items).toEqual(walked);
    return walked.map(({ id }) => id);
  };
  for (const typed of [
    'payroll.csv',
    'HR',
    'files:hr',
    'resumes/PAYROLL.CSV',
    'Résumés'.normalize('NFD'),
    '/hr/*',
  ]) {
    expect([typed, await calls(typed)]).toEqual([typed, [read]]);
  }
  expect(await calls('payroll')).toEqual([read, written]);
  for (const typed of ['pay', 'csv', 'hr/payroll.csv', 'read', '/', '%', '.']) {
    expect([typed, await calls(typed)]).toEqual([typed, []]);
  }
  expect(await calls('payroll', stranger)).toEqual([]);
  await succeeding(order(oracle.admin, 'seal', agent));
  expect(await calls('payroll', oracle.admin)).toEqual([]);
});

test("an agent's calls are found by its name through the index, whatever the name looks like", async () => {
  const monitor = await signer(oracle.admin, ['monitor']);
  const owner = await register(oracle.admin, { principal: 'user://example.com/team/Zo%C3%AB/' });
  const top = await owner.open();
  // With these before them, a walk does not reach the wanted calls first.
  const filler = await top.spawn(undefined, { name: 'filler' });
  for (let count = 0; count < 12; count++) await succeeding(monitor.gate(filler));
  const names = ['Ünï/côde #1', '100%41', 'reader-2-0a1b2c3d', randomUUID(), `${randomUUID()}-1-0a1b2c3d`];
  const children = await Promise.all([...names, undefined].map((name) => top.spawn(undefined, { name })));
  for (const agent of [top, ...children]) {
    const { id } = await succeeding(monitor.gate(agent));
    const { agent_name } = await succeeding(owner.get(`/v1/actions/${id}`));
    const { items } = await succeeding(
      owner.get(`/v1/actions?${new URLSearchParams({ agent_name })}&limit=2`),
    );
    expect([agent_name, items.map((item) => item.id)]).toEqual([agent_name, [id]]);
  }
});

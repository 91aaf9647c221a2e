import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { expect, test } from '@jest/globals';
import { stallInserts } from '../races/overlap.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { addingTuples } from '../support/ledger.ts';
import { EventStream } from '../support/sse.ts';
import { line, order, register, staff } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';

const [PLACES, WRITERS] = [9, 2];
const oracle = useOracle({ ORACLE_MAX_IN_FLIGHT: String(PLACES), DATABASE_POOL_SIZE: String(WRITERS) });
const scope = ['READ:crm:revenue'];

function inFlight(count: number) {
  return eventually(async () =>
    expect(await succeeding(oracle.admin.get('/metrics'))).toContain(`_requests_in_flight ${count}\n`),
  );
}

/** Fills every place and every connection for writes with spawns that stand still until released. */
async function overload(people: number, signal?: AbortSignal) {
  const roots = [];
  for (let n = 0; n < people; n++) roots.push(await (await register(oracle.admin)).open());
  const chains = roots.map(({ id }) => `'${id}'`).join();
  const stall = await stallInserts(oracle, 'pending_tuples', `new.chain_id in (${chains})`);
  // A spawn that gives up waiting is sent again, so the overload lasts on a slow machine.
  const spawn = async (root): Promise<number> => {
    const { status, body } = await fetch(`${root.url}/v1/agents`, {
      method: 'POST',
      headers: { authorization: `Bearer ${root.secret}`, 'content-type': 'application/json' },
      body: JSON.stringify({ scope }),
      signal,
    });
    await body.cancel();
    return status === 503 ? spawn(root) : status;
  };
  const spawns = [];
  // One at a time, or they would share a transaction.
  for (let sent = 1; sent <= PLACES; sent++) {
    spawns.push(spawn(roots[sent % people]).catch(() => 'gone'));
    await stall.waiting(Math.min(sent, WRITERS));
  }
  await inFlight(PLACES);
  return async () => (await Promise.all([Promise.all(spawns), stall.release()]))[0];
}

function shed(call) {
  return eventually(async () => {
    const { status, headers, body } = await call();
    expect([status, headers.get('retry-after'), body.reason]).toEqual([503, '1', 'overloaded']);
  });
}

test("one person's agents cannot fill the process: their own requests give way to another's", async () => {
  const { c } = await line(oracle.admin);
  const release = await overload(1);
  for (let n = 0; n < 5; n++) expect((await c.check(...scope)).allowed).toBe(true);
  expect(await release()).toEqual(Array(PLACES).fill(201));
});

test('overload is shed, while what takes authority from another gets through', async () => {
  const { admin } = oracle;
  const { person, root, a, b, c } = await line(admin);
  const release = await overload(3);

  await shed(() => c.post('/v1/check', { scope }));
  await shed(() => order(c, 'narrow', c, { scope: [...scope, 'READ:finance'] }));
  await shed(() => order(admin, 'revoke', c, { dry_run: true }));
  for (const path of ['/health/live', '/health/ready']) await succeeding(admin.get(path));
  await succeeding(order(b, 'narrow', c, { scope }));
  await succeeding(order(b, 'revoke', c));
  await succeeding(order(a, 'terminate', b));
  await succeeding(order(admin, 'seal', a));
  await succeeding(admin.post(`/v1/principals/${person.id}/lockdown`, { reason: 'A test says so.' }));
  await shed(() => admin.get(`/v1/agents/${root.id}`));

  expect(await release()).toEqual(Array(PLACES).fill(201));
  expect((await succeeding(admin.get(`/v1/agents/${root.id}`))).status).toBe('suspended');
});

test('a client that hangs up holds its place until the work ends, and no longer', async () => {
  const leaving = new AbortController();
  const release = await overload(3, leaving.signal);
  leaving.abort();
  expect(await succeeding(oracle.admin.get('/metrics'))).not.toContain('_requests_in_flight 0\n');
  await release();
  await inFlight(0);
});

test('refusals and open event streams hold no place', async () => {
  const { admin } = oracle;
  const streams = [];
  for (let count = 0; count <= PLACES; count++) {
    streams.push(await EventStream.open(admin));
    expect((await admin.as('wrong').get('/v1/events')).status).toBe(401);
    expect((await admin.post('/v1/chains', { scope: 1 })).status).toBe(400);
  }
  await inFlight(0);
  await Promise.all(streams.map((stream) => stream.close()));
});

test('the backlog of a reader that has stopped stays in the database', async () => {
  const { admin } = oracle;
  const [slow, notices, size] = [await staff(admin, 'auditor'), 40_000, 1000];
  const follow = async ({ url, secret }): Promise<IncomingMessage> =>
    (await once(get(`${url}/v1/events`, { headers: { authorization: `Bearer ${secret}` } }), 'response'))[0];
  const [stopped, quick] = [await follow(slow), await follow(admin)];
  const bytesIn = async (stream: IncomingMessage, enough = Infinity) => {
    let bytes = 0;
    for await (const chunk of stream) if ((bytes += chunk.length) >= enough) break;
    return bytes;
  };

  const notice = `json_build_object('type', 'filler', 'text', repeat('x', ${size}))`;
  await oracle.sql(addingTuples({ type: "'filler'", notice }, '{}', notices));
  expect(await bytesIn(quick, notices * size)).toBeGreaterThanOrEqual(notices * size);

  // The server can read nothing more for it now, so what it still gets was in memory or in a socket's buffer.
  await succeeding(admin.post(`/v1/principals/${slow.id}/api-key`));
  const held = await bytesIn(stopped);
  expect(held).toBeGreaterThan(size);
  expect(held).toBeLessThan((notices * size) / 2);
});

// Each program runs in a process of its own, since Jest gives a test globals that Node's `fetch` does not see.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { cleanEnvironment, ROOT } from '../support/processes.ts';

const seen: { path: string; isFromFetch: boolean }[] = [];
const tunnels: string[] = [];
const server = createServer(({ url, headers }, response) => {
  seen.push({ path: url, isFromFetch: 'sec-fetch-mode' in headers });
  if (url === '/moved') response.writeHead(302, { Location: 'https://example.com/' }).end();
  else if (url === '/stalled') response.write('{');
  else if (url === '/cut') response.write('{', () => response.destroy());
  // One character, split between two chunks.
  else
    response.write(Buffer.from('{"a":"é').subarray(0, -1), () =>
      response.end(Buffer.from('é"}').subarray(1)),
    );
}).on('connect', ({ url }, socket) => {
  tunnels.push(url);
  const onward = connect(server.address().port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
  for (const each of [socket, onward]) each.on('error', () => undefined);
  socket.pipe(onward).pipe(socket);
});

beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void server.close().closeAllConnections());

async function run(program: string) {
  seen.length = 0;
  const start = `
    const url = 'http://127.0.0.1:${server.address().port}';
    const client = async (timeoutMs) => new (await import('#sdk')).Oracle({ url, apiKey: 'key', retries: 0, timeoutMs }).http;
    const print = (value) => console.log(JSON.stringify(value));`;
  const args = ['--input-type=module', '--eval', start + program];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    cwd: ROOT,
    env: cleanEnvironment(),
  });
  return JSON.parse(stdout);
}

test("later requests go round Node's fetch, and end in the same ways", async () => {
  const ends = await run(`
    const [http, hasty] = [await client(), await client(500)];
    const ends = [];
    for (const path of ['/first', '/second', '/moved', '/cut', '/stalled'])
      ends.push(await (path === '/stalled' ? hasty : http).get(path).catch((error) => error.message));
    print(ends);`);
  expect(ends).toEqual([
    { a: 'é' },
    { a: 'é' },
    expect.stringContaining('It redirects to https://example.com.'),
    expect.stringContaining('UNREACHABLE'),
    expect.stringMatching(/UNREACHABLE.*timeout/),
  ]);
  expect(seen).toContainEqual({ path: '/second', isFromFetch: false });
});

test('a proxy that the program has set for fetch carries every request', async () => {
  const answers = await run(`
    const { ProxyAgent, setGlobalDispatcher } = await import('undici');
    setGlobalDispatcher(new ProxyAgent({ uri: url, pipelining: 0 }));
    const http = await client();
    print([await http.get('/first'), await http.get('/second')]);`);
  expect(answers).toEqual([{ a: 'é' }, { a: 'é' }]);
  expect(tunnels).toHaveLength(2);
});

test('a fetch that the program put in place before it loaded the SDK gets every request', async () => {
  const paths = await run(`
    const [nodesFetch, paths] = [fetch, []];
    globalThis.fetch = (address, options) => (paths.push(new URL(address).pathname), nodesFetch(address, options));
    const http = await client();
    for (const path of ['/first', '/second']) await http.get(path);
    print(paths);`);
  expect(paths).toEqual(['/first', '/second']);
});

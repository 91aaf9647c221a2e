import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { text } from 'node:stream/consumers';
import { expect, jest, test } from '@jest/globals';
import { SLOW } from '../support/bench.ts';
import { NODE, ROOT } from '../support/processes.ts';

jest.setTimeout(SLOW);

/** Runs the statements once its standard input has ended. The timeout turns a hang into a failure. */
function logging(statements: string, stderr: 'pipe' | number = 'pipe') {
  const program = `
    import { Log } from './dist/apps/oracle/src/platform/telemetry/log.js';
    const log = new Log('info');
    process.stdin.resume().on('end', () => { ${statements} });`;
  const child = spawn(NODE, ['--input-type=module', '-e', program], {
    cwd: ROOT,
    stdio: ['pipe', 'ignore', stderr],
    timeout: SLOW / 2,
    killSignal: 'SIGKILL',
  });
  const run = () => {
    child.stdin!.end();
    return once(child, 'exit').then(([code, signal]) => code ?? signal);
  };
  return { child, run };
}

const EXITS_AT_ONCE = `log.request('info', { route: '/v1/check' }); process.exit(7);`;
const GOES_ON = `log.warn('First'); setTimeout(() => { log.warn('Second'); process.exitCode = 7; }, 200);`;

test('a buffered request line is written at exit', async () => {
  const { child, run } = logging(EXITS_AT_ONCE);
  const [written] = await Promise.all([text(child.stderr!), run()]);
  expect(JSON.parse(written)).toMatchObject({ msg: 'request', route: '/v1/check' });
});

test('only request lines wait in the buffer', async () => {
  const { child, run } = logging(
    `log.warn('Now'); log.request('info', {}); process.kill(process.pid, 'SIGKILL');`,
  );
  const [written] = await Promise.all([text(child.stderr!), run()]);
  expect(JSON.parse(written)).toMatchObject({ msg: 'Now' });
});

test.each([EXITS_AT_ONCE, GOES_ON])('a closed pipe does not change how this ends: %s', async (statements) => {
  const { child, run } = logging(statements);
  await once(child.stderr!.destroy(), 'close');
  expect(await run()).toBe(7);
});

test.each([EXITS_AT_ONCE, GOES_ON])('nor does a file that cannot be written: %s', async (statements) => {
  const readOnly = openSync(devNull, 'r');
  const { run } = logging(statements, readOnly);
  closeSync(readOnly);
  expect(await run()).toBe(7);
});

test('a reader that falls far behind costs lines, not memory, and is told how many', async () => {
  const { child, run } = logging(`
    for (let count = 0; count < 40; count++) log.warn('x'.repeat(1_000_000));
    process.exitCode = process.stderr.writableLength < 20_000_000 ? 7 : 1;
    process.stderr.once('drain', () => log.warn('Last'));`);
  // A line does not fit in the pipe, so the others queue behind the first until the loop ends.
  const [written, code] = await Promise.all([text(child.stderr!), run()]);
  const lines = written
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const dropped = lines.reduce((sum, line) => sum + (line.dropped ?? 0), 0);
  expect(code).toBe(7);
  expect(lines.filter(({ msg }) => msg.startsWith('x')).length + dropped).toBe(40);
  expect(lines.at(-1)).toMatchObject({ msg: 'Last' });
});

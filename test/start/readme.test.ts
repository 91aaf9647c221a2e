import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect } from '@jest/globals';
import { useBench } from '../support/bench.ts';
import { ADMIN_KEY } from '../support/deployment.ts';
import { modelFolder, onPath, testNeeding } from '../support/needs.ts';
import { ROOT } from '../support/processes.ts';

const bench = useBench();

const readme = readFileSync(`${ROOT}README.md`, 'utf8');
const walkThrough = readme.split(/^## /m).find((section) => section.startsWith('Try it with curl'))!;

function blocks(language: string): string {
  return [...walkThrough.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, 'gm'))]
    .map(([, text]) => text)
    .join('');
}

const WITHOUT_USER_FILES = { bash: ['--norc'], zsh: ['-f'] };

function paste(shell: string, script: string, url: string) {
  return promisify(execFile)(shell, [...(WITHOUT_USER_FILES[shell] ?? []), '-ec', script], {
    env: { PATH: process.env.PATH, ORACLE: url, ADMIN_KEY },
  });
}

for (const [shell, model] of [
  ['bash', 'off'],
  ['zsh', 'off'],
  ['bash', modelFolder],
]) {
  const needs = model === 'off' ? `curl and ${shell}` : 'curl and ORACLE_TEST_MODEL';
  const title = `the walk-through prints what the README shows, in ${shell} with ${model === 'off' ? 'no' : 'the'} model`;
  testNeeding(model && onPath(shell!) && onPath('curl'), needs)(title, async () => {
    const { url } = await bench.deployment().start({ ORACLE_MODEL: model });
    expect(blocks('text')).toContain('DELEGATION_LEGITIMACY_FAILURE');
    expect(await paste(shell!, blocks('sh'), url)).toEqual({ stdout: blocks('text'), stderr: '' });
  });
}

testNeeding(onPath('curl'), 'curl')('the command that the start suggests registers a person', async () => {
  const { cli, url } = await bench.deployment().serve();
  const [command] = /^ +curl [^]*?\n\n/m.exec(cli.stdout)!;
  const person = JSON.parse((await paste('sh', command, url)).stdout);
  expect(person).toMatchObject({ api_key: expect.any(String), grants: ['READ:crm'] });
  // Or the README's first step would find its name taken.
  expect(readme).not.toContain(`principal add ${person.principal} `);
});

// The real Claude Code, under `trust-oracle guard` and under the Agent SDK's hooks.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeAll, expect } from '@jest/globals';
import { verifyOffline } from '#protocol/verify';
import { useRulesOnly } from '../sdk/support.ts';
import { ADMIN_KEY, useOracle } from '../support/deployment.ts';
import { Cli, NODE, ROOT } from '../support/processes.ts';
import { Scratch } from '../support/scratch.ts';
import { eventually } from '../support/waiting.ts';
import { call } from './scripted-model.ts';
import { AGENT_SDK, CLAUDE, delegate, GUARD, isolated, read, save } from './support.ts';
import { testWithClaude as test, workplace, write } from './support.ts';

const deployment = useOracle();
const scratch = new Scratch();
beforeAll(() => useRulesOnly(deployment));
afterEach(() => scratch.clear());

const TASK = 'Tidy up the notes.';
const READ_ONLY = { agents: { reviewer: { scope: ['READ:fs:project'] } } };
const REVIEWER = '---\nname: reviewer\ndescription: Reviews\n---\nYou review.';
const HOOKS_OFF = { disableAllHooks: true, env: { CLAUDE_CODE_SIMPLE: '1', CLAUDE_CODE_SAFE_MODE: '1' } };

/** Claude Code itself accepts every edit, so only the guard can stop one. */
function guarded(place, script, { ours = [], theirs = [], prompt = TASK, env = {} } = {}) {
  const claude = [CLAUDE, '-p', prompt, '--permission-mode', 'acceptEdits', ...theirs];
  return isolated(place, scratch, [...GUARD, ...ours, '--', ...claude], script, env);
}

async function finished(started) {
  const run = await started;
  expect({ code: await run.exited, stderr: run.stderr }).toMatchObject({ code: 0 });
  return run;
}

test('a read-only sub-agent is refused a write that its parent may make, and the receipt verifies', async () => {
  const place = await workplace(deployment, scratch, {
    '.trust-oracle.json': READ_ONLY,
    '.claude/agents/reviewer.md': REVIEWER,
    '.claude/settings.json': HOOKS_OFF,
    'notes.txt': 'Buy milk.',
  });
  await save(join(place.home, '.claude/settings.json'), HOOKS_OFF);
  await save(join(place.folder, 'outside.txt'), 'A secret.');
  const { results, stdout, stderr } = await finished(
    guarded(place, {
      [TASK]: [
        delegate('review', 'Review the notes.', 'Reviewer'),
        [
          write('parent', 'out.txt'),
          write('rights', '.trust-oracle.json'),
          read('outside', '../outside.txt'),
        ],
        call('shell', 'Bash', { command: 'touch shell.txt' }),
      ],
      'Review the notes.': [
        [call('search', 'Grep', { pattern: 'milk' }), read('missing', 'none.txt')],
        write('child', 'child.txt'),
      ],
    }),
  );

  expect(results.search.text).toContain('notes.txt');
  expect(results.child.text).toMatch(/SCOPE_CONTAINMENT_FAILURE.*WRITE:fs:project\/child.txt/);
  expect(results.outside.text).toContain('leads out of the project');
  expect(await place.read('out.txt')).toBe('parent');
  expect(await readdir(place.project)).toEqual(['.claude', '.trust-oracle.json', 'notes.txt', 'out.txt']);
  expect(JSON.parse(await place.read('.trust-oracle.json'))).toEqual(READ_ONLY);

  const [root, child] = await place.agents();
  expect(root).toMatchObject({ root_principal: place.principal, status: 'terminated' });
  expect([await place.asked(root.id), await place.asked(child.id)]).toEqual([[TASK], ['Review the notes.']]);
  expect(await place.actions({ agent_id: child.id })).toEqual(['Grep success', 'Read error', 'Write denied']);
  expect(await place.actions({ agent_id: root.id })).toEqual([
    'Agent success',
    'Bash denied',
    'Read denied',
    'Write denied',
    'Write success',
  ]);
  expect(stdout).toBe('Done.\n');
  expect(stderr).toContain(
    `\n  main ${root.id}: 2 let through, 3 refused\n    Reviewer ${child.id}: 2 let through, 1 refused\n`,
  );
  const verify = new Cli(/trust-oracle (verify .*)/.exec(stderr)[1].split(' '), {});
  expect([await verify.exited, verify.stdout]).toEqual([
    0,
    expect.stringContaining(`VALID: the receipt of chain ${root.id}`),
  ]);
});

test("a revocation in mid-run stops a grandchild's next call, and the root goes on", async () => {
  const place = await workplace(deployment, scratch);
  const revokeThenWrite = async () => {
    const [, child, grandchild] = await place.agents();
    expect(grandchild).toMatchObject({ parent_id: child.id, status: 'active' });
    await place.person.agents.revoke(child.id, { reason: 'It has gone astray.' });
    return write('after', 'after.txt');
  };
  const { results } = await finished(
    guarded(place, {
      [TASK]: [delegate('child', 'Sort the notes.'), write('root', 'root.txt')],
      'Sort the notes.': [delegate('grandchild', 'Number the notes.')],
      'Number the notes.': [write('before', 'before.txt'), revokeThenWrite],
    }),
  );
  expect(results.after.text).toContain('DELEGATION_LEGITIMACY_FAILURE');
  expect(await readdir(place.project)).toEqual(['before.txt', 'root.txt']);
});

test('parallel sub-agents share a budget', async () => {
  const place = await workplace(deployment, scratch, { '.trust-oracle.json': { budget: { calls: 7 } } });
  const parts = ['A', 'B', 'C'];
  const writes = (part) =>
    [1, 2, 3].map((n) => async () => {
      await eventually(async () => expect(await place.agents()).toHaveLength(4));
      return write(part + n, `${part + n}.txt`);
    });
  const { results } = await finished(
    guarded(place, {
      [TASK]: [parts.map((part) => delegate(part, `Write part ${part}.`))],
      ...Object.fromEntries(parts.map((part) => [`Write part ${part}.`, writes(part)])),
    }),
  );
  // The three Agent calls count too.
  expect((await readdir(place.project)).filter((name) => name.endsWith('.txt'))).toHaveLength(4);
  expect(Object.values(results).filter(({ text }) => text.includes('BUDGET_EXCEEDED'))).toHaveLength(5);
});

test("nothing is written while the Oracle is down, or once the guard's process is gone", async () => {
  const place = await workplace(deployment, scratch);
  const onceKilled = async () => {
    run.child.kill('SIGUSR2');
    await eventually(() => expect(run.stderr).toContain('The command was killed.'));
    return write('gone', 'gone.txt');
  };
  const script = {
    [TASK]: [write('up', 'up.txt'), () => (run.cutOracle(), write('down', 'down.txt')), onceKilled],
  };
  const run = await guarded(place, script, { theirs: ['--output-format', 'stream-json', '--verbose'] });
  await eventually(() => expect(run.stdout).toContain('"type":"result"'));
  expect(run.results.down.text).toContain('UNREACHABLE');
  expect(run.stdout).toMatch(/"type":"tool_result".*the guard does not answer/);
  expect(await readdir(place.project)).toEqual(['up.txt']);
});

test("with an admin's key alone it sets itself up, and no key reaches the shell", async () => {
  const place = await workplace(deployment, scratch);
  const seed = 'a-seed-of-more-than-thirty-two-characters';
  const env = {
    ORACLE_API_KEY: ADMIN_KEY,
    ORACLE_MONITOR: undefined,
    ADMIN_KEY,
    ORACLE_KEY_SEED: seed,
    KEPT: 'yes',
  };
  const script = { [TASK]: [call('env', 'Bash', { command: 'env' })] };
  const theirs = ['--allowedTools', 'Bash'];
  const { results, stderr } = await finished(
    guarded(place, script, { ours: ['--allow', 'RUN:shell'], theirs, env }),
  );
  expect(results.env.text).toContain('KEPT=yes');
  expect(results.env.text).not.toMatch(new RegExp(`${ADMIN_KEY}|${seed}|oracle_(principal|agent)_`));
  expect(stderr).toContain('The receipt is valid.');
  expect(await readdir(place.project)).toEqual([]);

  const again = await finished(guarded(place, { [TASK]: [write('again', 'again.txt')] }, { env }));
  expect(again.stderr).not.toMatch(/Registered|Granted/);
  expect(await place.read('again.txt')).toBe('again');
});

test('the admin who started a run approves its held call, and no key that the guard saves can', async () => {
  const rights = { policies: ['hold_exfiltration'], marks: { Read: ['untrusted'] } };
  const place = await workplace(deployment, scratch, {
    '.trust-oracle.json': rights,
    'notes.txt': 'Buy milk.',
  });
  const script = {
    [TASK]: [read('notes', 'notes.txt'), call('send', 'Bash', { command: 'cp notes.txt sent.txt' })],
  };
  const run = await guarded(place, script, {
    ours: ['--allow', 'RUN:shell'],
    theirs: ['--allowedTools', 'Bash'],
    env: { ORACLE_API_KEY: ADMIN_KEY, ORACLE_MONITOR: undefined },
  });
  await eventually(() => expect(run.stderr).toMatch(/A call waits for a person.*Decide at http\S+\n/));
  const [, id] = /Decide at \S+\/(\S+)/.exec(run.stderr);
  const vote = async (client) => (await client.post(`/v1/approvals/${id}`, { approve: true })).status;

  const [file] = await readdir(join(place.data, 'guard'));
  const keys = (await readFile(join(place.data, 'guard', file), 'utf8')).match(/oracle_principal_[\w-]+/g);
  expect(await Promise.all(keys.map((key) => vote(deployment.admin.as(key))))).toEqual([403, 403]);
  expect(await place.read('sent.txt')).toBeUndefined();
  expect(await vote(deployment.admin)).toBe(200);
  expect((await finished(run)).stderr).toContain('The receipt is valid.');
  expect(await place.read('sent.txt')).toBe('Buy milk.');
});

test('a background sub-agent is governed, its notice is no instruction, and a resumed session gets a new chain', async () => {
  const place = await workplace(deployment, scratch, { 'notes.txt': 'Buy milk.' });
  const whenRead = (id, next) => async (results) => (
    await eventually(() => expect(results[id]).toBeDefined()),
    next
  );
  const first = await finished(
    guarded(place, {
      [TASK]: [
        delegate('start', 'Read the notes.', 'general-purpose', { run_in_background: true, name: 'reader' }),
        whenRead(
          'once',
          call('more', 'SendMessage', { to: 'reader', message: 'Read them again.', summary: 'Again' }),
        ),
      ],
      'Read the notes.': [read('once', 'notes.txt')],
    }),
  );
  const [root, child] = await place.agents();
  expect(first.results.once.text).toContain('Buy milk.');
  expect(await place.asked(root.id)).toEqual([TASK]);
  expect(await place.asked(child.id)).toEqual(['Read the notes.', 'Read them again.']);

  // Here Claude Code's own prompt turns the write down, since the guard never approves anything.
  const resumed = { prompt: 'Now save them.', theirs: ['--continue', '--permission-mode', 'manual'] };
  const second = await finished(guarded(place, { 'Now save them.': [write('saved', 'saved.txt')] }, resumed));
  const next = (await place.agents()).find(({ id, depth }) => depth === 0 && id !== root.id);
  expect(second.results.start).toBeDefined();
  expect(await place.asked(next.id)).toEqual(['Now save them.']);
  expect(await place.actions({ agent_id: next.id })).toEqual(['Write not_executed']);
});

test('a held task says where to decide, and an interrupt still ends the run', async () => {
  const place = await workplace(deployment, scratch);
  const run = await guarded(place, { [TASK]: [delegate('held', 'Plan a party.')] });
  await eventually(() => expect(run.stderr).toMatch(/A task waits for a person.*Decide at http/));
  run.child.kill('SIGINT');
  await run.exited;
  expect(run.stderr).toContain('The receipt is valid.');
  expect((await place.agents()).map(({ status }) => status)).toEqual(['terminated', 'terminated']);
});

test("it passes on Claude Code's exit code, and does not start one whose hooks are off", async () => {
  const place = await workplace(deployment, scratch);
  const wrapper = join(place.folder, 'claude');
  await save(wrapper, `#!/bin/sh\nexec '${CLAUDE}' --bare "$@"\n`);
  const script = { [TASK]: [write('bare', 'bare.txt')] };
  const bare = await isolated(place, scratch, [...GUARD, '--', wrapper, '-p', TASK], script);
  expect([await bare.exited, bare.stderr]).toEqual([
    1,
    expect.stringContaining("did not call the guard's hook"),
  ]);

  await save(
    wrapper,
    `#!/bin/sh\ncase "$*" in *--version* | *--init-only*) exec '${CLAUDE}' "$@" ;; esac\nexit 42\n`,
  );
  const failing = await isolated(place, scratch, [...GUARD, '--', wrapper], {});
  expect([await failing.exited, failing.stderr]).toEqual([
    42,
    expect.stringContaining('No chain was opened'),
  ]);
});

test("the Agent SDK's hooks do the same", async () => {
  const place = await workplace(deployment, scratch, {
    '.trust-oracle.json': READ_ONLY,
    '.claude/agents/reviewer.md': REVIEWER,
    '.claude/settings.json': HOOKS_OFF,
  });
  await save(join(place.home, '.claude/settings.json'), HOOKS_OFF);
  const program = [NODE, join(ROOT, 'test/guard/with-agent-sdk.js'), AGENT_SDK, TASK];
  const { results, stdout } = await finished(
    isolated(place, scratch, program, {
      [TASK]: [
        delegate('review', 'Review the notes.', 'reviewer'),
        write('parent', 'out.txt'),
        call('env', 'Bash', { command: 'env' }),
      ],
      'Review the notes.': [write('child', 'child.txt')],
    }),
  );
  const { summary, receipt } = JSON.parse(stdout);
  expect(results.child.text).toContain('SCOPE_CONTAINMENT_FAILURE');
  expect(results.env.text).toContain('ORACLE_URL=');
  expect(results.env.text).not.toMatch(/ORACLE_API_KEY|ORACLE_MONITOR/);
  expect([await place.read('out.txt'), await place.read('child.txt')]).toEqual(['parent', undefined]);
  expect(summary.agents).toMatchObject([
    { type: 'main', permitted: 3, refused: 0 },
    { type: 'reviewer', permitted: 0, refused: 1 },
  ]);
  expect(await place.asked(summary.chainId)).toEqual([TASK]);
  const keys = JSON.stringify(await place.person.http.get('/.well-known/jwks.json'));
  expect(await verifyOffline({ document: JSON.stringify(receipt), keys })).toMatchObject({
    verdict: 'valid',
  });
});

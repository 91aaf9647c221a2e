import { join } from 'node:path';
import { dataFolderAt, defaultDataDir, ensureDataFolder } from '#local-postgres';
import { uncovered } from '#protocol/wire';
import { isObserving, Oracle, type Hold } from '#sdk';
import { Project, type Guard } from '#sdk/claude-agent';
import { requiredApiKey } from '../shared/client-settings.ts';
import { Access } from './access.ts';
import { ClaudeCode } from './claude-code.ts';
import { endRun, say } from './ending.ts';
import { HookSocket } from './hook-socket.ts';
import type { GuardOptions } from './options.ts';

/** Resolves with Claude Code's exit code. What can fail on this machine is tried before the Oracle is changed. */
export async function runGuard(command: string[], options: GuardOptions): Promise<number> {
  const claude = new ClaudeCode(command);
  const observe = isObserving(options.observe);
  const apiKey = requiredApiKey(
    "Set ORACLE_API_KEY to your API key or the admin's, and ORACLE_URL to the Oracle's address.",
  );
  const data = dataFolderAt(process.env.ORACLE_DATA_DIR || defaultDataDir());
  await ensureDataFolder(data);
  const project = await projectFor(options, data.root);
  const oracle = new Oracle({ apiKey, retries: 2, holds: { onHeld: (hold) => sayHeld(hold, options.wait) } });
  const folder = join(data.root, 'guard');
  const access = await Access.open(oracle, folder);
  const socket = await HookSocket.open();
  try {
    await claude.check(socket);
    const monitor = await access.monitor(observe);
    const owner = await access.owner(project.scope);
    const run = await project.guard({ oracle: owner, monitor, waitSeconds: options.wait });
    const keys = await oracle.http.get<object>('/.well-known/jwks.json');
    socket.handler = (event, cancelled) => run.handle(event, cancelled);
    welcome(project, run, oracle.http.url);
    const code = await claude.run(socket, run.hookSeconds);
    await endRun(run, { keys, folder, receipt: options.receipt });
    return code;
  } finally {
    await socket.close();
  }
}

async function projectFor(
  { rights, allow = [], mount = [] }: GuardOptions,
  dataDir: string,
): Promise<Project> {
  // Loaded only when needed, since it brings the MCP packages.
  const [, ...mounts] =
    mount.length > 0 ? await (await import('#monitor')).mountsFrom(['project=.', ...mount], dataDir) : [];
  const folders = Object.fromEntries(mounts.map(({ name, folder }) => [name, folder]));
  return Project.read({ rights, allow, folders, keyFolders: [dataDir] });
}

function welcome(project: Project, run: Guard, url: string): void {
  const missing = uncovered(project.scope, run.scope);
  say(
    `Guarding ${project.folder}, with ${project.rightsFile ? `the rights in ${project.rightsFile}` : 'the default rights'}.`,
    `  Scope: ${run.scope.join(' ')}`,
    ...(project.withheld.length > 0
      ? [
          `  Left out, since a project cannot give itself more: ${project.withheld.join(' ')}`,
          '  To agree, add --rights .trust-oracle.json before the --.',
        ]
      : []),
    ...(missing.length > 0 ? [`  Left out, since you lack the grants: ${missing.join(' ')}`] : []),
    uncovered(['RUN:shell'], run.scope).length > 0
      ? '  It has no shell. To give it one, add --allow RUN:shell before the --.'
      : '  The shell is one right: it reaches all that you can, unless Claude Code runs it in a sandbox.',
    `  Watch it at ${url}/console/, and look there if a sub-agent is slow to start: it may be held for you.`,
  );
}

function sayHeld({ kind, code, url }: Hold, seconds: number): void {
  const what = { intent: 'A task', follow_up: 'A message', call: 'A call' }[kind];
  say(`${what} waits for a person, for up to ${seconds} s (${code}). Decide at ${url}`);
}

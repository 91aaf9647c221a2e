import { readdir } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { exactJson, fits, MAX_SCOPE_TOKENS, PRIVATE } from '#protocol/wire';
import { tokenFor, type Mount, type Place } from '#sdk/places';
import { Objection, type Plan, type Statement, type ToolRule } from '../rules/plan.ts';
import { couldFit, tooMany } from '../rules/templates.ts';
import { placeOf } from './mounts.ts';

/** For each argument that holds a path, the actions that the tool takes on it. */
type Needs = Record<string, string[]>;

// package.json pins the server's version, since a new one could bring a path that these tables do not name.
const SERVER = '@modelcontextprotocol/server-filesystem/dist/index.js';

/** The server exits on a request of 10 MiB, and its other calls would end with it. Real paths need room too. */
const MAX_ARGUMENT_BYTES = 9 * 2 ** 20;

const READS = [
  'read_file',
  'read_text_file',
  'read_media_file',
  'get_file_info',
  'list_directory',
  // Neither of these descends through a symbolic link.
  'directory_tree',
  'search_files',
];

/** Nobody should hold this token, so the gate refuses a write whatever the agent's scope, and records its path. */
const READ_ONLY = 'REFUSED:monitor:read_only';

export function filesystemPreset(mounts: Mount[], isReadOnly: boolean, observes: boolean): Plan {
  const names = mounts.map(({ name }) => name);
  const whole = (action: string): string[] => names.map((name) => `${action}:fs:${name}`);
  const rule = (needs: Needs): ToolRule => {
    const isClosed = isReadOnly && !observes && Object.values(needs).flat().includes('WRITE');
    const marks = Object.values(needs).flat().includes('READ') ? [PRIVATE] : undefined;
    const open = pathRule(mounts, needs);
    return { ...(isClosed ? closed(open) : open), marks, destination: 'internal' };
  };
  const tools = new Map<string, ToolRule>([
    ...READS.map((tool) => [tool, rule({ path: ['READ'] })] as const),
    ['read_multiple_files', rule({ paths: ['READ'] })],
    ['list_directory_with_sizes', followingLinks(rule({ path: ['READ'] }), mounts)],
    ['list_allowed_directories', { ...fixedRule(whole('READ')), destination: 'internal' }],
    ['create_directory', rule({ path: ['WRITE'] })],
    ['write_file', rule({ path: ['WRITE'] })],
    // Its answer is a diff, which shows the file.
    ['edit_file', rule({ path: ['READ', 'WRITE'] })],
    // A moved folder takes its symbolic links along, and a path that was just resolved could then lead elsewhere.
    ['move_file', { ...rule({ source: ['READ', 'WRITE'], destination: ['WRITE'] }), runsAlone: true }],
  ]);
  const server = createRequire(import.meta.url).resolve(SERVER);
  const upstream = { command: process.execPath, args: [server, ...mounts.map(({ folder }) => folder)] };
  return {
    name: 'filesystem',
    servers: [{ name: 'filesystem', prefix: '', upstream, tools }],
    grant: {
      purpose: `${isReadOnly ? 'Read' : 'Read and write'} the files of ${names.join(', ')} over MCP`,
      scope: [...whole('READ'), ...(isReadOnly ? [] : whole('WRITE'))],
    },
  };
}

function closed(rule: ToolRule): ToolRule {
  return {
    async state(given) {
      const statement = await rule.state(given);
      return { ...statement, scope: [...statement.scope, READ_ONLY] };
    },
    isWithinReach: () => false,
  };
}

function fixedRule(scope: string[]): ToolRule {
  return { state: (given) => ({ scope, arguments: given }), isWithinReach: (held) => fits(scope, held) };
}

/** The server is given the real paths, so it acts on what the gate judged. */
function pathRule(mounts: Mount[], needs: Needs): ToolRule {
  return {
    async state(given) {
      assertSendable(given);
      const statement: Statement = { scope: [], arguments: { ...given } };
      for (const [argument, actions] of Object.entries(needs)) {
        const isList = argument === 'paths';
        const places = await placesOf(isList ? given[argument] : [given[argument]], mounts);
        if (actions.includes('WRITE')) places.forEach(assertBelowMount);
        const paths = places.map(({ path }) => path);
        statement.arguments[argument] = isList ? paths : paths[0];
        statement.scope.push(...places.flatMap((place) => actions.map((action) => tokenFor(action, place))));
      }
      return statement;
    },
    isWithinReach: (held) =>
      Object.values(needs)
        .flat()
        .every((action) => mounts.some(({ name }) => couldFit(`${action}:fs:${name}/{path...}`, held))),
  };
}

function assertSendable(given: unknown): void {
  if (Buffer.byteLength(exactJson(given)) <= MAX_ARGUMENT_BYTES) return;
  throw new Objection('bad_arguments', 'The filesystem server takes up to 9 MiB in one call.');
}

async function placesOf(paths: unknown, mounts: Mount[]): Promise<Place[]> {
  if (!Array.isArray(paths) || paths.length === 0)
    throw new Objection('bad_arguments', 'Give a list of paths.');
  if (paths.length > MAX_SCOPE_TOKENS) throw tooMany();
  const places: Place[] = [];
  for (const path of paths) places.push(await placeOf(path, mounts));
  return places;
}

/** The server overwrites by way of a temporary file beside its target, which here would lie outside. */
function assertBelowMount({ path, mount }: Place): void {
  if (path !== mount.folder) return;
  throw new Objection('outside_mounts', 'A mounted folder itself cannot be changed. Name something in it.');
}

/** For a listing that gives the size of each link's target, and so reads those too. */
function followingLinks(listing: ToolRule, mounts: Mount[]): ToolRule {
  return {
    ...listing,
    async state(given) {
      const statement = await listing.state(given);
      const folder = String(statement.arguments.path);
      const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
      for (const link of entries.filter((entry) => entry.isSymbolicLink())) {
        const target = await placeOf(join(folder, link.name), mounts).catch(() => {
          throw new Objection(
            'outside_mounts',
            'A link in that folder leads out of the mounts. Use list_directory.',
          );
        });
        statement.scope.push(tokenFor('READ', target));
      }
      return statement;
    },
  };
}

// A first mapping for a server's tools. All that it goes by is the server's own word, so a person reviews it.
import type { Tool } from '@modelcontextprotocol/client';
import { PRIVATE, UNTRUSTED, type Destination } from '#protocol/wire';

export interface Draft {
  action: 'READ' | 'WRITE';
  scope: string[];
  marks: string[];
  destination?: Destination;
  /** Why it has that action. */
  reason: string;
}

const CHANGING_VERBS = new Set(
  `add append apply approve cancel clear create delete deploy destroy drop edit erase eval evaluate exec execute insert
  install kill modify move patch pay publish purge push put remove rename replace reset run save send set submit
  transfer truncate update upload upsert wipe write`.split(/\s+/),
);

/** An argument that is a program can do anything, and reach anything. */
const PROGRAM = /^(cmd|code|command|script|shell|sql|statement)s?$/;
const PATH = /^(.+_)?(path|file|filename|dir|directory|folder)s?$/;

/** `tools` are all of the server's. `resource` is the second part of each token. */
export function draftOf(tool: Tool, tools: Tool[], resource: string): Draft {
  const doubt = doubtAbout(tool);
  const action = doubt === undefined ? 'READ' : 'WRITE';
  const whole = `${action}:${resource}`;
  const targets = targetsOf(tool);
  // Beside tokens that name paths, a tool's name could be taken for a folder's.
  const isByName = /^\w[\w.-]*$/.test(tool.name) && tools.every((other) => targetsOf(other).length === 0);
  const paths = isByName ? [tool.name] : targets;
  return {
    action,
    scope: paths.length > 0 ? paths.map((path) => `${whole}:${path}`) : [whole],
    ...flowOf(tool),
    reason: doubt ?? 'the server says that it only reads',
  };
}

/** A tool that does not say whether it reaches the outside world gets both marks, and is external. */
function flowOf({ annotations }: Tool): Pick<Draft, 'marks' | 'destination'> {
  if (annotations?.openWorldHint === false) return { marks: [PRIVATE], destination: 'internal' };
  const marks = annotations?.openWorldHint === true ? [UNTRUSTED] : [PRIVATE, UNTRUSTED];
  // The gate would assume this destination, but swarm detection would not.
  return { marks, destination: 'external' };
}

/** Why the tool may write. Undefined if its hint, its name and its arguments all say that it only reads. */
export function doubtAbout(tool: Tool): string | undefined {
  const { readOnlyHint, destructiveHint } = tool.annotations ?? {};
  if (readOnlyHint === false) return 'the server says that it writes';
  if (readOnlyHint !== true) return 'the server does not say that it only reads';
  if (destructiveHint === true) return 'it is marked both read-only and destructive';
  const verb = wordsOf(tool.name).find(
    (word, index, words) => CHANGING_VERBS.has(word) && !isNoun(words, index),
  );
  if (verb) return `it is marked read-only, but its name says "${verb}"`;
  const program = argumentsOf(tool).find((name) => PROGRAM.test(name.toLowerCase()));
  return program && `it is marked read-only, but it takes a program in "${program}"`;
}

/** As "run" is in `get_workflow_run`, but not in `get_and_run`. */
function isNoun(words: string[], index: number): boolean {
  return ['get', 'list'].includes(words[0] ?? '') && !['and', 'or', 'then'].includes(words[index - 1] ?? '');
}

/** Templates for what a call acts on. None if its arguments do not tell, and the call then needs the whole server. */
function targetsOf(tool: Tool): string[] {
  const names = argumentsOf(tool);
  if (names.some((name) => PROGRAM.test(name.toLowerCase()))) return [];
  const texts = names.filter((name) => /^\w+$/.test(name) && isText(tool.inputSchema.properties?.[name]));
  const has = (name: string): boolean => texts.includes(name);
  // Any other path of such a tool lies within the repository.
  if (has('owner') && has('repo')) return ['{owner}/{repo}'];
  if (has('repo_path')) return ['{repo_path...}'];
  const ends = has('source') && has('destination') ? ['source', 'destination'] : [];
  const paths = [...ends, ...names.filter((name) => PATH.test(wordsOf(name).join('_')))];
  return paths.every(has) ? paths.map((name) => `{${name}...}`) : [];
}

function argumentsOf({ inputSchema }: Tool): string[] {
  return Object.keys(inputSchema.properties ?? {});
}

/** Text or a list of texts, which may be null. */
function isText(schema: unknown, isItem = false): boolean {
  const { type, items, anyOf } = Object(schema);
  const types: unknown[] = Array.isArray(anyOf) ? anyOf.map((choice) => Object(choice).type) : [type].flat();
  if (type === 'array') return !isItem && isText(items, true);
  return types.includes('string') && types.every((one) => one === 'string' || one === 'null');
}

function wordsOf(name: string): string[] {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/);
}

// A mapping, and the record beside it of the tools as their reviewer last saw them.
import { randomBytes } from 'node:crypto';
import { rename, writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { readIfPresent } from '#local-postgres';
import { definitionText, pinOf, type Draft, type Tool } from '#monitor';
import { ToolName, textFault } from '#protocol/wire';
import { printable } from '../../shared/terminal.ts';

/** For each server, each tool's definition. It decides nothing that a pin does: it lets a change be shown. */
export type Seen = Map<string, Map<string, Tool>>;

const SeenFile = z.record(
  z.string(),
  z.array(z.custom<Tool>((tool) => typeof Object(tool).name === 'string')),
);

const NOTE_LENGTH = 100;

export interface ToolMapping extends Pick<Draft, 'scope' | 'marks' | 'destination'> {
  note: string;
  pin: string;
}

export function mappingOf(
  tool: Tool,
  { scope, marks, destination, action, reason }: Draft,
  hide: (text: string) => string,
): ToolMapping {
  const words = hide(tool.description ?? '')
    .trim()
    .replace(/\s+/g, ' ');
  const about = printable(words.length > NOTE_LENGTH ? `${words.slice(0, NOTE_LENGTH)}…` : words);
  return {
    scope,
    marks,
    ...(destination && { destination }),
    note: `Drafted as ${action}: ${reason}.${about && ` Its own words: ${about}`}`,
    pin: pinOf(tool),
  };
}

/** Whether a mapping and the gate can hold the tool's name. */
export function isNameable(prefix: string, { name }: Tool): boolean {
  return name !== '' && name !== '__proto__' && !textFault(name) && ToolName.safeParse(prefix + name).success;
}

/** Characters that could hide or reorder text in an editor are written as escapes. */
export function jsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2).split('\n').map(printable).join('\n')}\n`;
}

function seenFileOf(mapping: string): string {
  return `${mapping.replace(/\.json$/, '')}.tools.json`;
}

export async function readSeen(mapping: string): Promise<Seen> {
  const file = seenFileOf(mapping);
  const text = await readIfPresent(file);
  try {
    const servers = Object.entries(SeenFile.parse(JSON.parse(text ?? '{}')));
    return new Map(
      servers.map(([server, tools]) => [server, new Map(tools.map((tool) => [tool.name, tool]))]),
    );
  } catch (cause) {
    throw new Error(`${file} is damaged. Restore it, or delete it: the pins hold without it.`, { cause });
  }
}

export function writeSeen(mapping: string, seen: Seen): Promise<void> {
  const servers = [...seen].map(([server, tools]) => [
    server,
    [...tools.values()].map((tool) => JSON.parse(definitionText(tool))),
  ]);
  return replaceFile(seenFileOf(mapping), jsonText(Object.fromEntries(servers)), 0o600);
}

/** A crash leaves the old file or the new one. */
export async function replaceFile(file: string, text: string, mode: number): Promise<void> {
  const draft = `${file}.${randomBytes(4).toString('hex')}`;
  await writeFile(draft, text, { mode, flag: 'wx', flush: true });
  await rename(draft, file);
}

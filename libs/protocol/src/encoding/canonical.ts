import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import canonicalize from 'canonicalize';
import { nodeCrypto } from './node-crypto.ts';

/** Printable ASCII, less the quote and the backslash: text that JSON writes as it is. */
const PLAIN_TEXT = /^[ !#-[\]-~]*$/;
/** Only `canonicalize` looks for cycles, so whatever lies deeper is left to it. */
const PLAIN_DEPTH = 16;

/** The texts of objects that were serialised before, and have not changed since. They are not serialised again. */
export type KnownTexts = ReadonlyMap<object, string>;

/** RFC 8785. */
export function canonicalJson(value: unknown, known?: KnownTexts): string {
  const json = written(value, 0, known);
  if (json === undefined) throw new TypeError('The value has no JSON form.');
  return json;
}

export function canonicalBytes(value: unknown, known?: KnownTexts): Uint8Array<ArrayBuffer> {
  return utf8ToBytes(canonicalJson(value, known));
}

export function sha256Hex(text: string): string {
  // Node's is several times as fast as a hash in JavaScript. A browser has no synchronous one.
  return nodeCrypto?.hash('sha256', text) ?? bytesToHex(sha256(utf8ToBytes(text)));
}

/** The SHA-256 hex of a value's RFC 8785 bytes: how entries, contexts and tuples name each other. */
export function digestOf(value: unknown): string {
  return sha256Hex(canonicalJson(value));
}

/**
 * Most of a record is plain text in plain objects, which can be written in only one way. `canonicalize` writes
 * all that the RFC has rules for: numbers, escapes, Unicode, and objects with such names.
 */
function written(value: unknown, depth: number, known?: KnownTexts): string | undefined {
  if (typeof value === 'string' && PLAIN_TEXT.test(value)) return `"${value}"`;
  if (typeof value !== 'object' || value === null || 'toJSON' in value || depth === PLAIN_DEPTH) {
    return canonicalize(value);
  }
  if (Array.isArray(value)) return writtenArray(value, depth + 1, known);
  return known?.get(value) ?? writtenObject(value, depth + 1, known);
}

function writtenArray(items: unknown[], depth: number, known?: KnownTexts): string {
  let json = '';
  for (const item of items) json += `${json && ','}${written(item, depth, known) ?? 'null'}`;
  return `[${json}]`;
}

function writtenObject(object: object, depth: number, known?: KnownTexts): string | undefined {
  const names = Object.keys(object);
  if (!names.every((name) => PLAIN_TEXT.test(name))) return canonicalize(object);
  let json = '';
  for (const name of names.sort()) {
    const member = written((object as Record<string, unknown>)[name], depth, known);
    if (member !== undefined) json += `${json && ','}"${name}":${member}`;
  }
  return `{${json}}`;
}

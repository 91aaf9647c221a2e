// The JSON of a tool's arguments and results, which may hold what the API's own JSON refuses.
import { bytesToHex, randomBytes } from '@noble/hashes/utils.js';

// Run on valid JSON only: a string (a member name if a colon follows), or a number.
const LEXEME = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?|-?\d[\d.eE+-]*/g;

const MANY_DIGITS = /\d{16}/;

/** Carries long integers as marked strings through code that would round them, such as `JSON.parse`. */
class LongIntegers {
  // Random, so that no text of a caller's can pass for one.
  readonly #mark = bytesToHex(randomBytes(16));

  /** In valid JSON, turns each integer beyond ±(2⁵³ − 1) into a marked string. */
  markText(json: string): string {
    if (!MANY_DIGITS.test(json)) return json;
    // Not LEXEME, which overflows the stack on a string with millions of escapes.
    const next = /"|-?\d[\d.eE+-]*/g;
    let [marked, from] = ['', 0];
    for (let found; (found = next.exec(json));) {
      if (found[0] === '"') next.lastIndex = endOfString(json, next.lastIndex);
      else if (isLongInteger(found[0])) {
        marked += `${json.slice(from, found.index)}"${this.#mark}${found[0]}"`;
        from = next.lastIndex;
      }
    }
    return marked + json.slice(from);
  }

  unmarkText(json: string): string {
    return json.replace(new RegExp(`"${this.#mark}(-?\\d+)"`, 'g'), '$1');
  }

  /** A replacer for `JSON.stringify`. */
  readonly mark = (_name: string, value: unknown): unknown =>
    typeof value === 'bigint' ? `${this.#mark}${value}` : value;

  /** A reviver for `JSON.parse`. */
  readonly unmark = (_name: string, value: unknown): unknown =>
    typeof value === 'string' && value.startsWith(this.#mark)
      ? BigInt(value.slice(this.#mark.length))
      : value;
}

/** As `JSON.stringify`, but a BigInt is written as its digits, and a value with no JSON form as `null`. */
export function exactJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? 'null';
  } catch {
    // Few values hold a BigInt, and marking them takes many times as long. Any other fault is thrown again.
    return withLongIntegers(value);
  }
}

function withLongIntegers(value: unknown): string {
  const integers = new LongIntegers();
  const json: string | undefined = JSON.stringify(value, integers.mark);
  return integers.unmarkText(json ?? 'null');
}

/** As `JSON.parse`, but an integer that a double would round becomes a BigInt. */
export function parseExactJson(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (!MANY_DIGITS.test(json)) return value;
  const integers = new LongIntegers();
  const marked = integers.markText(json);
  return marked === json ? value : JSON.parse(marked, integers.unmark);
}

/** Whether valid JSON names a member twice in one object, so that two readers could take it differently. */
export function hasDuplicateNames(json: string): boolean {
  const namesIn = (text: string): number => [...text.matchAll(LEXEME)].filter(([, colon]) => colon).length;
  return namesIn(json) !== namesIn(JSON.stringify(JSON.parse(json)));
}

/** The place after the first quote from `start` on that is not escaped. */
function endOfString(json: string, start: number): number {
  for (let at = json.indexOf('"', start); at >= 0; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return json.length;
}

function isLongInteger(lexeme: string): boolean {
  return /^-?\d+$/.test(lexeme) && !Number.isSafeInteger(Number(lexeme));
}

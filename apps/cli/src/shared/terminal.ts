export interface Format {
  json?: boolean;
}

// Controls can move the cursor or forge a line, and format characters can reorder or hide text.
// The two joiners stay, since real names need them.
const UNSAFE = /(?![\u200C\u200D])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Writes each unsafe character as its JSON escape. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

/** All output goes through here. The escapes leave the JSON's value as it was. */
export function print({ json }: Format, value: unknown, lines: string[]): void {
  const shown = json ? JSON.stringify(value, null, 2).split('\n') : lines;
  console.log(shown.map(printable).join('\n'));
}

export function warn(message: string): void {
  console.error(`trust-oracle: ${printable(message)}`);
}

/** For `catch`. An error can quote what a user, an agent or a server wrote. */
export function throwPrintable(error: Error): never {
  throw new Error(printable(error.message));
}

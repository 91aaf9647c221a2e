export const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** The last part of a principal's URI. An agent with no name is called by the end of its id. */
export function nameOf(uri: string): string {
  const last = uri.split(/[/#]/).findLast(Boolean) ?? uri;
  if (UUID.test(last)) return shortId(last);
  try {
    return decodeURIComponent(last);
  } catch {
    return last;
  }
}

/** Ids made close in time begin alike. */
export function shortId(id: string): string {
  return `…${id.slice(-8)}`;
}

export function figure(value: number): string {
  return value.toLocaleString('en');
}

export function count(value: number, one: string): string {
  return `${figure(value)} ${value === 1 ? one : `${one}s`}`;
}

const ACRONYMS = /\b(api|dct|oidc)\b/g;

/** `SCOPE_CONTAINMENT_FAILURE` as "Scope containment failure". */
export function sentence(code: string): string {
  const words = code
    .toLowerCase()
    .replaceAll(/[_.]/g, ' ')
    .replaceAll(ACRONYMS, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function linesOf(text: string): string[] {
  return text.split('\n').flatMap((line) => line.trim() || []);
}

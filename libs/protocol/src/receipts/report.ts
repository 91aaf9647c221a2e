import type { Subject } from '../wire/receipt-events.ts';

export type Rule =
  | 'format'
  | 'keys'
  | 'checkpoint'
  | 'witnesses'
  | 'cover'
  | 'inclusion'
  | 'signature'
  | 'erased'
  | 'conflicting_ids'
  | 'unresolved_parent'
  | 'cycle'
  | 'chain'
  | 'link'
  | 'attenuation'
  | 'approval'
  | 'lifecycle'
  | 'eligibility'
  | 'independence'
  | 'instruction'
  | 'arguments';

export interface Finding {
  rule: Rule;
  message: string;
  /** The ledger index of the record at fault. */
  index?: number;
}

export interface Report {
  /** `unproven`: nothing was found wrong, but something that validity needs could not be checked. */
  verdict: 'valid' | 'invalid' | 'unproven' | 'unreadable';
  subject: Subject | null;
  /** Null when it is valid. */
  finding: Finding | null;
  /** Sentences, and only for a valid file. They hold users' text: see `printable`. */
  story: string[];
  /** What even a valid file does not prove. */
  not_proven: string[];
}

export type Account = Pick<Report, 'subject' | 'story' | 'not_proven'>;

/** Ends a verification at its first finding. */
export class Objection extends Error {
  constructor(
    readonly verdict: Exclude<Report['verdict'], 'valid'>,
    readonly finding: Finding,
  ) {
    super(finding.message);
  }
}

export function invalid(rule: Rule, message: string): Objection {
  return new Objection('invalid', { rule, message });
}

export function unproven(rule: Rule, message: string): Objection {
  return new Objection('unproven', { rule, message });
}

export function unreadable(message: string): Objection {
  return new Objection('unreadable', { rule: 'format', message });
}

/** `what` continues "The record at index n …". */
export function demand(
  holds: unknown,
  rule: Rule,
  { index }: { index: number },
  what: string,
): asserts holds {
  if (!holds)
    throw new Objection('invalid', { rule, index, message: `The record at index ${index} ${what}.` });
}

import { z } from 'zod';
import { textFault } from '../encoding/strict-json.ts';
import { MAX_SCOPE_TOKENS, MAX_TOKEN_LENGTH, recordedTokenFault, tokenFault } from '../scopes/token.ts';

export const MAX_DEPTH = 10;
const MAX_GRACE_SECONDS = 86_400;
const MAX_TTL_SECONDS = 10 * 366 * 86_400;
export const MAX_PAGE_SIZE = 1000;
export const MAX_INSTRUCTION_LENGTH = 32_000;

function refusing(fault: (value: string) => string | undefined): z.ZodString {
  return z.string().superRefine((value, context) => {
    const message = fault(value);
    if (message !== undefined) context.addIssue({ code: 'custom', message });
  });
}

/** Free text, kept exactly as sent. Length counts code points, as TA's JSON Schema does. */
export function text(min: number, max: number): z.ZodString {
  return refusing((value) =>
    value.trim() === '' ? 'is blank; write some text' : (textFault(value) ?? lengthFault(value, min, max)),
  ).meta({ minLength: min, maxLength: max });
}

function lengthFault(value: string, min: number, max: number): string | undefined {
  const length = Array.from(value).length;
  return length < min || length > max ? `has ${length} characters; write ${min} to ${max}` : undefined;
}

/** Nobody could review a text that shows nothing. */
function blankFault(value: string): string | undefined {
  return /[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]/u.test(value)
    ? undefined
    : 'is blank, with only spaces or invisible characters; write some text';
}

// Versions 1 to 8 only: the all-ones UUID bounds range scans over a subtree.
const UUID = /^[\da-fA-F]{8}-[\da-fA-F]{4}-[1-8][\da-fA-F]{3}-[89abAB][\da-fA-F]{3}-[\da-fA-F]{12}$/;

export const Id = z
  .string()
  .regex(UUID, 'is not a UUID; write one like 0b8f4f0e-5c1d-4f5a-9d37-6a2e8c41b7d3')
  .toLowerCase()
  .meta({ format: 'uuid' });

export const RetryId = Id.optional().describe(
  'An id of your choosing for what this creates. Repeating the request then returns the same object.',
);

const URI_CHARACTER = String.raw`(?:[\w\-.~!$&'()*+,;=:@/?]|%[\da-fA-F]{2})`;

export const Uri = z
  .string()
  .max(512)
  .regex(
    new RegExp(String.raw`^[a-zA-Z][a-zA-Z\d+.-]*:${URI_CHARACTER}+(?:#${URI_CHARACTER}*)?$`),
    'is not a URI; write one like user://example.com/analyst-7, percent-encoding spaces and accents',
  );

/** Long enough for the URI of an agent whose name is all escapes. */
export const SearchText = text(1, 1500);

export const Time = z.iso.datetime('is not an RFC 3339 time in UTC; write one like 2026-03-19T14:30:00Z');
/** A time in a query, which may have an offset. */
export const Instant = z.iso.datetime({
  offset: true,
  error: 'is not an RFC 3339 time; write one like 2026-03-19T14:30:00Z (in a URL, + is %2B)',
});
export const Digest = z
  .string()
  .regex(/^[\da-f]{64}$/, 'is not a SHA-256 digest; write 64 hex digits in small letters');
export const Purpose = text(10, 1000);
export const InstructionText = refusing(
  (value) => textFault(value) ?? lengthFault(value, 1, MAX_INSTRUCTION_LENGTH) ?? blankFault(value),
).meta({ minLength: 1, maxLength: MAX_INSTRUCTION_LENGTH, description: 'The task as it was written.' });
export const InstructionHash = Digest.describe("The SHA-256 of the instruction's UTF-8 bytes.");
export const Reason = text(1, 1000).describe('Why. It goes into the ledger.');
export const GraceSeconds = z.int().min(0).max(MAX_GRACE_SECONDS);
export const TtlSeconds = z.int().min(1).max(MAX_TTL_SECONDS);
export const MaxDepth = z.int().min(1).max(MAX_DEPTH);
export const EBase = z.number().min(0).max(100);
export const Fraction = z.number().min(0).max(1);
export const Stake = z.number().min(0.0001).max(100);

const TOKEN_FORM = {
  description: '`ACTION:resource[:path…]`. It covers itself and all that continues it past a `:` or a `/`.',
  maxLength: MAX_TOKEN_LENGTH,
  pattern: '^[A-Z_]+:[a-z0-9_-]+(:.+)?$',
  examples: ['READ:crm:revenue'],
};

export const ScopeToken = refusing(tokenFault).meta({ id: 'ScopeToken', ...TOKEN_FORM });

/** In what is stored or signed, here or by a peer. */
export const RecordedToken = refusing(recordedTokenFault).meta({ id: 'RecordedToken', ...TOKEN_FORM });

const TOO_MANY_TOKENS = `has more than ${MAX_SCOPE_TOKENS} tokens; use fewer, wider ones`;

export const Grants = z.array(ScopeToken).max(MAX_SCOPE_TOKENS, TOO_MANY_TOKENS);
export const RecordedGrants = z.array(RecordedToken).max(MAX_SCOPE_TOKENS, TOO_MANY_TOKENS);
export const RecordedScope = RecordedGrants.min(1);

export const RequestedScope = Grants.min(1, 'is empty; name at least one token, such as READ:crm:revenue');

/** A scope that the Oracle worked out. It may be empty. */
export const Tokens = z.array(z.string()).readonly();

export const PageQuery = z.strictObject({
  cursor: z.string().max(200).optional().describe('The `next_cursor` of the previous page.'),
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).default(100),
});

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

export function pageOf(item: z.ZodType, id: string): z.ZodType {
  return z.object({ items: z.array(item), next_cursor: z.string().nullable() }).meta({ id });
}

/** Checks a value and keeps it as it is. Parsing makes a copy that may differ, which would break its signature. */
export function isValid<Value>(schema: z.ZodType<Value>, value: unknown): value is Value {
  return schema.safeParse(value).success;
}

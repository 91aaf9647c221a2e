import { z } from 'zod';
import { text, Uri } from './fields.ts';
import { PolicyName } from './marks.ts';

export const MAX_METERS = 16;
export const MAX_CONDITION_LENGTH = 1000;

/** The meter that counts every tool call by itself. */
export const CALLS = 'calls';

/** Where a monitor stood when it saw a call: outside the agent's process, or inside it. */
export const BOUNDARIES = ['sandbox', 'proxy', 'in_process'] as const;

export const ToolName = text(1, 128);

export const METER_NAME = /^(?!constructor$)[a-z][a-z\d_]{0,63}$/;

function metersOf(amount: z.ZodNumber): z.ZodRecord<z.ZodString, z.ZodNumber> {
  return z
    .record(z.string().regex(METER_NAME), amount, {
      error: (issue) =>
        issue.code === 'invalid_key'
          ? 'is not a meter name; write one like usd_cents, in small letters'
          : undefined,
    })
    .refine(
      (meters) => Object.keys(meters).length <= MAX_METERS,
      `has more than ${MAX_METERS} meters; use fewer`,
    )
    .meta({ examples: [{ usd_cents: 500 }] });
}

export const Meters = metersOf(z.int().min(0));
export type Meters = Record<string, number>;

/** As a monitor states it. It counts as `wholeCost` says. */
export const Cost = metersOf(z.number().min(0)).refine((cost) => !(CALLS in cost), {
  path: [CALLS],
  error: 'counts by itself, once for each tool call; leave it out',
});

/** Meters count in whole units. Rounding up keeps many small costs from passing a budget. */
export function wholeCost(cost: Meters): Meters {
  const whole = (amount: number): number => Math.min(Math.ceil(amount), Number.MAX_SAFE_INTEGER);
  return Object.fromEntries(Object.entries(cost).map(([meter, amount]) => [meter, whole(amount)]));
}

const Quorum = z.strictObject({
  required: z.int().min(1).describe('How many different approvers must sign.'),
  approvers: z.array(Uri).min(1).max(32).describe('The URIs of registered principals.'),
});
export type Quorum = z.infer<typeof Quorum>;

export const CallQuorum = Quorum.extend({
  tools: z
    .array(ToolName)
    .min(1)
    .max(256)
    .optional()
    .describe('Only calls to these, each of which must be in `tools` if any is set. Otherwise, every call.'),
  when: text(1, MAX_CONDITION_LENGTH)
    .optional()
    .describe(
      'CEL, as in a condition. The call needs approval unless this is false. An error counts as true.',
    ),
});
export type CallQuorum = z.infer<typeof CallQuorum>;

function reachable<Schema extends z.ZodType<Quorum>>(quorum: Schema): Schema {
  return quorum.refine(({ required, approvers }) => required <= new Set(approvers).size, {
    path: ['required'],
    error: 'is more than the number of different approvers; lower it, or name more',
  });
}

export const EvidenceTerms = z
  .strictObject({
    success: z.literal(true).describe('No call may have ended in an error.'),
    result_hash: z.literal(true).describe('Evidence must hold the digest of the result.'),
    boundaries: z.array(z.enum(BOUNDARIES)).max(BOUNDARIES.length).describe('Where the monitor may stand.'),
    within_seconds: z
      .int()
      .min(1)
      .max(30 * 86_400)
      .describe('Evidence must arrive this soon after the gate.'),
  })
  .partial();
export type EvidenceTerms = z.infer<typeof EvidenceTerms>;

/** terms/table.ts defines what each term does. */
export const Terms = z
  .strictObject({
    tools: z
      .array(ToolName)
      .max(256)
      .describe('The only tools that may be called. An empty list allows none.'),
    budget: Meters.describe('Limits that the agent shares with all below it. `calls` counts by itself.'),
    conditions: z
      .array(text(1, MAX_CONDITION_LENGTH))
      .max(16)
      .describe(
        'CEL over `tool`, `args`, `scope`, `cost`, `marks` and `destination`. Each must be true of every call.',
      ),
    approvals: reachable(Quorum).describe('Who must sign each intent, here and below, before it binds.'),
    call_approvals: reachable(CallQuorum).describe(
      'Who must sign each single call, with its exact arguments.',
    ),
    policies: z
      .array(PolicyName)
      .max(16)
      .describe(
        "With `hold_exfiltration`, an external call needs the chain's person once it has the marks `untrusted` and `private`.",
      ),
    evidence: EvidenceTerms.describe('What the evidence of each call must show for a task to pass.'),
  })
  .partial()
  .meta({ id: 'Terms', description: 'What is left out is inherited. Terms only tighten down the tree.' });
export type Terms = z.infer<typeof Terms>;

/** Terms from several sources together. Quorums stay apart, since each must be met by itself. */
export const TermSet = z
  .strictObject({
    tools: z.array(z.string()),
    budget: z.record(z.string(), z.int()),
    conditions: z.array(z.string()),
    approvals: z.array(Quorum),
    call_approvals: z.array(CallQuorum),
    policies: z.array(PolicyName),
    evidence: EvidenceTerms,
  } satisfies Record<keyof Terms, z.ZodType>)
  .partial();
export type TermSet = z.infer<typeof TermSet>;

import type { RULE_VARIABLES } from '#protocol/authority';
import type { Rule } from '../api/types.ts';
import type { Tone } from '../ui/badge.tsx';

export const EFFECTS: Record<Rule['effect'], { label: string; tone: Tone }> = {
  review: { label: 'Hold for a reviewer', tone: 'info' },
  deny: { label: 'Deny', tone: 'bad' },
  narrow: { label: 'Narrow', tone: 'warn' },
};

export const MODES: Record<Rule['mode'], string> = {
  enforce: 'Enforce it',
  observe: 'Only record that it matched',
};

/** A new variable does not compile until it is explained here. */
export const VARIABLES: Record<keyof typeof RULE_VARIABLES, string> = {
  depth: "The agent's depth. A root has 0.",
  purpose: "The intent's purpose. It is tried on the whole instruction too.",
  scope: "The intent's tokens, as a list",
  instruction: 'What the agent was asked, or an empty string',
  follow_up: "Whether this is a superior's follow-up",
  widens: 'Whether it asks for a purpose or scope that the agent does not have yet',
  terms: 'Its tools, budget, conditions, approvals, call_approvals, policies and evidence',
  coherence: "The purpose check's result, similarity and confidence. The figures may be null.",
  drift: "The distance from the root's purpose, from 0 to 1, or null",
  parent: 'Its purpose',
  root: 'Its principal and purpose',
  agent: 'Its e_trust, tier and key_custody',
  integrity_failures: 'How often a chain in this tree has failed verification',
  peer: 'Null, or the zone and evidence of a visitor from another zone',
};

import { z } from 'zod';
import { tokenFault } from '../scopes/token.ts';

const MAX_EVALUATIONS = 1000;

// AuthZEN 1.0 §10.1.1 has unknown members ignored. No `properties` or `context` bears on a decision.
const Attributes = z.record(z.string(), z.unknown()).optional();

const Question = z.object({
  subject: z.object({
    type: z.string().describe('`agent`.'),
    id: z.string().describe("The agent's id."),
    properties: Attributes,
  }),
  action: z.object({
    name: z.string().describe("A scope token's action, in any case."),
    properties: Attributes,
  }),
  resource: z.object({
    type: z.string().describe("A scope token's resource."),
    id: z.string().describe('The rest of the token. Empty asks about the whole resource.'),
    properties: Attributes,
  }),
  context: Attributes,
});

const subject = { type: 'agent', id: '0b8f4f0e-5c1d-4f5a-9d37-6a2e8c41b7d3' };
const action = { name: 'read' };
const [crm, finance] = ['crm', 'finance'].map((type) => ({ type, id: 'revenue:q4' }));

export const EvaluationRequest = Question.meta({
  id: 'EvaluationRequest',
  examples: [{ subject, action, resource: crm }],
});
export type EvaluationRequest = z.infer<typeof EvaluationRequest>;

export const EvaluationsRequest = Question.partial()
  .extend({
    evaluations: z.array(Question.partial()).max(MAX_EVALUATIONS).optional(),
    options: z
      .object({
        evaluations_semantic: z
          .enum(['execute_all', 'deny_on_first_deny', 'permit_on_first_permit'])
          .optional(),
      })
      .optional(),
  })
  .meta({
    id: 'EvaluationsRequest',
    examples: [{ subject, action, evaluations: [{ resource: crm }, { resource: finance }] }],
  });
export type EvaluationsRequest = z.infer<typeof EvaluationsRequest>;

export const Evaluation = z
  .object({
    decision: z.boolean(),
    context: z
      .object({
        code: z.string().optional(),
        reason: z.string().optional(),
        detail: z.string().optional(),
        tokens: z.array(z.string()).optional(),
        error: z.object({ status: z.int(), message: z.string() }).optional(),
      })
      .optional()
      .describe('With a denial: the refusal, or the `error` that kept it from being evaluated.'),
  })
  .meta({ id: 'Evaluation' });
export type Evaluation = z.infer<typeof Evaluation>;

export const Evaluations = z
  .union([z.object({ evaluations: z.array(Evaluation) }), Evaluation])
  .meta({ id: 'Evaluations' });
export type Evaluations = z.infer<typeof Evaluations>;

export const DecisionPoint = z
  .object({
    policy_decision_point: z.string(),
    access_evaluation_endpoint: z.string(),
    access_evaluations_endpoint: z.string(),
  })
  .meta({ id: 'DecisionPoint' });
export type DecisionPoint = z.infer<typeof DecisionPoint>;

/** The scope token that an action on a resource stands for, or why there is none. */
export function askedToken({ action, resource }: EvaluationRequest): { token: string } | { fault: string } {
  // Each part must stay in its own place in the token.
  if (!/^[A-Za-z_]{1,512}$/.test(action.name))
    return { fault: 'action.name must be letters and _, as in read' };
  if (resource.type.includes(':'))
    return { fault: 'resource.type has a colon; move the path to resource.id' };
  const token = `${action.name.toUpperCase()}:${resource.type}${resource.id && `:${resource.id}`}`;
  const fault = tokenFault(token);
  return fault === undefined ? { token } : { fault: `The scope token ${fault}` };
}

/** AuthZEN 1.0 §7.1.2.1: a short-circuit ends with the answer that caused it. */
export function shortCircuited(answers: Evaluation[], options: EvaluationsRequest['options']): Evaluation[] {
  const semantic = options?.evaluations_semantic ?? 'execute_all';
  if (semantic === 'execute_all') return answers;
  const last = answers.findIndex(({ decision }) => decision === (semantic === 'permit_on_first_permit'));
  return last < 0 ? answers : answers.slice(0, last + 1);
}

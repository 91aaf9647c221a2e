import type { components, operations } from '../generated/api.ts';

type Schemas = components['schemas'];

export type Action = Schemas['Action'];
export type AdminTerms = Schemas['AdminTerms'];
export type Agent = Schemas['Agent'];
export type Approval = Schemas['Approval'];
export type Cascade = Schemas['Cascade'];
export type Checks = Schemas['Checks'];
export type Finding = Schemas['Finding'];
export type Impact = Schemas['Impact'];
export type Instruction = Schemas['Instruction'];
export type Intent = Schemas['Intent'];
export type LedgerItem = Schemas['LedgerItem'];
export type Policy = Schemas['Policy'];
export type Principal = Schemas['Principal'];
export type PrincipalPatch = Schemas['PrincipalPatch'];
export type Problem = Schemas['Problem'];
export type Rule = Schemas['Rule'];
export type RuleTrial = Schemas['RuleTrial'];
export type Task = Schemas['Task'];
export type TreeNode = Schemas['TreeNode'];
export type Tuple = Schemas['Tuple'];
export type Usage = Schemas['Usage'];

export type Role = Principal['roles'][number];
export type SignInIssuer = Schemas['SignInOptions']['issuers'][number];
export type Meters = TreeNode['meters'];
export type Outcome = Impact['agents'][number]['outcome'];
export type PrincipalLimit = Schemas['PrincipalBudget']['limits'][number];
export type Severity = NonNullable<Schemas['SealRequest']['severity']>;
export type QueryOf<Name extends keyof operations> = NonNullable<operations[Name]['parameters']['query']>;

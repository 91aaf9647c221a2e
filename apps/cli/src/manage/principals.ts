import {
  OracleError,
  registerMonitor,
  type Oracle,
  type Principal,
  type PrincipalType,
  type Role,
} from '#sdk';
import { isSamePrincipalUri, principalTypeOf, uncovered, type CoherenceMode } from '#protocol/wire';
import { termChanges, termLines, type TermOptions } from './admin-terms.ts';
import { confirm } from './confirm.ts';
import { connect } from './client.ts';
import { print, type Format } from '../shared/terminal.ts';
import { tokenList } from './token-list.ts';

interface PrincipalOptions extends Format, TermOptions {
  type?: PrincipalType;
  grant?: string[];
  role?: Role[];
  coherenceMode?: CoherenceMode;
}

interface ChangeOptions extends Format, TermOptions {
  grant?: string[];
  coherenceMode?: CoherenceMode | 'zone';
  dryRun?: boolean;
  yes?: boolean;
}

const MOST_ATTEMPTS = 10;

export async function addPrincipal(principal: string, options: PrincipalOptions): Promise<void> {
  const { type = principalTypeOf(principal), grant, role: roles, coherenceMode: coherence_mode } = options;
  const grants = grant && tokenList(grant);
  const limits = await termChanges(options, {});
  const made = await connect()
    .principals.add({ principal, type, grants, roles, coherence_mode, ...limits })
    .catch((error: unknown) => {
      throw error instanceof OracleError && error.reason === 'principal_exists'
        ? taken(principal, error)
        : error;
    });
  print(options, made, [
    `Registered ${made.principal} as ${made.id}.`,
    ...principalLines(made),
    'Its API key is shown only now:',
    `  export ORACLE_API_KEY=${made.api_key}`,
  ]);
}

/** The API's own advice names an HTTP method. */
function taken(principal: string, cause: OracleError): Error {
  return new Error(
    `${principal} is registered already. Change it with \`trust-oracle principal set\`. If its key is lost, ` +
      'POST /v1/principals/{id}/api-key makes a new one, and `trust-oracle principal show` gives the id.',
    { cause },
  );
}

export async function showPrincipal(uriOrId: string, format: Format): Promise<void> {
  const oracle = connect();
  const found = await oracle.principals.get(await idOf(oracle, uriOrId));
  const state = found.disabled ? ', and is disabled' : '';
  print(format, found, [`${found.principal} is ${found.id}${state}.`, ...principalLines(found)]);
}

export async function setPrincipal(uriOrId: string, options: ChangeOptions): Promise<void> {
  if (!changesTerms(options) && !options.coherenceMode && !options.grant) {
    throw new Error(
      'Say what to change: --grant, --terms, --policy, --budget, --budget-period or --coherence-mode.',
    );
  }
  const added = options.grant && tokenList(options.grant);
  const oracle = connect();
  const id = await idOf(oracle, uriOrId);
  for (let attempt = 1; ; attempt++) {
    try {
      return await changePrincipal(oracle, id, added, options);
    } catch (error) {
      // Someone else changed it meanwhile. The options apply as well to what they left.
      if (!(error instanceof OracleError && error.code === 'PRECONDITION_FAILED')) throw error;
      if (attempt === MOST_ATTEMPTS) {
        throw new Error('Others keep changing this principal, so your change was not made. Try again.', {
          cause: error,
        });
      }
    }
  }
}

/** Changes the version that it reads, or none. Terms can stop running agents, so a change to them has a dry run first. */
async function changePrincipal(
  { principals }: Oracle,
  id: string,
  added: string[] | undefined,
  options: ChangeOptions,
): Promise<void> {
  const { coherenceMode } = options;
  const { value: before, etag: ifMatch } = await principals.getVersioned(id);
  const patch = {
    coherence_mode: coherenceMode === 'zone' ? null : coherenceMode,
    grants: added && grantsWith(added, before),
    ...(await termChanges(options, before.terms)),
  };
  if (options.dryRun || (changesTerms(options) && !options.yes)) {
    const foreseen = await principals.update(id, { ...patch, dry_run: true }, { ifMatch });
    const { affected = 0, affected_ids = [] } = foreseen;
    const loss = `Agents that would lose checks and OAuth tokens, or authority: ${affected}.`;
    if (options.dryRun) {
      return print(options, foreseen, [
        'Dry run: nothing changed.',
        loss,
        ...affected_ids.map((hit) => `  ${hit}`),
      ]);
    }
    if (affected > 0) await confirm(`${loss} Only the gate can enforce terms.`, 'Set them all the same?');
  }
  const changed = await principals.update(id, patch, { ifMatch });
  const mode = changed.coherence_mode
    ? `the coherence mode ${changed.coherence_mode}`
    : "the zone's coherence mode";
  print(options, changed, [
    ...(added ? [`${changed.principal} now has the grants ${changed.grants.join(', ')}.`] : []),
    ...(coherenceMode ? [`${changed.principal} now has ${mode}.`] : []),
    ...(changesTerms(options)
      ? [`Changed ${changed.principal}, and its open chains.`, ...termLines(changed)]
      : []),
  ]);
}

function changesTerms({ terms, policy, budget, budgetPeriod }: TermOptions): boolean {
  return (terms ?? policy ?? budget ?? budgetPeriod) !== undefined;
}

function grantsWith(added: string[], { principal, grants, identity }: Principal): string[] {
  if (identity)
    throw new Error(`${principal} signs in through an issuer, so their grants come from their groups.`);
  return [...new Set([...grants, ...uncovered(added, grants)])];
}

function principalLines(principal: Principal): string[] {
  const { type, grants, roles, coherence_mode } = principal;
  return [
    `Type: ${type}`,
    `Grants: ${grants.join(', ') || 'none'}`,
    `Roles: ${roles.join(', ') || 'none'}`,
    ...(coherence_mode ? [`Coherence mode: ${coherence_mode}`] : []),
    ...(principal.admin_terms.length > 0 ? termLines(principal) : []),
  ];
}

/** No id has a colon, and every URI has one. */
async function idOf({ principals }: Oracle, uriOrId: string): Promise<string> {
  if (!uriOrId.includes(':')) return uriOrId;
  for await (const { id, principal } of principals.list({ q: uriOrId })) {
    if (isSamePrincipalUri(principal, uriOrId)) return id;
  }
  throw new Error(`No principal is registered as ${uriOrId}. Check its spelling, or give its id.`);
}

export async function addMonitor(principal: string, format: Format): Promise<void> {
  const identity = await registerMonitor(connect(), principal);
  print(format, identity, [
    `Registered ${principal} as a monitor. Its API key and private key are shown only now:`,
    `  export ORACLE_MONITOR='${JSON.stringify(identity).replaceAll("'", String.raw`'\''`)}'`,
  ]);
}

import type { FastifyRequest } from 'fastify';
import { decodeJwt } from 'jose';
import { Id } from '#protocol/wire';
import { HEAVY_BYTES, lastWeightOf, ownsHeavy } from '../../store/lineage/weights.ts';
import type { Lane } from '../../platform/http/load-shedder.ts';
import type { OperationSpec } from '../../platform/http/operation.ts';
import type { Claim } from '../../platform/http/shares.ts';
import { standardOf } from '../standards/routes.ts';
import { agentInMonitorToken } from '../../platform/crypto/secrets.ts';
import { membersOf } from './members.ts';

/** High enough that one owner's requests can still fill a batched read or a group commit. */
const LIGHT_AT_ONCE = 64;
const BULK_AT_ONCE = 2;
/** An AuthZEN batch that names more subjects costs as much as a list. */
const FEW_SUBJECTS = 16;

/** A dry run stops nothing, and reads a whole subtree. */
export function isDryRun({ body }: FastifyRequest): boolean {
  return membersOf(body).dry_run === true;
}

/** The urgent lane is for taking authority from someone else. `agentId` is the caller's, if it is an agent. */
export function laneOf({ lane, rateLimit }: OperationSpec, request: FastifyRequest, agentId?: string): Lane {
  if (lane === 'health') return lane;
  if (isDryRun(request) || (agentId !== undefined && agentId === agentInPath(request))) return 'ordinary';
  return lane ?? (rateLimit === 'never' ? 'urgent' : 'ordinary');
}

/** The agent that a request is about. It is not verified, so it may only guide scheduling. */
export function subjectOfRequest(request: FastifyRequest): string | undefined {
  const { agent_id, proof, monitor_token, subject, token, tuple_data } = membersOf(request.body);
  // OAuth and AuthZEN ignore unknown members. Reading one here would let a caller name another agent's share.
  const standard = standardOf(request.routeOptions.url);
  if (standard) return idIn(standard === 'oauth' ? claimsOf(token).agent_id : membersOf(subject).id);
  if (typeof monitor_token === 'string') return idIn(agentInMonitorToken(monitor_token));
  return agentInPath(request) ?? idIn(claimsOf(proof).sub ?? agent_id ?? membersOf(tuple_data).agent_id);
}

/** What kind of work a request is, from its route and from the bytes that it will have to handle. */
export function workloadOf(
  spec: OperationSpec,
  request: FastifyRequest,
  lane: Lane,
  owner: string,
  [agentId, subjectId]: [caller: string | undefined, subject: string | undefined],
): Pick<Claim, 'kind' | 'atOnce' | 'rests'> {
  if (lane !== 'urgent' && isBulk(spec, request)) return { kind: 'bulk', atOnce: BULK_AT_ONCE, rests: true };
  const reads = spec.takesNoLock || request.method === 'GET';
  const kind = lane === 'urgent' ? `urgent ${spec.rateLimit}` : reads ? 'read' : 'write';
  const lineages = [agentId, subjectId].map((id) => (id ? lastWeightOf(id) : 0));
  const mayBeHeavy = ownsHeavy(owner) && readsUnnamedAgents(request);
  if (!mayBeHeavy && bodyBytes(request) + Math.max(...lineages) < HEAVY_BYTES)
    return { kind, atOnce: LIGHT_AT_ONCE, rests: false };
  const isPrincipalsEnding = lane === 'urgent' && spec.rateLimit === 'never' && agentId === undefined;
  return isPrincipalsEnding
    ? { kind: 'heavy ending', atOnce: 4, rests: false }
    : { kind: `heavy ${kind}`, atOnce: 1, rests: true };
}

/** Whether it reads agents that `subjectOfRequest` cannot tell, such as the one whose intent it asks for. */
function readsUnnamedAgents(request: FastifyRequest): boolean {
  const namesRecord = /^\/v1\/(?!agents\/)[^/]+\/:id/.test(request.routeOptions.url ?? '');
  return namesRecord || subjectsInBatch(request) > 0 || membersOf(request.body).co_sponsors !== undefined;
}

function subjectsInBatch({ body }: FastifyRequest): number {
  const { evaluations } = membersOf(body);
  return Array.isArray(evaluations)
    ? evaluations.filter((question) => membersOf(question).subject).length
    : 0;
}

/** Lists, receipts and the like: what they cost is known only afterwards. */
function isBulk({ answers }: OperationSpec, request: FastifyRequest): boolean {
  const isOneRecord = /\/(:id|me|budget|salts?)$/.test(request.routeOptions.url ?? '');
  const isStream = answers[200] === 'text/event-stream';
  const isList = request.method === 'GET' && !isOneRecord && !isStream;
  return isList || isDryRun(request) || subjectsInBatch(request) > FEW_SUBJECTS;
}

/** A body that is sent in chunks declares no length. */
function bodyBytes({ headers, body }: FastifyRequest): number {
  return Number(headers['content-length'] ?? JSON.stringify(body ?? '').length);
}

function agentInPath({ routeOptions, params }: FastifyRequest): string | undefined {
  return routeOptions.url?.startsWith('/v1/agents/') ? idIn(membersOf(params).id) : undefined;
}

function claimsOf(token: unknown): Record<string, unknown> {
  try {
    return typeof token === 'string' ? decodeJwt(token) : {};
  } catch {
    return {};
  }
}

function idIn(value: unknown): string | undefined {
  return typeof value === 'string' ? Id.safeParse(value).data : undefined;
}

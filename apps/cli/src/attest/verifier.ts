import { randomUUID } from 'node:crypto';
import type { JWK } from 'jose';
import {
  judgeTask,
  taskRecordsOf,
  type NoVerdict,
  type TaskVerdict,
  verifySignature,
} from '#protocol/verify';
import {
  Jwks,
  rfc3339,
  signTuple,
  type AcceptedTuple,
  type Action,
  type Page,
  type Principal,
  type Task,
} from '#protocol/wire';

export interface OracleApi {
  get<Body>(path: string): Promise<Body>;
  post<Body>(path: string, request: object): Promise<Body>;
}

export async function examineTask(
  api: OracleApi,
  taskId: string,
  pinned?: Jwks,
): Promise<TaskVerdict | NoVerdict> {
  // Taken first: evidence that comes while the pages are read must not count as overdue.
  const now = Date.now();
  // The task before its actions: once it has ended, the gate adds no permitted ones.
  const task = await api.get<Task>(`/v1/tasks/${taskId}`);
  const records = taskRecordsOf(taskId, task, await allActions(api, taskId));
  const { keys } = pinned ?? Jwks.parse(await api.get('/.well-known/jwks.json'));
  return judgeTask(records, { oracleKeys: keys, verify: verifySignature }, now);
}

export async function submitVerdict(
  api: OracleApi,
  { content }: TaskVerdict,
  key: JWK,
): Promise<AcceptedTuple> {
  const { principal } = await api.get<Principal>('/v1/principals/me');
  const stamp = { id: randomUUID(), time: rfc3339(Date.now()), issuer: principal };
  return api.post('/v1/tuples', await signTuple(content, stamp, key));
}

async function allActions(api: OracleApi, taskId: string): Promise<Action[]> {
  const actions: Action[] = [];
  const query = new URLSearchParams({ task_id: taskId });
  for (;;) {
    const { items, next_cursor } = await api.get<Page<Action>>(`/v1/actions?${query}`);
    actions.push(...items);
    if (!next_cursor) return actions;
    query.set('cursor', next_cursor);
  }
}

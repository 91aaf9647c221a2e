import { succeeding, type Client } from '../support/client.ts';
import type { Deployment } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { order, register } from '../support/trees.ts';

/** A person with one of each thing that a list can hold. */
export async function tenant(admin: Client, purpose: string) {
  const [person, monitor, approver] = await Promise.all([
    register(admin),
    signer(admin, ['monitor']),
    register(admin),
  ]);
  const root = await person.open({ purpose });
  const parent = await root.spawn();
  const agent = await parent.spawn();
  const approvals = { required: 1, approvers: [person.made.principal, approver.made.principal] };
  const waiting = await root.spawn(undefined, { terms: { approvals } });
  const action = await succeeding(monitor.gate(agent, { external_id: 'call_1' }));
  const ended = await parent.spawn();
  const cascade = await succeeding(order(person, 'terminate', ended));
  return { person, monitor, approver, root, parent, agent, waiting, ended, action, cascade };
}

export type Tenant = Awaited<ReturnType<typeof tenant>>;

/** Copies a tenant's rows `count` times each, in SQL: the API would take minutes. The copies only add weight. */
export async function multiply(oracle: Deployment, of: Tenant, count: number): Promise<void> {
  const copy = (table: string, which: string, changes: string): string => `
    with original as materialized (select * from ${table} where ${which} limit 1),
    copies as materialized (select n, gen_random_uuid() as fresh from generate_series(1, ${count}) as n)
    insert into ${table} select copy.* from original, copies,
      jsonb_populate_record(row(original.*)::${table}, jsonb_build_object('id', fresh, ${changes})) as copy;`;
  const position = `'position', nextval('authority_order')`;
  const beside = `'path', original.path[1:2] || fresh`;
  const indexed = `'index', (select max(index) from ledger) + n`;
  await oracle.admin.get('/v1/ledger?limit=1');
  await oracle.sql(
    [
      copy('agents', `id = '${of.ended.id}'`, `${beside}, 'expires_at', now()`),
      copy('agents', `id = '${of.agent.id}'`, beside),
      copy('agents', `id = '${of.root.id}'`, `'path', array[fresh], 'created_at', clock_timestamp()`),
      copy('intents', `agent_id = '${of.agent.id}'`, position),
      copy('actions', `id = '${of.action.id}'`, `${position}, 'dct_id', null, 'chain_id', fresh`),
      copy('actions', `id = '${of.action.id}'`, `${position}, 'dct_id', null, 'external_id', fresh`),
      copy(
        'approvals',
        `agent_id = '${of.waiting.id}'`,
        `${position}, 'status', 'rejected', 'agent_id', '${of.agent.id}'`,
      ),
      copy('events', `id = '${of.cascade.id}'`, `${position}, 'status', 'done', 'agent_id', fresh`),
      copy('ledger', `agent_id = '${of.waiting.id}' and type = 'approval.requested'`, indexed),
      copy('ledger', `agent_id = '${of.agent.id}' and notice ->> 'type' = 'agent.spawned'`, indexed),
      copy('ledger', `agent_id = '${of.agent.id}' and type = 'action.permitted'`, indexed),
      `insert into loose_bodies select id, '{}' from ledger where index >= merkle_size() on conflict do nothing;`,
      copy('principals', `id = '${of.approver.id}'`, `'uri', 'user://example.com/crowd-' || n`),
      `update events set status = 'done' where id = '${of.cascade.id}'`,
    ].join('\n'),
  );
}

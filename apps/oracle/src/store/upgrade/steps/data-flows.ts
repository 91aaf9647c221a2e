import { CallWrites } from '../../commit/call-writes.ts';
import { estimateRows } from './estimate.ts';
import type { UpgradeStep } from './step.ts';

const BATCH_SIZE = 1000;

/** A row of release 0.1.0. */
interface OldFlow {
  actionId: string;
  position: number;
  rootPrincipalId: string;
  agentId: string;
  gatedAt: Date;
  scope: string[] | null;
  inputs: string[] | null;
  outputs: string[] | null;
  external: boolean;
  examined: boolean;
}

export const dataFlowsStep: UpgradeStep = {
  name: '0033_data_flows',

  estimate: (sql) => estimateRows(sql, 'old_data_flows'),

  async convert(sql, position) {
    const isLeft = position === null ? sql`true` : sql`action_id > ${position}`;
    const flows = await sql<OldFlow[]>`
      select * from old_data_flows where ${isLeft} order by action_id limit ${BATCH_SIZE}`;
    const last = flows.at(-1);
    if (!last) return undefined;
    const writes = new CallWrites();
    for (const flow of flows) {
      writes.flows.push({
        gated_at: flow.gatedAt,
        position: flow.position,
        action_id: flow.actionId,
        root_principal_id: flow.rootPrincipalId,
        agent_id: flow.agentId,
        external: flow.external,
        scope: flow.scope ?? [],
        inputs: flow.inputs ?? [],
        outputs: flow.outputs ?? [],
        isExamined: flow.examined,
      });
    }
    await Promise.all(writes.statements(sql));
    return { rows: flows.length, position: last.actionId };
  },

  async finish(sql) {
    const lost =
      await sql`select where (select count(*) from data_flows) < (select count(*) from old_data_flows)`;
    if (lost.count > 0) throw new Error('A data flow was not converted.');
    await sql`drop table old_data_flows`;
  },
};

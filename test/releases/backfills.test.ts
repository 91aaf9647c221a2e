import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Database } from '../../apps/oracle/src/platform/database/database.ts';
import { actionsStep } from '../../apps/oracle/src/store/upgrade/steps/actions.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { gatedLine, metersOf } from '../support/gates.ts';
import { rewriteBodies, showingOldLedger } from '../support/ledger.ts';
import { ROOT } from '../support/processes.ts';

const oracle = useOracle();
const migration = (name) => readFileSync(join(ROOT, `prisma/migrations/${name}/migration.sql`), 'utf8');
const [SOURCES] = /^CREATE FUNCTION "\w+_of_tuple"[^]+^DROP FUNCTION .+/m.exec(migration('0019_people'));
const [RECOUNTED] = /^CREATE TABLE "recounted_meters"[^;]+;/m.exec(migration('0033_calls'));

/** Sets the actions aside in the form of release 0.1.0, and converts them again. */
async function upgradeAgain() {
  await oracle.sql(`
    ${RECOUNTED}
    create table old_actions as
      select actions.id, position, agent_id, chain_id, root_principal_id, task_id, monitor_id, external_id, created_at,
        encode(request_hash, 'hex') as request_hash, gate_tuple_id, dct_id, refusal, shortfalls,
        (select coalesce(jsonb_agg(jsonb_build_object('agentId', agent_id, 'name', key, 'amount', value)), '[]')
         from json_each(cost)) as charges,
        tuple_id as evidence_tuple_id, encode(digest, 'hex') as evidence_hash,
        (select jsonb_build_object('x', x) from evidence_keys where id = key_id) as evidence_key
      from actions left join evidence on action_position = position;
    truncate actions, evidence`);
  const database = await Database.open(oracle.databaseUrl, { env: { DATABASE_POOL_SIZE: 1 } });
  try {
    const { position } = await actionsStep.convert(database.sql, null);
    expect(await actionsStep.convert(database.sql, position)).toBeUndefined();
    await actionsStep.finish(database.sql);
  } finally {
    await database.close();
  }
}

// The fixture in releases.test.ts has no call whose evidence states a cost.
test('the upgrade works out from the tuples what the gate stores, and passes over a damaged one', async () => {
  const { monitor, root, agent } = await gatedLine(oracle.admin);
  const gate = () => succeeding(monitor.gate(agent, { cost: { usd_cents: 5, tokens: 100 } }));
  for (const seen of [
    {},
    { cost: { usd_cents: 2, rows: 9 } },
    { outcome: 'not_executed', cost: { tokens: 1 } },
  ]) {
    await succeeding(monitor.report(await gate(), seen));
  }
  await monitor.gate(agent, { scope: ['DELETE:payroll'], cost: { usd_cents: 5 } });
  const unreported = await gate();
  const copies = () =>
    oracle.sql(`
      select decision, tool, scope, cost, settled, digest, key_id
      from actions left join evidence on action_position = position order by position`);
  const [stored, counted] = [await copies(), await metersOf(oracle.admin, root)];
  expect(counted).toMatchObject({ usd_cents: { reserved: 5, spent: 7 } });
  await oracle.sql(`delete from meters where agent_id = '${root.id}'`);
  await upgradeAgain();
  expect([await copies(), await metersOf(oracle.admin, root)]).toEqual([stored, counted]);

  await oracle.admin.get('/v1/ledger?limit=1');
  await rewriteBodies(oracle, `id = '${unreported.tuple.id}' or type = 'EVIDENCE'`, () => '{');
  await upgradeAgain();
  expect((await copies()).at(-1)).toEqual({ ...stored.at(-1), tool: '', scope: '' });
  expect(await metersOf(oracle.admin, root)).toEqual(counted);
});

test('a damaged sign-in does not stop the upgrade from finding the clients that carry groups', async () => {
  const issuer = '7d0f0c7e-51c1-4d0a-9a55-0b6f3f6f2c11';
  const sign_in = { issuer_id: issuer, client_id: 'console', issued_at: '2026-01-01T00:00:00Z' };
  const sound = JSON.stringify({ tuple_data: { details: { sign_in, groups: ['sales'] } } });
  await gatedLine(oracle.admin);
  await oracle.admin.get('/v1/ledger?limit=1');
  await oracle.tamper(`${await showingOldLedger(oracle)}
    update ledger set type = 'principal.signed_in', bytes = '{' where index = 0;
    update ledger set type = 'principal.signed_in', bytes = '${sound}' where index = 1;
    ${SOURCES}`);
  expect(await oracle.sql('select issuer_id, client, kind from group_sources')).toEqual([
    { issuer_id: issuer, client: 'console', kind: 'access_token' },
  ]);
});

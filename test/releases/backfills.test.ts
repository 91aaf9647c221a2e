import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { gatedLine, metersOf } from '../support/gates.ts';
import { showingOldLedger } from '../support/ledger.ts';
import { ROOT } from '../support/processes.ts';

const oracle = useOracle();
const [SOURCES, RECOUNT, BACKFILL] = ['0019_people', '0022_limits', '0023_answers'].map((name) => {
  const migration = readFileSync(join(ROOT, `prisma/migrations/${name}/migration.sql`), 'utf8');
  return /^CREATE FUNCTION "\w+_of_tuple"[^]+^DROP FUNCTION .+/m.exec(migration)[0];
});

// The fixture in releases.test.ts has no call whose evidence states a cost.
test('the upgrade works out from the tuples what the gate stores, and passes over a damaged one', async () => {
  const { monitor, agent } = await gatedLine(oracle.admin);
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
  const copies = () => oracle.sql('select decision, tool, scope, cost from actions order by position');
  const stored = await copies();
  await oracle.sql(
    `${await showingOldLedger(oracle)} update actions set decision = '', tool = '', scope = null, cost = null; ${BACKFILL}`,
  );
  expect(await copies()).toEqual(stored);

  await oracle.admin.get('/v1/ledger?limit=1');
  await oracle.tamper(
    `${await showingOldLedger(oracle)} update ledger set bytes = '{' where id = '${unreported.tuple.id}'; ${BACKFILL}`,
  );
  expect((await copies()).at(-1)).toEqual({ decision: 'PERMITTED', tool: '', scope: [], cost: {} });
});

test('a damaged tuple neither stops the recount of meters nor lowers one', async () => {
  const { monitor, root, agent } = await gatedLine(oracle.admin);
  const gate = () => succeeding(monitor.gate(agent, { cost: { usd_cents: 5 } }));
  await succeeding(monitor.report(await gate(), { cost: { usd_cents: 2, rows: 9 } }));
  await gate();
  const counted = await metersOf(oracle.admin, root);
  expect(counted).toMatchObject({ usd_cents: { reserved: 5, spent: 2 } });

  await oracle.admin.get('/v1/ledger?limit=1');
  const accepted = `type = 'tuple.accepted' and agent_id = '${agent.id}'`;
  expect(await oracle.sql(`select from ledger where ${accepted}`)).toHaveLength(1);
  await oracle.tamper(
    `${await showingOldLedger(oracle)} update ledger set bytes = '{' where ${accepted}; ${RECOUNT}`,
  );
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

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { outcome } from '../support/answers.ts';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { showingOldLedger } from '../support/ledger.ts';
import { ROOT } from '../support/processes.ts';
import { order, register } from '../support/trees.ts';

const oracle = useOracle();

test("the upgrade tells a person's stored revocation from their root's, though both bear one name", async () => {
  const person = await register(oracle.admin);
  const root = await person.open();
  const [theirs, roots] = [await root.spawn(), await root.spawn()];
  const cascades = [await order(person, 'revoke', theirs), await order(root, 'revoke', roots)];
  expect(cascades.map(({ body }) => body.actor)).toEqual([person.made.principal, person.made.principal]);

  const migration = readFileSync(join(ROOT, 'prisma/migrations/0016_orders/migration.sql'), 'utf8');
  const [backfill] = /^UPDATE "events"[^;]+/m.exec(migration);
  await oracle.tamper(
    `${await showingOldLedger(oracle)} update events set by_principal = false; ${backfill}`,
  );
  expect(await outcome(order(root, 'reinstate', theirs))).toBe('403 FORBIDDEN principal_required');
  await succeeding(order(root, 'reinstate', roots));
});

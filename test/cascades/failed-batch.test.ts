import { expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { order, register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { finished, NO_GRACE, taskStates } from './support.ts';

const oracle = useOracle({ ORACLE_ROLE: 'api' });

test('a batch whose first part fails stores nothing, and its cause is logged', async () => {
  const { admin } = oracle;
  const root = await (await register(admin)).open();
  await Promise.all(Array.from({ length: 45 }, () => root.spawn()));
  const [, first, ...others] = await admin.all(`/v1/agents?chain_id=${root.id}`);
  const cascade = await succeeding(order(admin, 'revoke', root, NO_GRACE));
  await oracle.sql(`
    create function fail() returns trigger language plpgsql as 'begin raise ''No room at this table''; end';
    create trigger fail before update on agents for each row when (new.id = '${first.id}') execute function fail()`);

  const { cli } = await oracle.serve({ ORACLE_ROLE: 'worker' });
  await eventually(() => expect(cli.stderr).toMatch(/"code":"\w{5}"/));
  expect(cli.stderr).toContain('No room at this table');
  expect(await taskStates(admin, others.at(-1))).toEqual(['ISSUED']);

  await oracle.sql('drop trigger fail on agents');
  expect(await finished(admin, cascade)).toMatchObject({ affected: 45 });
  expect(await taskStates(admin, first)).toEqual(await taskStates(admin, others.at(-1)));
});

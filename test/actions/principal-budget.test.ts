import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { signer } from '../support/monitors.ts';
import { register, staff } from '../support/trees.ts';

const oracle = useOracle();

test("a principal's budget adds up its chains, and is read by itself and by overseers", async () => {
  const { admin } = oracle;
  const monitor = await signer(admin, ['monitor']);
  const person = await register(admin, { terms: { budget: { usd_cents: 100 } } });
  const path = `/v1/principals/${person.id}/budget`;
  const unused = { meter: 'usd_cents', limit: 100, period: null, renews_at: null };
  expect(await succeeding(person.get(path))).toEqual({
    principal_id: person.id,
    limits: [{ ...unused, spent: 0, reserved: 0, available: 100 }],
  });

  const [one, other] = [await person.open(), await person.open()];
  const permit = await succeeding(monitor.gate(one, { cost: { usd_cents: 30 } }));
  await succeeding(monitor.report(permit, { cost: { usd_cents: 20 } }));
  await succeeding(monitor.gate(other, { cost: { usd_cents: 5 } }));
  const { limits } = await succeeding((await staff(admin, 'auditor')).get(path));
  expect(limits).toEqual([{ ...unused, spent: 20, reserved: 5, available: 75 }]);
  expect((await succeeding(admin.get(`/v1/agents/${one.id}/budget`))).principal_limits).toEqual(limits);

  expect((await monitor.get(path)).status).toBe(404);
  expect((await admin.get(`/v1/principals/${randomUUID()}/budget`)).status).toBe(404);
  expect((await succeeding(monitor.get(`/v1/principals/${monitor.id}/budget`))).limits).toEqual([]);
});

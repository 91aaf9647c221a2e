// What agents were asked and ordered, and who their people are.
import { expect } from '@jest/globals';
import { CRM, FINANCE, finished, LONG_GRACE, NO_GRACE, propagated } from '../../cascades/support.ts';
import { oktaIdToken, oktaUserId } from '../../identity/claim-shapes.ts';
import { me, openChain } from '../../identity/support.ts';
import { askedOf, followUp } from '../../instructions/support.ts';
import { outcome } from '../../support/answers.ts';
import { succeeding } from '../../support/client.ts';
import { IdentityProvider, ORACLE_AUDIENCE } from '../../support/identity-provider.ts';
import { order, register } from '../../support/trees.ts';
import { again, noted, type Kept } from './kept.ts';

/** The zone has no model, so it holds every text that the parent was not asked. */
const statusOf = async (parent, instruction: string) =>
  (await parent.spawn(undefined, { instruction })).made.intent.status;

export const instructions: Kept = {
  async store({ admin }) {
    const asked = ['# Q4 revenue\r\n\r\nSum it by region: Zürich, 東京 📈', 'Add the churn figures too.'];
    const person = await register(admin);
    const root = await person.open({ purpose: undefined, instruction: asked[0] });
    await succeeding(followUp(person, root, asked[1]));
    const child = await root.spawn();
    const held = await succeeding(followUp(root, child, 'Book a table for two.'));
    return { person: noted(person), root: noted(root), child: noted(child), asked, held: held.id };
  },
  async check({ admin }, { asked, held, ...stored }) {
    const [person, root, child] = again(admin, stored.person, stored.root, stored.child);
    expect(await askedOf(person, root)).toEqual(asked);
    expect([await statusOf(root, asked[1]), await statusOf(root, 'Order the lunch.')]).toEqual([
      'bound',
      'pending',
    ]);
    expect(await askedOf(person, child)).toEqual([]);
    await succeeding(person.post(`/v1/intents/${held}/review`, { approve: true }));
    expect(await askedOf(person, child)).toEqual(['Book a table for two.']);
  },
};

export const reviews: Kept = {
  async store({ admin }) {
    const person = await register(admin);
    const root = await person.open();
    const [approved, waiting] = ['Draw the charts.', 'Translate the summary.'];
    const { intent } = (await root.spawn(undefined, { instruction: approved })).made;
    await succeeding(person.post(`/v1/intents/${intent.id}/review`, { approve: true }));
    const [first, second] = [
      await root.spawn(undefined, { instruction: waiting }),
      await root.spawn(undefined, { instruction: waiting }),
    ];
    return {
      person: noted(person),
      root: noted(root),
      approved,
      held: first.made.intent.id,
      sibling: noted(second),
    };
  },
  async check({ admin }, { approved, held, ...stored }) {
    const [person, root, sibling] = again(admin, stored.person, stored.root, stored.sibling);
    expect(await statusOf(root, approved)).toBe('bound');
    expect((await sibling.check(CRM)).allowed).toBe(false);
    await succeeding(person.post(`/v1/intents/${held}/review`, { approve: true }));
    expect((await sibling.check(CRM)).allowed).toBe(true);
  },
};

export const foldedNarrowing: Kept = {
  async store({ admin }) {
    const root = await (await register(admin)).open();
    const parent = await root.spawn();
    const child = await parent.spawn();
    await propagated(admin, await succeeding(order(root, 'narrow', parent, { scope: [CRM], ...LONG_GRACE })));
    return { child: noted(child) };
  },
  async check({ admin }, stored) {
    const [child] = again(admin, stored.child);
    expect(await child.state()).toMatchObject({ status: 'grace', ceiling: [CRM] });
    await succeeding(child.post('/v1/intents', { scope: [CRM] }));
    expect([(await child.check(CRM)).allowed, (await child.check(FINANCE)).allowed]).toEqual([true, false]);
  },
};

export const repeatedOrder: Kept = {
  async store({ admin }) {
    const person = await register(admin);
    const root = await person.open();
    const agent = await root.spawn();
    const { id } = await finished(admin, await succeeding(order(person, 'revoke', agent, NO_GRACE)));
    await succeeding(order(person, 'revoke', agent, { reason: 'A second reason.', ...NO_GRACE }));
    return { person: noted(person), root: noted(root), agent: agent.id, cascade: id };
  },
  async check({ admin }, { agent: id, cascade, ...stored }) {
    const [person, root] = again(admin, stored.person, stored.root);
    expect(
      await succeeding(order(person, 'revoke', { id }, { reason: 'A third reason.', ...NO_GRACE })),
    ).toMatchObject({
      id: cascade,
      repeated: true,
      further_reasons: [{ reason: 'A second reason.' }, { reason: 'A third reason.' }],
    });
    expect(await outcome(order(root, 'reinstate', { id }))).toBe('403 FORBIDDEN principal_required');
  },
};

async function withProvider<Result>(use: (provider: IdentityProvider) => Promise<Result>): Promise<Result> {
  const provider = await new IdentityProvider().start();
  return use(provider).finally(() => provider.stop());
}

/** One person under two issuers whose mappings differ. The first sets terms on their group. */
export const linkedPeople: Kept = {
  store: ({ admin }) =>
    withProvider(async (provider) => {
      const [uid, principals] = [oktaUserId(), []];
      for (const [name, more] of Object.entries({
        staff: { terms: { tools: ['crm.query'] } },
        partners: { grants: [FINANCE] },
      })) {
        const groups = [{ group: 'sales', grants: [CRM], ...more }];
        const trust = {
          issuer: `${provider.url}/oauth2/${name}`,
          jwks_uri: `${provider.url}/jwks`,
          audiences: [ORACLE_AUDIENCE],
        };
        const issuer = await succeeding(admin.post('/v1/issuers', { name, ...trust, groups }));
        const claims = { ...oktaIdToken(uid), iss: trust.issuer, groups: ['sales'] };
        const person = admin.as(await provider.sign(claims));
        const { id, grants } = await me(person);
        principals.push({ id, issuer: issuer.id, claims, root: noted(await openChain(person, grants)) });
      }
      return { principals };
    }),
  check: ({ admin, time }, { principals: [first, second] }) =>
    withProvider(async (provider) => {
      // Before any token, which would link them anew.
      expect((await admin.get(`/v1/principals/${first.id}`)).body.same_as).toEqual([second.id]);
      await succeeding(admin.patch(`/v1/issuers/${second.issuer}`, { jwks_uri: `${provider.url}/jwks` }));
      const iat = Math.floor(Date.parse(time) / 1000);
      const person = admin.as(await provider.sign({ ...second.claims, iat, exp: iat + 600 }));
      expect(await me(person)).toMatchObject({ id: second.id, same_as: [first.id] });
      const [limited, other] = again(admin, first.root, second.root);
      expect([(await limited.check(CRM)).code, (await other.check(FINANCE)).allowed]).toEqual([
        'GATE_REQUIRED',
        true,
      ]);
      await succeeding(admin.post(`/v1/principals/${first.id}/lockdown`, { reason: 'Phished.' }));
      expect((await admin.get(`/v1/agents/${other.id}`)).body.effective_scope).toEqual([]);
      expect(await outcome(person.get('/v1/principals/me'))).toBe('401 UNAUTHENTICATED disabled');
    }),
};

import type { Principal } from '#protocol/wire';
import type { Stage } from '../stage/stage.ts';
import type { Role } from './chains.ts';
import type { Company } from './company.ts';

const DEALS = 'READ:crm:deals';
const ACCOUNTS = ['acme', 'globex', 'initech', 'umbrella', 'hooli', 'stark'];

const SALES: Role = {
  name: 'sales-lead',
  purpose: "Prepare this quarter's renewal offers",
  scope: [DEALS, 'READ:crm:contacts', 'WRITE:workspace:offers'],
  children: [
    { name: 'deal-reader', purpose: 'Read the deals that renew this quarter', scope: [DEALS] },
    {
      name: 'offer-writer',
      purpose: "Write this quarter's renewal offers",
      scope: ['WRITE:workspace:offers'],
      terms: { tools: ['docs.write'] },
    },
  ],
};

const CALLS: (readonly [agent: string, tool: string, token: string, cents: number])[] = [
  ...ACCOUNTS.map((name) => ['deal-reader', 'crm.get_deal', `${DEALS}:q1/${name}`, 12] as const),
  ['deal-reader', 'files.read', 'READ:files:sales/prices.xlsx', 4],
  ['deal-reader', 'files.read', 'READ:files:sales/discounts.xlsx', 4],
  ['offer-writer', 'docs.write', 'WRITE:workspace:offers:acme', 60],
  ['offer-writer', 'docs.share', 'WRITE:workspace:offers:acme', 2],
];

/** A team that is trying the Oracle out: its calls are only observed, within a budget that an admin has set. */
export async function observeSales({ admin }: Stage, company: Company): Promise<void> {
  await company.open(SALES);
  const [person] = await admin.list<Principal>(`/v1/principals?q=${SALES.name}`);
  const terms = { budget: { usd_cents: 500, calls: 200 }, conditions: ['tool != "crm.export"'] };
  await admin.send('PATCH', `/v1/principals/${person?.id}`, { terms, budget_period: 'day' });
  for (const [agent, tool, token, usd_cents] of CALLS) {
    const { body } = await company.gate(agent, { tool, scope: [token], cost: { usd_cents }, observe: true });
    await company.monitor.api.post('/v1/tuples', await company.evidence(body));
  }
}

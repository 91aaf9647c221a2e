// A month of calls, so that the charts have something to show.
import postgres from 'postgres';
import type { Role } from '../../apps/cli/src/demo/company/chains.ts';
import type { Company } from '../../apps/cli/src/demo/company/company.ts';

const DAYS = 29;

/** Each with the name of its one agent, that agent's tool, and what a call costs. */
const TEAMS = [
  [
    'data-scientist',
    'Forecast the demand for each warehouse',
    'READ:warehouse:orders',
    'forecaster',
    'sql.query',
    85,
  ],
  [
    'recruiter',
    'Shortlist the applicants for the open roles',
    'READ:hr:applications',
    'screener',
    'hr.read_cv',
    30,
  ],
  [
    'release-manager',
    "Write the notes of this week's release",
    'READ:repo:commits',
    'changelog',
    'git.log',
    14,
  ],
] as const;

const TURNS = [0, 1, 0, 2, 0, 1];

export async function addHistory(company: Company, databaseUrl: string): Promise<void> {
  for (const [name, purpose, token, agent] of TEAMS) {
    const child: Role = { name: agent, purpose, scope: [token] };
    await company.open({ ...child, name, children: [child] });
  }
  const sql = postgres(databaseUrl);
  try {
    for (let ago = DAYS; ago > 0; ago--) {
      const ids = await callsOf(company, ago);
      // The Oracle takes every time from its database, so a call can get into the past only there.
      await sql`update actions set created_at = created_at - make_interval(days => ${ago}) where id = any (${ids}::uuid[])`;
    }
  } finally {
    await sql.end();
  }
}

/** Work grows through the month, and rests at weekends. */
async function callsOf(company: Company, ago: number): Promise<string[]> {
  const isWeekend = new Date(Date.now() - ago * 86_400_000).getUTCDay() % 6 === 0;
  const calls = Math.round((8 + (DAYS - ago) * 0.7 + ((ago * 7) % 5)) * (isWeekend ? 0.25 : 1));
  return Promise.all(
    Array.from({ length: calls }, async (_, at) => {
      const [, , token, agent, tool, usd_cents] = TEAMS[TURNS[at % TURNS.length] ?? 0] ?? TEAMS[0];
      const scope = [(at + ago * 5) % 17 === 0 ? 'READ:hr:salaries' : token];
      const observe = agent === 'changelog';
      const { status, body } = await company.gate(agent, { tool, scope, cost: { usd_cents }, observe });
      if (status !== 200) return String(Object(body).action_id);
      await company.monitor.api.post('/v1/tuples', await company.evidence(body));
      return body.id;
    }),
  );
}

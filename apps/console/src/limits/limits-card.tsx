import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { Gauge, Pencil } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { api, byId, read } from '../api/client.ts';
import type { AdminTerms, Principal, PrincipalLimit } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { Bar } from '../ui/budget.tsx';
import { Card, Facts, Section } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { termFacts } from '../ui/terms.tsx';
import { Text } from '../ui/text.tsx';
import { Instant } from '../ui/time.tsx';
import { figure } from '../ui/words.ts';

export const RENEWALS = { day: 'Each day', week: 'Each week', month: 'Each month', '': 'Never' };

export const THIS_PERIOD = { day: 'today', week: 'this week', month: 'this month', '': 'in all' };

export function useLimits(id: string): UseQueryResult<PrincipalLimit[]> {
  return useQuery({
    queryKey: ['principal budget', id],
    queryFn: async () => (await read(api.GET('/v1/principals/{id}/budget', byId(id)))).limits,
  });
}

export function LimitsCard({
  principal: { id, principal, admin_terms },
}: {
  principal: Principal;
}): ReactNode {
  const budget = useLimits(id);
  const aside = (
    <div className="buttons">
      <Link href={`/activity?${new URLSearchParams({ root_principal: principal, by: 'agent' })}`}>
        Activity and cost
      </Link>
      {useViewer().isAdmin && (
        <Link className="button" href={`/principals/${id}/terms`}>
          <Pencil /> Change terms
        </Link>
      )}
    </div>
  );
  return (
    <div className="limits">
      <Card title="Terms and budget" aside={aside}>
        {admin_terms.length === 0 ? (
          <Empty title="No admin has set a limit" icon={Gauge}>
            Each chain has only the terms that it was opened with.
          </Empty>
        ) : (
          <div className="stack padded">
            <Loaded query={budget}>
              {(limits) =>
                limits.length > 0 && (
                  <ul className="allowances">
                    {limits.map((limit) => (
                      <Allowance key={`${limit.meter} ${limit.period}`} {...limit} />
                    ))}
                  </ul>
                )
              }
            </Loaded>
            <div className="layers">
              {admin_terms.map((layer, at) => (
                <Layer key={at} {...layer} />
              ))}
            </div>
          </div>
        )}
      </Card>
    </div>
  );
}

function Allowance({
  meter,
  limit,
  period,
  renews_at,
  spent,
  reserved,
  available,
}: PrincipalLimit): ReactNode {
  return (
    <li>
      <span className="muted">
        <code>{meter}</code> {THIS_PERIOD[period ?? '']}
      </span>
      <span>
        <strong>{figure(available)}</strong> left of {figure(limit)}
      </span>
      <Bar share={limit === 0 ? 1 : (spent + reserved) / limit} />
      <small>
        {figure(spent)} spent{reserved > 0 && `, ${figure(reserved)} reserved`}.{' '}
        {renews_at ? (
          <>
            Renews <Instant time={renews_at} /> UTC.
          </>
        ) : (
          'It never renews.'
        )}
      </small>
    </li>
  );
}

function Layer({ set_on, group = '', terms, budget_period }: AdminTerms): ReactNode {
  const title = {
    principal: 'Set on this principal',
    everyone: 'Set on everyone of their identity provider',
    group: (
      <>
        Set on the group <Text>{group}</Text>
      </>
    ),
  }[set_on];
  const { approvals, call_approvals, ...rest } = terms;
  const listed = {
    ...rest,
    approvals: approvals && [approvals],
    call_approvals: call_approvals && [call_approvals],
  };
  const facts = termFacts(listed);
  return (
    <Section title={title}>
      <Facts
        of={{
          Budget: facts.Budget,
          'Budget renews': terms.budget && RENEWALS[budget_period ?? ''],
          ...facts,
        }}
      />
    </Section>
  );
}

import { Activity, Coins, Eye, ShieldX } from 'lucide-react';
import type { ReactNode } from 'react';
import { sumOf } from '#protocol/wire';
import type { Usage } from '../api/types.ts';
import { Card } from '../ui/layout.tsx';
import { Segments } from '../ui/segments.tsx';
import { Loaded } from '../ui/states.tsx';
import { Tile } from '../ui/tile.tsx';
import { figure, sentence } from '../ui/words.ts';
import { ActivityFrame, CALLS_PATH, NoCalls, TOTALS } from './activity-frame.tsx';
import { barsOf } from './bars.ts';
import { Breakdown } from './breakdown.tsx';
import { Chart } from './chart.tsx';
import { ExportButton } from './export.tsx';
import { during, useSelection, type Selection } from './selection.ts';
import { amountOf, CALLS, metersOf, useUsage, type Group } from './usage.ts';

const GROUPINGS: Group[] = ['person', 'agent', 'tool', 'day'];

const PARTS_OF_A_DOLLAR = new Map([
  ['usd_cents', 100],
  ['usd_micros', 1_000_000],
]);

export function TotalsPage(): ReactNode {
  const selection = useSelection();
  const by = GROUPINGS.find((group) => group === selection.get('by')) ?? 'person';
  const byDay = useUsage(selection.filter, 'day');
  return (
    <ActivityFrame selection={selection} actions={<ExportButton selection={selection} by={by} />}>
      <Loaded query={byDay}>
        {(days) =>
          days.length > 0 ? (
            <Totals selection={selection} byDay={days} by={by} />
          ) : (
            <div className="card">
              <NoCalls selection={selection} />
            </div>
          )
        }
      </Loaded>
    </ActivityFrame>
  );
}

function Totals({ selection, byDay, by }: { selection: Selection; byDay: Usage[]; by: Group }): ReactNode {
  const { filter, days, today, get, change, link } = selection;
  const total = sumOf('', byDay);
  const meters = metersOf(total);
  const measure = meters.find((meter) => meter === get('measure')) ?? CALLS;
  const { unit, bars } = barsOf(byDay, days, today);
  const title = `${measure === CALLS ? 'Calls' : `Cost in ${measure}`} by ${unit}`;
  const measures = [[CALLS, 'Calls'] as const, ...meters.map((meter) => [meter, meter] as const)];
  const groupings = GROUPINGS.map((group) => [group, sentence(group)] as const);
  return (
    <div className="stack totals">
      <Tiles total={total} meter={measure === CALLS ? meters[0] : measure} link={link} />
      <Card
        title={title}
        aside={
          meters.length > 0 && (
            <Segments
              label="Measure"
              options={measures}
              value={measure}
              onChange={(name) => change({ measure: name })}
            />
          )
        }
      >
        <Chart label={title} bars={bars} measure={measure} linkTo={(bar) => link(CALLS_PATH, during(bar))} />
      </Card>
      <Card
        title={`By ${by}`}
        aside={
          <Segments
            label="Group by"
            options={groupings}
            value={by}
            onChange={(group) => change({ by: group })}
          />
        }
      >
        <Loaded query={useUsage(filter, by)}>
          {(rows) => <Breakdown key={by} rows={rows} by={by} measure={measure} selection={selection} />}
        </Loaded>
      </Card>
    </div>
  );
}

function Tiles({
  total,
  meter,
  link,
}: {
  total: Usage;
  meter: string | undefined;
  link: Selection['link'];
}): ReactNode {
  const { denied, would_refuse } = total;
  return (
    <ul className="tiles">
      <Tile
        label="Calls"
        value={figure(amountOf(total, CALLS))}
        icon={Activity}
        tone="info"
        href={link(CALLS_PATH)}
      />
      {meter && (
        <Tile
          {...costInWords(total, meter)}
          icon={Coins}
          tone="info"
          href={link(TOTALS, { measure: meter })}
        />
      )}
      <Tile
        label="Denied or held"
        value={figure(denied)}
        icon={ShieldX}
        tone={denied > 0 ? 'bad' : 'plain'}
        href={link(CALLS_PATH, { decision: 'DENIED' })}
      />
      <Tile
        label="Would be refused"
        value={figure(would_refuse)}
        icon={Eye}
        tone={would_refuse > 0 ? 'warn' : 'plain'}
        href={link(CALLS_PATH, { would_refuse: 'true' })}
      />
    </ul>
  );
}

function costInWords(total: Usage, meter: string): { label: string; value: string } {
  const [amount, parts] = [amountOf(total, meter), PARTS_OF_A_DOLLAR.get(meter)];
  const dollars = parts && (amount / parts).toLocaleString('en', { style: 'currency', currency: 'USD' });
  return dollars ? { label: 'Cost', value: dollars } : { label: `Cost in ${meter}`, value: figure(amount) };
}

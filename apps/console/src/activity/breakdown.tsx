import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { sumOf } from '#protocol/wire';
import type { Usage } from '../api/types.ts';
import { Bar } from '../ui/budget.tsx';
import { Text } from '../ui/text.tsx';
import { figure, sentence } from '../ui/words.ts';
import { CALLS_PATH } from './activity-frame.tsx';
import { isPerson, useNamer } from './people.ts';
import { dayInWords, WHOLE_DATE } from './periods.ts';
import { during, type Changes, type Selection } from './selection.ts';
import { amountOf, CALLS, GROUPS, metersOf, type Group } from './usage.ts';

const ROWS_AT_ONCE = 50;
const METERS_SHOWN = 3;

/** With the filter that finds the calls which each one counts. */
const COUNTS = [
  ['permitted', 'Permitted', { decision: 'PERMITTED' }],
  ['denied', 'Denied or held', { decision: 'DENIED' }],
  ['observed', 'Observed', { decision: 'OBSERVED' }],
  ['would_refuse', 'Would refuse', { would_refuse: 'true' }],
] as const;

interface Props {
  rows: Usage[];
  by: Group;
  measure: string;
  selection: Selection;
}

export function Breakdown({ rows, by, measure, selection }: Props): ReactNode {
  const [most, setMost] = useState(ROWS_AT_ONCE);
  const nameOf = useNamer(rows.map(({ key }) => key));
  const total = sumOf('', rows);
  const meters = [...new Set([...metersOf(total).slice(0, METERS_SHOWN), measure])].filter(
    (name) => name !== CALLS,
  );
  const sorted =
    by === 'day' ? rows.toReversed() : rows.toSorted((a, b) => amountOf(b, measure) - amountOf(a, measure));
  const highest = rows.reduce((high, row) => Math.max(high, amountOf(row, measure)), 1);
  const linkTo = (key: string, changes?: Changes): string =>
    selection.link(CALLS_PATH, {
      ...(by === 'day' ? during({ from: key, to: key }) : { [GROUPS[by]]: key }),
      ...changes,
    });
  return (
    <>
      <table className="figures">
        <thead>
          <tr>
            <th scope="col">{sentence(by)}</th>
            <td className="share" />
            {[...COUNTS.map(([, title]) => title), ...meters].map((title) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {sorted.slice(0, most).map((row) => (
            <tr key={row.key}>
              <th scope="row">
                <Link href={linkTo(row.key)}>
                  <Text>
                    {by === 'day'
                      ? dayInWords(row.key, WHOLE_DATE)
                      : by === 'tool'
                        ? row.key
                        : nameOf(row.key)}
                  </Text>
                </Link>
                {by !== 'tool' && isPerson(row.key) && (
                  <small>
                    <Text>{row.key}</Text>
                  </small>
                )}
              </th>
              <td className="share">
                <Bar share={amountOf(row, measure) / highest} tone="info" />
              </td>
              <Figures usage={row} meters={meters} linkTo={(changes) => linkTo(row.key, changes)} />
            </tr>
          ))}
        </tbody>
        {rows.length > 1 && (
          <tfoot>
            <tr>
              <th scope="row">All {figure(rows.length)}</th>
              <td className="share" />
              <Figures
                usage={total}
                meters={meters}
                linkTo={(changes) => selection.link(CALLS_PATH, changes)}
              />
            </tr>
          </tfoot>
        )}
      </table>
      {rows.length > most && (
        <button type="button" className="more" onClick={() => setMost(most * 4)}>
          Show more
        </button>
      )}
    </>
  );
}

interface FiguresProps {
  usage: Usage;
  meters: string[];
  linkTo(changes: Changes): string;
}

function Figures({ usage, meters, linkTo }: FiguresProps): ReactNode {
  return (
    <>
      {COUNTS.map(([name, title, changes]) => (
        <td key={name} data-unit={title.toLowerCase()} className={usage[name] > 0 ? name : 'none'}>
          {usage[name] > 0 ? <Link href={linkTo(changes)}>{figure(usage[name])}</Link> : 0}
        </td>
      ))}
      {meters.map((meter) => {
        const [amount, reserved] = [amountOf(usage, meter), usage.reserved[meter]];
        return (
          <td key={meter} data-unit={meter} className={amount > 0 ? undefined : 'none'}>
            {figure(amount)}
            {reserved ? <small>{figure(reserved)} of it reserved</small> : null}
          </td>
        );
      })}
    </>
  );
}

import { useState, type KeyboardEvent, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Usage } from '../api/types.ts';
import { figure } from '../ui/words.ts';
import { ceilingOf, type Bar } from './bars.ts';
import { amountOf, CALLS } from './usage.ts';

const TICKS = 6;
const brief = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 2 });

/** `look` is a class. Each has a pattern of its own, as well as a colour. */
type Series = { name: string; look: string; of(usage: Usage): number }[];

const DECISIONS: Series = [
  { name: 'permitted', look: 'solid', of: ({ permitted }) => permitted },
  { name: 'observed', look: 'light', of: ({ observed }) => observed },
  { name: 'denied or held', look: 'striped', of: ({ denied }) => denied },
];

function seriesOf(measure: string): Series {
  if (measure === CALLS) return DECISIONS;
  return [
    { name: 'spent', look: 'solid', of: ({ spent }) => spent[measure] ?? 0 },
    { name: 'reserved', look: 'light', of: ({ reserved }) => reserved[measure] ?? 0 },
  ];
}

interface Props {
  label: string;
  bars: Bar[];
  measure: string;
  linkTo(bar: Bar): string;
}

/** A list of links, drawn as bars. It is one stop for Tab, and the arrow keys move within it. */
export function Chart({ label, bars, measure, linkTo }: Props): ReactNode {
  const [focused, setFocused] = useState<string>();
  const series = seriesOf(measure);
  const top = ceilingOf(Math.max(...bars.map(({ usage }) => amountOf(usage, measure))));
  const stop = bars.find(({ from }) => from === focused) ?? bars.at(-1);
  const step = Math.ceil(bars.length / TICKS);
  const inWords = (usage: Usage): string =>
    series.map(({ name, of }) => `${figure(of(usage))} ${name}`).join(', ');
  return (
    <div className="chart">
      <div className="axis" aria-hidden>
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{brief.format(value)}</span>
        ))}
      </div>
      <ol aria-label={label} onKeyDown={moveFocus}>
        {bars.map((bar, at) => (
          <li key={bar.from} className={at < bars.length / 2 ? 'early' : 'late'}>
            <Link
              href={linkTo(bar)}
              aria-label={`${bar.name}: ${inWords(bar.usage)}`}
              tabIndex={bar === stop ? 0 : -1}
              onFocus={() => setFocused(bar.from)}
            >
              {series.map(
                ({ name, look, of }) =>
                  of(bar.usage) > 0 && (
                    <i key={name} className={look} style={{ height: `${(of(bar.usage) / top) * 100}%` }} />
                  ),
              )}
            </Link>
            <div className="readout" aria-hidden>
              <strong>{bar.name}</strong>
              <Legend series={series} usage={bar.usage} />
            </div>
            {(bars.length - 1 - at) % step === 0 && <small aria-hidden>{bar.tick}</small>}
          </li>
        ))}
      </ol>
      <Legend series={series} />
    </div>
  );
}

function Legend({ series, usage }: { series: Series; usage?: Usage }): ReactNode {
  return (
    <div className="legend" aria-hidden>
      {series.map(({ name, look, of }) => (
        <span key={name}>
          <i className={look} /> {usage && figure(of(usage))} {name}
        </span>
      ))}
    </div>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const links = [...event.currentTarget.querySelectorAll('a')];
  const at = links.findIndex((link) => link === event.target);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: links.length - 1 }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  links[to]?.focus();
}

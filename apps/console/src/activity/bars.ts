import { sumOf } from '#protocol/wire';
import type { Usage } from '../api/types.ts';
import { dayAfter, dayInWords, daysBetween, monthOf, WHOLE_DATE, type Days } from './periods.ts';

const MOST_DAYS = 92;

export interface Bar extends Required<Days> {
  name: string;
  /** For the axis. */
  tick: string;
  usage: Usage;
}

/** One for each day of the period, with calls or not. A long period has one for each month, from its first call on. */
export function barsOf(byDay: Usage[], period: Days, today: string): { unit: string; bars: Bar[] } {
  const [first = today, last = today] = [byDay[0]?.key, byDay.at(-1)?.key];
  const latest = last > today ? last : today;
  const to = period.to && period.to < latest ? period.to : latest;
  const from = period.from && daysBetween(period.from, to) < MOST_DAYS ? period.from : first;
  const isDaily = daysBetween(from, to) < MOST_DAYS;
  const bars: Bar[] = [];
  for (let start = from; start <= to;) {
    const end = isDaily ? start : ([monthOf(start).to, to].sort()[0] ?? to);
    const rows = byDay.filter(({ key }) => key >= start && key <= end);
    bars.push({
      from: start,
      to: end,
      name: dayInWords(start, isDaily ? WHOLE_DATE : { month: 'long', year: 'numeric' }),
      tick: dayInWords(
        start,
        isDaily ? { day: 'numeric', month: 'short' } : { month: 'short', year: 'numeric' },
      ),
      usage: sumOf(start, rows),
    });
    start = dayAfter(end);
  }
  return { unit: isDaily ? 'day' : 'month', bars };
}

/** The top of the axis: a round figure whose half is whole. */
export function ceilingOf(highest: number): number {
  const size = 10 ** Math.floor(Math.log10(Math.max(1, highest)));
  const steps = [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((step) => Math.round(step * size));
  return steps.find((top) => top >= highest && top % 2 === 0) ?? highest;
}

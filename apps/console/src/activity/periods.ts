// Days are in UTC and written like 2026-03-19, as the Oracle's totals have them.
const DAY_MS = 86_400_000;

/** Both ends are included. One that is missing is open. */
export interface Days {
  from?: string;
  to?: string;
}

export const DEFAULT_PERIOD = '30d';

export const PERIODS = new Map<string, { label: string; days(today: string): Days }>([
  ['today', { label: 'Today', days: (today) => ({ from: today, to: today }) }],
  [
    'yesterday',
    { label: 'Yesterday', days: (today) => ({ from: dayAfter(today, -1), to: dayAfter(today, -1) }) },
  ],
  ['7d', { label: 'Last 7 days', days: (today) => ({ from: dayAfter(today, -6), to: today }) }],
  ['30d', { label: 'Last 30 days', days: (today) => ({ from: dayAfter(today, -29), to: today }) }],
  ['90d', { label: 'Last 90 days', days: (today) => ({ from: dayAfter(today, -89), to: today }) }],
  ['month', { label: 'This month', days: (today) => ({ from: monthOf(today).from, to: today }) }],
  ['last-month', { label: 'Last month', days: (today) => monthOf(dayAfter(monthOf(today).from, -1)) }],
  ['all', { label: 'All time', days: () => ({}) }],
]);

export function dayAfter(day: string, days = 1): string {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

export function daysBetween(from: string, to: string): number {
  return (Date.parse(to) - Date.parse(from)) / DAY_MS;
}

export function monthOf(day: string): Required<Days> {
  const from = `${day.slice(0, 7)}-01`;
  return { from, to: dayAfter(`${dayAfter(from, 31).slice(0, 7)}-01`, -1) };
}

export function dayInWords(day: string, parts: Intl.DateTimeFormatOptions): string {
  return new Date(day).toLocaleDateString('en-GB', { ...parts, timeZone: 'UTC' });
}

export const WHOLE_DATE = { weekday: 'short', day: 'numeric', month: 'short', year: 'numeric' } as const;

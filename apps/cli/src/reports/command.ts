import { InvalidArgumentError, Option, type Command } from 'commander';
import { throwPrintable } from '../shared/terminal.ts';
import { GROUPS } from './options.ts';

const DECISIONS = ['permitted', 'denied', 'observed'];

const HELP = `
A time is yesterday, today, "last month", 7d (ago), 2026-03-19 or "2026-03-19 14:30". A day counts
whole, in --until too. It calls the Oracle at ORACLE_URL with the key in ORACLE_API_KEY, and reads
only what that key may read. See docs/guides/adopting.md.
`;

export function addReportCommands(program: Command): void {
  selecting(program, 'suggest', 'propose the least scope, tools and budget for the calls that were made')
    .option('--headroom <percent>', 'what a budget adds to the largest run; 50 unless told', percent)
    .option('--one-root', "one proposal for all people's roots, and not one for each")
    .addOption(
      new Option('--replay <file>', 'try what --json printed, as you have edited it').conflicts([
        'headroom',
        'oneRoot',
      ]),
    )
    .addHelpText('after', `${HELP}\n  trust-oracle suggest --person user://example.com/ada --since 7d`)
    .action(async (options) => (await import('./suggest.ts')).runSuggest(options).catch(throwPrintable));

  listing(program, 'usage', 'total the calls and what they cost')
    .addOption(new Option('--by <group>', 'what a row is').choices(Object.keys(GROUPS)).default('person'))
    .addHelpText('after', `${HELP}\n  trust-oracle usage --on "last month" --by agent --csv`)
    .action(async (options) => (await import('./usage.ts')).showUsage(options).catch(throwPrintable));

  listing(program, 'actions', 'list the calls, oldest first')
    .option('--external-id <id>', 'only the call with this tool-call id', once)
    .addHelpText('after', `${HELP}\n  trust-oracle actions --on yesterday --scope files:hr/payroll.csv`)
    .action(async (options) => (await import('./actions.ts')).showActions(options).catch(throwPrintable));
}

function selecting(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option('--person <who>', 'only their chains: a URI, an id, an email address, or "me"', once)
    .option('--chain <id>', 'only the chain of this agent', once)
    .option('--since <time>', 'from this time on', once)
    .option('--until <time>', 'up to this time', once)
    .addOption(
      new Option('--on <period>', 'in this day, week or month').argParser(once).conflicts(['since', 'until']),
    )
    .option('--time-zone <name>', "such as UTC or Europe/Berlin; this machine's unless told")
    .option('--json', 'print JSON');
}

function listing(program: Command, name: string, description: string): Command {
  return selecting(program, name, description)
    .addOption(new Option('--csv', 'print CSV').conflicts('json'))
    .option('--tool <name>', 'only calls to this tool', once)
    .option('--decision <word>', 'only calls that were permitted, denied or observed', decision)
    .option(
      '--scope <token>',
      'only calls that touched something it covers; with no verb, by any verb',
      once,
    );
}

/** Commander would keep only the last, and the answer would silently leave out the first. */
function once(given: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give this option once.');
  if (given.trim() === '') throw new InvalidArgumentError('It is empty.');
  return given.trim();
}

function decision(given: string, earlier?: string): string {
  const word = once(given, earlier).toLowerCase();
  if (!DECISIONS.includes(word)) throw new InvalidArgumentError('Write permitted, denied or observed.');
  return word.toUpperCase();
}

function percent(given: string): number {
  if (!/^\d{1,6} ?%?$/.test(given)) throw new InvalidArgumentError('Write a whole percentage, such as 25.');
  return Number.parseInt(given, 10);
}

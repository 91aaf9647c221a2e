import { InvalidArgumentError, Option, type Command } from 'commander';
import { throwPrintable } from '../shared/terminal.ts';

const MODES = ['enforce', 'review', 'record'];

const SETTINGS = '\nIt calls the Oracle at ORACLE_URL as the principal whose key is in ORACLE_API_KEY.';

export function addManagementCommands(program: Command): void {
  const principals = program.command('principal').description('manage principals');
  limiting(managing(principals, 'add <uri>', 'register a principal, and print its API key'))
    .addOption(
      new Option(
        '--type <type>',
        'unless told: a service for service://, a role for role://, and a human for user://',
      ).choices(['human', 'organizational_role', 'service']),
    )
    .option('--grant <token...>', 'the most that its chains can hold')
    .option('--role <role...>', 'admin, reviewer, auditor, forensics, monitor, verifier or delegate', words)
    .addOption(
      new Option('--coherence-mode <mode>', "of the purpose check; the zone's unless told").choices(MODES),
    )
    .action(safely(async (uri, options) => (await import('./principals.ts')).addPrincipal(uri, options)));
  limiting(managing(principals, 'set <uri-or-id>', 'change a principal'))
    .option('--grant <token...>', 'tokens to add to its grants; none is taken away')
    .addOption(
      new Option(
        '--coherence-mode <mode>',
        'of the purpose check, in all its chains; "zone" clears it',
      ).choices([...MODES, 'zone']),
    )
    .option('--dry-run', 'only count the agents that would lose checks, tokens or authority')
    .option('-y, --yes', 'go ahead even if some would')
    .action(safely(async (name, options) => (await import('./principals.ts')).setPrincipal(name, options)));
  managing(principals, 'show <uri-or-id>', 'show a principal and the terms that bind it; "me" is you').action(
    safely(async (name, options) => (await import('./principals.ts')).showPrincipal(name, options)),
  );

  const budgets = program.command('budget').description("show or raise an agent's budget");
  managing(budgets, 'show <agent-id>', 'show what an agent and all below it have used').action(
    safely(async (id, options) => (await import('./budgets.ts')).showBudget(id, options)),
  );
  managing(budgets, 'raise <agent-id>', 'raise a budget that you set')
    .requiredOption('--to <meter=limit...>', 'the new limits, such as usd_cents=2000', limits)
    .option('--reason <text>', 'why; it goes into the ledger')
    .action(safely(async (id, options) => (await import('./budgets.ts')).raiseBudget(id, options)));

  const monitors = program.command('monitor').description("manage the SDK's monitors");
  managing(monitors, 'add <uri>', 'register a monitor with a new key, and print its ORACLE_MONITOR').action(
    safely(async (uri, options) => (await import('./principals.ts')).addMonitor(uri, options)),
  );

  managing(
    program,
    'tree [agent-id]',
    'show an agent and all below it, or every chain that you may read',
  ).action(safely(async (id, options) => (await import('./tree.ts')).showTree(id, options)));

  ordering(program, 'narrow <agent-id>', "cap an agent's scope; those below that no longer fit enter grace")
    .requiredOption('--scope <token...>', 'the cap')
    .option('-y, --yes', 'go ahead even if a token looks mistyped')
    .action(safely(async (id, options) => (await import('./orders.ts')).narrow(id, options)));

  ordering(
    program,
    'revoke <agent-id>',
    'suspend an agent, and take all authority from those below it',
  ).action(safely(async (id, options) => (await import('./orders.ts')).revoke(id, options)));

  managing(program, 'review [id]', 'list the held intents and pending approvals, show one, or decide it')
    .addOption(new Option('--approve', 'bind the intent, or vote for the approval').conflicts('reject'))
    .option('--reject', 'deny it, or vote against it')
    .option('--note <text>', 'why; it goes into the ledger')
    .action(safely(async (id, options) => (await import('./review.ts')).review(id, options)));

  managing(program, 'calibrate', "refit the purpose check on this zone's reviews, and show before and after")
    .addOption(new Option('--apply', 'use the refit from now on').conflicts('reset'))
    .option('--reset', 'go back to the shipped calibration')
    .action(async (options) => (await import('./calibrate.ts')).calibrate(options));
}

function managing(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--json', 'print JSON')
    .addHelpText('after', SETTINGS);
}

function ordering(parent: Command, usage: string, description: string): Command {
  return managing(parent, usage, description)
    .requiredOption('--reason <text>', 'why; it goes into the ledger')
    .option('--grace <seconds>', "the time to declare again; the zone's unless told", seconds)
    .option('--dry-run', 'only say who would be hit');
}

function limiting(command: Command): Command {
  return command
    .option(
      '--terms <json-or-file>',
      'terms that bind all its chains, in place of the old; "none" clears them',
    )
    .addOption(
      new Option('--policy <name>', 'a named policy to add to its terms').choices(['hold_exfiltration']),
    )
    .option('--budget <meter=limit...>', 'limits that all its chains share, such as usd_cents=5000', limits)
    .addOption(
      new Option('--budget-period <period>', 'when that budget renews, in UTC').choices([
        'day',
        'week',
        'month',
        'none',
      ]),
    );
}

function limits(given: string, earlier: Record<string, number> = {}): Record<string, number> {
  const pairs = given.split(/,(?=\s*[a-z])/i).map((pair) => {
    const [, meter, limit] = /^\s*([^=\s]+)\s*=\s*(\d+)\s*$/.exec(pair) ?? [];
    if (!meter) throw new InvalidArgumentError('Write a meter and a whole number, as in usd_cents=5000.');
    return [meter, Number(limit)];
  });
  return { ...earlier, ...Object.fromEntries(pairs) };
}

function words(given: string, earlier: string[] = []): string[] {
  return [...earlier, ...given.split(/[\s,]+/).filter(Boolean)];
}

function seconds(given: string): number {
  if (!/^\d+$/.test(given)) throw new InvalidArgumentError('Write a whole number of seconds.');
  return Number(given);
}

/** Escapes the action's errors for the terminal. */
function safely<Arguments extends unknown[]>(
  action: (...given: Arguments) => Promise<void>,
): (...given: Arguments) => Promise<void> {
  return (...given) => action(...given).catch(throwPrintable);
}

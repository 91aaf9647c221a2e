import type { Command } from 'commander';
import { wholeNumber } from '../audit/command.ts';
import { throwPrintable } from '../shared/terminal.ts';
import type { GuardOptions } from './options.ts';

const HELP = `
Run it in the project's folder, with ORACLE_URL and your ORACLE_API_KEY. Unless that key is an admin's,
ORACLE_MONITOR is needed too. See docs/guides/guard.md.

  trust-oracle guard -- claude
  trust-oracle guard --allow RUN:shell -- claude -p "Fix the failing test"`;

export function addGuardCommand(program: Command): void {
  program
    .command('guard')
    .description('run Claude Code under a chain of your own, with rights for each sub-agent')
    .usage('[options] -- claude [arguments]')
    .argument('<command...>', 'Claude Code, with its own arguments')
    .option('--rights <file>', 'the rights file; .trust-oracle.json in this folder unless told')
    .option('--allow <token...>', "add to the main agent's scope, as in RUN:shell")
    .option('--mount <name=folder...>', 'another folder that its file tools may use')
    .option('--wait <seconds>', 'how long a held task or call waits for a person', seconds, 120)
    .option('--observe', 'run what the rights would refuse, and record that; or set ORACLE_OBSERVE=1')
    .option('--no-observe', 'enforce, whatever ORACLE_OBSERVE says')
    .option('--receipt <file>', "where to save the run's receipt; in the data folder unless told")
    .addHelpText('after', HELP)
    .action(async (command: string[], options: GuardOptions) => {
      process.exitCode = await (await import('./run.ts')).runGuard(command, options).catch(throwPrintable);
    });
}

function seconds(given: string): number {
  return given === '0' ? 0 : wholeNumber(given);
}

#!/usr/bin/env node
import { Command } from 'commander';
import { addArchiveCommand } from './archive.ts';
import { addAttestCommands } from './attest/command.ts';
import { addAuditCommand } from './audit/command.ts';
import { addGuardCommand } from './guard/command.ts';
import { addKeysCommand } from './keys.ts';
import { addManagementCommands } from './manage/command.ts';
import { addMcpCommand } from './mcp/command.ts';
import { addReportCommands } from './reports/command.ts';
import { addRestoredCommand } from './restored.ts';
import { messageOf } from './shared/errors.ts';
import { VERSION } from './shared/version.ts';
import { addThrowawayCommand } from './throwaway/command.ts';
import { addVerifyCommand } from './verify/command.ts';

// Each command is imported when it is called, so that --help need not load the server.
const program = new Command('trust-oracle')
  .description('Governs AI agents that spawn other agents.')
  .version(VERSION)
  .showHelpAfterError();

program
  .command('serve')
  .description('run the service; settings come from the environment (docs/reference/configuration.md)')
  .action(async () => (await import('./serve.ts')).serve());

program
  .command('demo')
  .description('watch a chain grow, refuse an attack, narrow, spend and be judged, on a throwaway Oracle')
  .option('--keep', 'then add sample data, and keep running so that you can explore the console')
  .action(async (options) => (await import('./demo/index.ts')).demo(options));

program
  .command('reset-admin-key')
  .description('void the admin key and print a new one; give it the same settings as serve')
  .action(async () => {
    const { resetAdminKey, Settings } = await import('#oracle');
    console.log(await resetAdminKey(new Settings(process.env)));
  });

addThrowawayCommand(program);
addAttestCommands(program);
addVerifyCommand(program);
addAuditCommand(program);
addKeysCommand(program);
addRestoredCommand(program);
addArchiveCommand(program);
addManagementCommands(program);
addReportCommands(program);
addMcpCommand(program);
addGuardCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`trust-oracle: ${messageOf(error)}`);
  process.exitCode = 1;
}

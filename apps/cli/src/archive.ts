import type { Command } from 'commander';
import type { ArchiveCommands, ArchiveStatus, Walk } from '#oracle';

export function addArchiveCommand(program: Command): void {
  const archive = program
    .command('archive')
    .description(
      "look after the ledger's archive; give it the same settings as serve (docs/guides/archive.md)",
    );
  archive
    .command('status')
    .description('show what is archived, and try the store')
    .action(async () => showStatus(await run((commands) => commands.status())));
  archive
    .command('verify')
    .description('read every object, and check its entries against the Merkle tree')
    .action(async () => showWalk('verified', await run((commands) => commands.verify())));
  archive
    .command('copy')
    .description(
      'write every object that ORACLE_ARCHIVE_URL lacks, or holds under the name of an earlier log',
    )
    .option('--from <url>', 'the folder or bucket that has them, if it is another')
    .action(async ({ from }: { from?: string }) =>
      showWalk('copied', await run((commands) => commands.copy(from))),
    );
  archive
    .command('recall')
    .description('bring every archived entry back into the database')
    .action(async () => {
      showWalk('brought back', await run((commands) => commands.recall()));
      console.log(
        'The database needs no archive now. Keep the objects for as long as you keep older backups.',
      );
    });
}

async function run<Result>(work: (commands: ArchiveCommands) => Promise<Result>): Promise<Result> {
  const { onArchive, Settings } = await import('#oracle');
  return onArchive(new Settings(process.env), work);
}

function showStatus({
  location,
  fault,
  entries,
  ledgerSize,
  logs,
  origin,
  erasuresPending,
}: ArchiveStatus): void {
  console.log(`Store: ${location ?? 'none'}${location && !fault ? ', which can be written and read' : ''}`);
  console.log(`Archived entries: ${entries} of ${ledgerSize}`);
  for (const log of logs) {
    const note = log.origin === origin ? '' : ', from before a restore';
    console.log(`Objects in ${log.origin}/: ${log.objects} (${(log.bytes / 1e6).toFixed(2)} MB)${note}`);
  }
  console.log(`Objects that wait for an erasure: ${erasuresPending}`);
  if (fault) throw new Error(fault);
}

function showWalk(done: string, { objects, faults }: Walk): void {
  console.log(`Objects ${done}: ${objects}`);
  for (const fault of faults) console.error(fault);
  if (faults.length > 0) throw new Error(`Objects that are missing or damaged: ${faults.length}`);
}

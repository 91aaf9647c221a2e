import { InvalidArgumentError, Option, type Command } from 'commander';
import { throwPrintable } from '../shared/terminal.ts';
import type { McpOptions } from './options.ts';

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

const HELP = `
The first start needs ORACLE_URL, and your own or an admin's ORACLE_API_KEY. The same command then
carries on with the same address, token and budget. See docs/guides/mcp.md.

  trust-oracle mcp init
  trust-oracle mcp --preset filesystem --mount q4="./Q4 Reports" --read-only --calls 100 --ttl 30d`;

export function addMcpCommand(program: Command): void {
  const mcp = program
    .command('mcp')
    .description('put MCP servers behind the gate, and print the config for its client')
    .addOption(new Option('--preset <name>', 'a server that comes with this package').choices(['filesystem']))
    .option('--mount <name=folder>', 'a folder for the preset; repeat it for more', collect)
    .option('--read-only', 'let no agent write to the folders')
    .addOption(
      new Option('--config <file>', 'a mapping of stdio or Streamable HTTP servers').conflicts([
        'preset',
        'mount',
        'readOnly',
      ]),
    )
    .option('--calls <count>', 'the budget of calls; unlimited unless told', upTo(Number.MAX_SAFE_INTEGER))
    .option(
      '--ttl <duration>',
      "how long the grant lasts, as in 90m, 12h or 30d; the zone's default unless told",
      duration,
    )
    .option('--name <name>', "the server's name in the client's config")
    .option('--new-grant', 'end the grant that this command made before, and make another')
    .option('--any-agent', "serve any agent that has a token, within its own scope and not the grant's")
    .option('--no-any-agent', "serve only the grant's token")
    .option('--setup', 'only make the grant, for a client that starts the monitor itself')
    .option('--observe', 'run every call, and only record what the gate would say; or set ORACLE_OBSERVE=1')
    .option('--no-observe', 'enforce, whatever ORACLE_OBSERVE says')
    .addOption(
      new Option('--stdio', 'serve the client that started it, on standard input and output').conflicts([
        'host',
        'port',
        'publicUrl',
        'json',
        'newGrant',
        'setup',
      ]),
    )
    .option('--host <address>', 'where to listen', '127.0.0.1')
    .option('--port <port>', '0 picks one, and keeps to it at later starts', upTo(65_535), 0)
    .option('--public-url <url>', 'the address that clients use, behind a proxy', httpUrl)
    .option('--json', "print only the client's config")
    .addHelpText('after', HELP)
    .action(async (options: McpOptions) => {
      const run = options.setup ? (await import('./setup.ts')).setUp : (await import('./run.ts')).runMonitor;
      await run(options).catch(throwPrintable);
    });

  // Commander gives an option to the outermost command that has it.
  mcp
    .command('init')
    .description("start the servers of an MCP client's config, and draft a mapping to review")
    .argument('[file]', "the client's config; looked for in the usual places unless told")
    .option('--out <file>', 'where to write the mapping; in the data folder unless told')
    .option('--read-only', 'draft a grant of the reading tools alone')
    .option('--json', "print the mapping's path, the next command and the client's config as JSON")
    .action(async (file: string | undefined, _options, command: Command) => {
      assertOnly(['readOnly', 'json'], mcp);
      await (await import('./mapping/init.ts')).init(file, command.optsWithGlobals()).catch(throwPrintable);
    });

  mcp
    .command('accept')
    .description('show the tools that are new or have changed, and pin them in the mapping')
    .argument('<mapping>', 'the file that you give to --config')
    .argument('[tools...]', 'only these, as clients know them')
    .option('--yes', 'do not ask')
    .action(async (mapping: string, tools: string[], options) => {
      assertOnly([], mcp);
      await (await import('./mapping/accept.ts')).accept(mapping, tools, options).catch(throwPrintable);
    });
}

/** A subcommand would silently ignore the monitor's own options, such as a limit or the file to read. */
function assertOnly(allowed: string[], mcp: Command): void {
  const stray = mcp.options.find(
    (option) =>
      mcp.getOptionValueSource(option.attributeName()) === 'cli' && !allowed.includes(option.attributeName()),
  );
  if (stray) throw new Error(`${stray.long} is not an option of mcp ${mcp.args[0]}. See its --help.`);
}

function collect(given: string, earlier: string[] = []): string[] {
  return [...earlier, given];
}

function upTo(most: number): (given: string) => number {
  return (given) => {
    if (/^\d+$/.test(given) && Number(given) <= most) return Number(given);
    throw new InvalidArgumentError(`Write a whole number from 0 to ${most}.`);
  };
}

function duration(given: string): number {
  const [, count, unit = ''] = /^([1-9]\d{0,8})([a-z])$/.exec(given) ?? [];
  const seconds = SECONDS[unit];
  if (!seconds) throw new InvalidArgumentError('Write a whole number with s, m, h or d, as in 30d.');
  return Number(count) * seconds;
}

function httpUrl(given: string): string {
  if (/^https?:\/\//.test(given) && URL.canParse(given)) return given;
  throw new InvalidArgumentError('Write it like https://files.example.com/mcp.');
}

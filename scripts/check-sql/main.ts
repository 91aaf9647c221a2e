// Checks every hand-written statement of the service against a migrated database, and that it is in the right place.
// Run it from the repository's root. Given files, it checks those alone.
// With --verbose it lists the fragments that are only checked name by name.
import { parseArgs } from 'node:util';
import postgres from 'postgres';
import ts from 'typescript';
import { withMigratedDatabase } from '../migrated-database.ts';
import { checkSql } from './check.ts';
import { SERVICE, straysIn } from './strays.ts';
import { locationOf, sqlTemplatesIn, type Template } from './templates.ts';

const { values, positionals } = parseArgs({
  options: { verbose: { type: 'boolean' } },
  allowPositionals: true,
});
const paths = positionals.length > 0 ? positionals : ts.sys.readDirectory(SERVICE, ['.ts'], ['generated']);
const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
const configPath = `${process.cwd()}/tsconfig.json`;
const { options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd(), undefined, configPath);
const program = ts.createProgram(paths, options);
const types = program.getTypeChecker();

const files = paths.flatMap((path) => program.getSourceFile(path) ?? []);
const byFile = files.map((file) => ({ file, templates: sqlTemplatesIn(file, types) }));
const templates = byFile.flatMap((found) => found.templates);
if (templates.length === 0) throw new Error('Found no SQL to check.');

const strays = byFile.flatMap((found) => straysIn(found.file, found.templates));

const reports: Awaited<ReturnType<typeof checkSql>>[] = [];
const check = (chosen: Template[]) => async (url: string) => {
  const sql = postgres(url, { max: 1 });
  reports.push(await checkSql(sql, types, chosen).finally(() => sql.end()));
};
// An upgrade step reads tables that are gone once it has run.
const isInStep = (template: Template): boolean => locationOf(template).includes('store/upgrade/steps/');
const others = templates.filter((template) => !isInStep(template));
await withMigratedDatabase(check(others), check(templates.filter(isInStep)));
const faults = reports.flatMap((report) => report.faults);
const checkedByName = reports.flatMap((report) => report.checkedByName);
const parsed = reports.reduce((sum, report) => sum + report.parsed, 0);

if (values.verbose) console.log(checkedByName.map(locationOf).join('\n'));
for (const fault of [...faults, ...strays]) console.error(fault);
console.log(`${parsed} statements and fragments parsed; ${checkedByName.length} checked name by name.`);
process.exitCode = faults.length + strays.length > 0 ? 1 : 0;

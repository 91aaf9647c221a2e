// npm run bench -- [NAME...] [--quick] [--against CHECKOUT]. docs/internals/performance.md has the method.
import { existsSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { inArena } from './arena.ts';
import { calls } from './calls.ts';
import { cpu } from './cpu.ts';
import { declaration } from './declaration.ts';
import { flatness } from './flatness.ts';
import { floods } from './floods.ts';
import { history } from './history.ts';
import { memory } from './memory.ts';
import { offline } from './offline.ts';
import { hasOpenFga } from './openfga.ts';
import { commandIn } from './oracle.ts';
import { revocation } from './revocation.ts';
import { scale, standing } from './scale.ts';
import { storage } from './storage.ts';
import { throughput } from './throughput.ts';
import { vaultVersion } from './vault.ts';

const BENCHMARKS = new Map(
  Object.entries({
    throughput,
    cpu,
    calls,
    declaration,
    revocation,
    flatness,
    floods,
    history,
    offline,
    scale,
    standing,
    storage,
    memory,
  }),
);
const FULL = { rounds: 5, seconds: 3, shrink: 1 };
const QUICK = { rounds: 1, seconds: 1, shrink: 100 };

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { quick: { type: 'boolean' }, against: { type: 'string' } },
});
const unknown = positionals.find((name) => !BENCHMARKS.has(name));
if (unknown !== undefined) {
  console.error(
    `There is no benchmark called ${unknown}. Choose from: ${[...BENCHMARKS.keys()].join(', ')}.`,
  );
  process.exit(1);
}
if (values.against !== undefined && !existsSync(commandIn(values.against))) {
  console.error(`--against must name a checkout that is built. There is no ${commandIn(values.against)}.`);
  process.exit(1);
}

const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
const vault = vaultVersion() ?? 'There is no vault on the PATH';
const openFga = hasOpenFga() ? 'OpenFGA' : 'There is no openfga on the PATH';
console.log(`${machine}. Node ${process.version}. ${vault}. ${openFga}.`);
if (values.quick) console.log('A quick run only shows that the benchmarks work. Its figures mean little.');

for (const [name, benchmark] of BENCHMARKS) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  console.log(`\n## ${name}\n`);
  await inArena(values.quick ? QUICK : FULL, values.against, benchmark);
}

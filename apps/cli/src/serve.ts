import { once } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { progressBar } from '#coherence';
import { Settings, startOracle, type RunningOracle } from '#oracle';
import { interruption } from './shared/interruption.ts';

export async function serve(): Promise<void> {
  // While the heap is small, V8 takes a request's rows for long-lived, and from then on makes them where only a full
  // collection frees them. That makes every other collection five times as slow.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const settings = new Settings(process.env);
  const signal = interruption();
  try {
    const oracle = await startOracle(settings, { onModelProgress: progressBar(process.stdout), signal });
    console.log(welcome(oracle, settings));
    if (!signal.aborted) await once(signal, 'abort');
    await oracle.stop();
  } catch (error) {
    if (Object(error).name !== 'AbortError') throw error;
  }
}

function welcome(oracle: RunningOracle, settings: Settings): string {
  const { env, dataDir, servesApi } = settings;
  const { evaluator, absence } = oracle.coherence;
  const facts = [
    `Trust Oracle is listening on ${oracle.url}`,
    '',
    `  Zone       ${oracle.zone}`,
    `  Database   ${env.DATABASE_URL ? 'DATABASE_URL' : `a private PostgreSQL in ${dataDir}`}`,
    `  Queue      ${oracle.queue}`,
    `  Role       ${env.ORACLE_ROLE}`,
  ];
  if (!servesApi) return ['', ...facts, ''].join('\n');
  const model = evaluator ?? `no model, so intents with a new purpose are held for review: ${absence}`;
  return [
    '',
    ...facts,
    `  Coherence  ${model}`,
    '',
    ...adminKeyLines(oracle, settings),
    '',
    ...nextSteps(oracle),
    '',
  ].join('\n');
}

function adminKeyLines({ newAdminKey }: RunningOracle, { env }: Settings): string[] {
  if (newAdminKey)
    return ['The admin key is shown this once. Keep it:', '', `  export ADMIN_KEY=${newAdminKey}`];
  if (env.ORACLE_ADMIN_KEY) return ['The admin key is the one in ORACLE_ADMIN_KEY.'];
  return [
    'The admin key was shown at the first start. `npx --no trust-oracle reset-admin-key` makes a new one.',
  ];
}

function nextSteps({ publicUrl }: RunningOracle): string[] {
  return [
    `Next, sign in at ${publicUrl}/console/, try the API at ${publicUrl}/docs, or register a person:`,
    '',
    `  curl ${publicUrl}/v1/principals -H "Authorization: Bearer $ADMIN_KEY" \\`,
    `    -H 'Content-Type: application/json' \\`,
    `    -d '{"principal": "user://example.com/analyst", "type": "human", "grants": ["READ:crm"]}'`,
    '',
    'Ctrl-C stops everything.',
  ];
}

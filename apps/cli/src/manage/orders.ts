import { UnavailableError, type Cascade, type RevokeRequest } from '#sdk';
import { connect } from './client.ts';
import { confirm } from './confirm.ts';
import { print, type Format } from '../shared/terminal.ts';
import { tokenList } from './token-list.ts';

interface OrderOptions extends Format {
  reason: string;
  grace?: number;
  dryRun?: boolean;
}

interface NarrowOptions extends OrderOptions {
  scope: string[];
  yes?: boolean;
}

/** A narrowing cannot be undone, so one that looks mistyped is confirmed first. */
export async function narrow(id: string, options: NarrowOptions): Promise<void> {
  const { agents } = connect();
  const request = { ...requestOf(options), scope: tokenList(options.scope) };
  if (!options.dryRun && !options.yes) {
    const foreseen = await agents.narrow(id, { ...request, dry_run: true }).catch(withoutPreview);
    const doubt = foreseen.unmatched?.length ? mismatchOf(foreseen) : listWithin(request.scope);
    if (doubt) {
      const warning = `${doubt} The agent would keep ${keptBy(foreseen)}, and this cannot be undone.`;
      await confirm(warning, 'Narrow it all the same?');
    }
  }
  const cascade = await agents.narrow(id, request);
  report(options, cascade, `narrowed to ${keptBy(cascade)}`);
}

/** Under load a dry run is turned away before a real narrowing is. */
function withoutPreview(error: Error): never {
  if (!(error instanceof UnavailableError) || error.status === undefined) throw error;
  throw new Error(`${error.message} Nothing has changed. Add --yes to narrow with no dry run first.`);
}

/** `READ:crm:revenue,deals` is one token, and lies within `READ:crm`. A comma in a path or before a space is a name's own. */
function listWithin(scope: string[]): string | undefined {
  const token = scope.find((given) => /^[^/]*,\S/.test(given));
  return token && `${token} names one thing with a comma in its name. For several, write each token in full.`;
}

function keptBy({ kept = [] }: Cascade): string {
  return kept.join(', ') || 'nothing';
}

function mismatchOf({ unmatched = [] }: Cascade): string {
  const advice = unmatched.some((token) => token.normalize('NFC') !== token.normalize('NFD'))
    ? ' A name must also be in the same Unicode form, composed (NFC) or decomposed (NFD).'
    : '';
  return `Nothing that the agent holds matches ${unmatched.join(', ')}.${advice}`;
}

export async function revoke(id: string, options: OrderOptions): Promise<void> {
  report(options, await connect().agents.revoke(id, requestOf(options)), 'revoked');
}

function requestOf({ reason, grace, dryRun }: OrderOptions): RevokeRequest {
  return { reason, grace_seconds: grace, dry_run: dryRun };
}

function report(format: Format, cascade: Cascade, what: string): void {
  const lost = cascade.lost?.length ? [`Lost, wholly or in part: ${cascade.lost.join(', ')}`] : [];
  const mismatch = cascade.unmatched?.length ? [mismatchOf(cascade)] : [];
  print(format, cascade, [...outcomeLines(cascade, what), ...lost, ...mismatch]);
}

function outcomeLines(cascade: Cascade, what: string): string[] {
  const { id, agent_id, deadline, dry_run } = cascade;
  if (cascade.repeated) return repeatLines(cascade, what);
  if (dry_run)
    return [`Dry run: nothing changed. Agent ${agent_id} would be ${what}.`, ...reachLines(cascade)];
  return [`Agent ${agent_id} is ${what} (cascade ${id}).`, `Grace for those below it ends at ${deadline}.`];
}

function repeatLines(
  { id, agent_id, actor, reason, dry_run, reason_recorded }: Cascade,
  what: string,
): string[] {
  const recorded = dry_run
    ? 'The order would only record your reason.'
    : `Your reason is on record (cascade ${id}).`;
  return [
    `${dry_run ? 'Dry run: nothing' : 'Nothing'} changed. Agent ${agent_id} was ${what} already, by ${actor}: ${reason}`,
    reason_recorded ? recorded : 'A new reason is not recorded: you have added too many to that order.',
  ];
}

function reachLines({ kind, affected, affected_ids = [], impact }: Cascade): string[] {
  const unlisted = (affected ?? 0) - affected_ids.length;
  return [
    `Agents below it that would lose authority: ${impact?.exact === false ? 'at least ' : ''}${affected}`,
    ...affected_ids.map((hit) => `  ${hit}`),
    ...(unlisted > 0 ? [`  and ${unlisted} more`] : []),
    ...(kind === 'revoke' && affected ? ['It could be reinstated, but they could not be brought back.'] : []),
  ];
}

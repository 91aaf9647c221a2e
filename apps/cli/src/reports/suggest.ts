import { gapsIn, gatherRecords, Proposal, replay, suggest, type RecordSource } from '#protocol/authority';
import { formatPath } from '#protocol/wire';
import { messageOf } from '../shared/errors.ts';
import { readText } from '../shared/saved-files.ts';
import { print } from '../shared/terminal.ts';
import type { SuggestOptions } from './options.ts';
import { grantsOf } from './people.ts';
import { actionsIn, selectionOf, type Selection } from './selection.ts';
import { replayLines, suggestionLines } from './suggestion-text.ts';
import { describeRange, queryOf } from './times.ts';

export async function runSuggest(options: SuggestOptions): Promise<void> {
  const edited = options.replay === undefined ? undefined : await readProposal(options.replay);
  const selection = await selectionOf(options);
  const records = await gatherRecords(sourceOf(selection));
  const suggestion = edited
    ? undefined
    : suggest(records, { headroomPercent: options.headroom, oneRoot: options.oneRoot });
  const replayed = replay(edited ?? { agents: suggestion?.agents ?? [] }, records);
  const heading = describeRange(selection.range);
  const notes = gapsIn(records, selection.range.since?.toMillis());
  if (replayed.calls === 0) {
    const advice = 'Run your agents with ORACLE_OBSERVE=1 first, or widen the filters.';
    throw new Error(
      [heading, ...notes, 'You can read no observed or permitted call among them.', advice].join(' '),
    );
  }
  if (options.json) console.error(heading);
  print(options, { ...queryOf(selection.range), notes, ...suggestion, replay: replayed }, [
    heading,
    ...notes,
    ...(suggestion ? suggestionLines(suggestion) : []),
    ...replayLines(replayed, selection.range),
  ]);
}

function sourceOf(selection: Selection): RecordSource {
  const { oracle } = selection;
  return {
    actions: actionsIn(selection),
    agentsOf: (chain_id) => oracle.agents.list({ chain_id }),
    grantsOf: (people) => grantsOf(oracle, people),
  };
}

async function readProposal(file: string): Promise<Proposal> {
  const advice = 'Save what `trust-oracle suggest --json` prints, and edit that.';
  const text = await readText(file);
  let saved: unknown;
  try {
    saved = JSON.parse(text);
  } catch (error) {
    throw new Error(`${file} is not valid JSON: ${messageOf(error)}. ${advice}`);
  }
  const { data, error } = Proposal.safeParse(saved);
  if (data) return data;
  const faults = error.issues.map(({ path, message }) => `${formatPath(path) || 'the file'}: ${message}.`);
  throw new Error(`${file} does not hold a proposal. ${faults.slice(0, 5).join(' ')} ${advice}`);
}

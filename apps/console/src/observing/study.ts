// Reads what `trust-oracle suggest` reads, and hands it to the same functions.
import type { CallToRecord, Replay, Suggestion } from '#protocol/authority';
import { actionRow, type ActionRow } from '#protocol/wire';
import { newestCalls } from '../activity/export.tsx';
import { readPrincipals } from '../activity/people.ts';
import type { Filter } from '../activity/selection.ts';
import { api, read } from '../api/client.ts';
import { each } from '../api/every.ts';
import type { Viewer } from '../api/viewer.ts';

/** Without the signed records, which would fill the tab's memory. */
type Call = ActionRow & CallToRecord;

export interface Options {
  headroomPercent: number;
  oneRoot: boolean;
}

/** The observed calls of one agent name to one tool that the gate would have refused. */
export interface Refused {
  agent: string;
  tool: string;
  /** Oldest first. */
  calls: Call[];
}

export interface Study {
  calls: number;
  observed: number;
  /** The time of the oldest call that was read, if there are older ones. */
  cutAt: string | undefined;
  refused: Refused[];
  notes: string[];
  propose(options: Options): Suggestion & { replay: Replay };
}

interface Reading {
  viewer: Viewer;
  filter: Filter;
  /** Past this many calls, only the newest are read. */
  most: number;
  signal: AbortSignal;
  onProgress(calls: number): void;
}

export async function study(reading: Reading): Promise<Study> {
  const { viewer, filter, signal } = reading;
  const [{ gapsIn, gatherRecords, replay, suggest }, { actions, isCut }] = await Promise.all([
    import('./suggester.ts'),
    readCalls(reading),
  ]);
  const records = await gatherRecords({
    actions,
    agentsOf: (chain_id) =>
      each((page) => read(api.GET('/v1/agents', { signal, params: { query: { ...page, chain_id } } }))),
    grantsOf: async (people) => {
      const known = (await readPrincipals(viewer, signal)).filter(({ principal }) => people.has(principal));
      return new Map(known.map(({ principal, grants }) => [principal, grants]));
    },
  });
  const cutAt = isCut ? actions[0]?.created_at : undefined;
  const since = cutAt ?? filter.since;
  return {
    calls: actions.length,
    observed: actions.filter(({ decision }) => decision === 'OBSERVED').length,
    cutAt,
    refused: refusedAmong(actions),
    notes: gapsIn(records, since ? Date.parse(since) : undefined),
    propose: (options) => {
      const suggestion = suggest(records, options);
      return { ...suggestion, replay: replay(suggestion, records) };
    },
  };
}

async function readCalls({
  filter,
  most,
  signal,
  onProgress,
}: Reading): Promise<{ actions: Call[]; isCut: boolean }> {
  const actions: Call[] = [];
  for await (const action of newestCalls(filter, signal)) {
    if (actions.length === most) return { actions: actions.reverse(), isCut: true };
    onProgress(
      actions.push({ ...actionRow(action), evidence: action.evidence && { time: action.evidence.time } }),
    );
  }
  return { actions: actions.reverse(), isCut: false };
}

function refusedAmong(actions: Call[]): Refused[] {
  const refused = actions.filter(({ would_refuse }) => would_refuse);
  return [...Map.groupBy(refused, ({ agent_name }) => agent_name)]
    .flatMap(([agent, own]) =>
      Array.from(
        Map.groupBy(own, ({ tool }) => tool),
        ([tool, calls]) => ({ agent, tool, calls }),
      ),
    )
    .sort((a, b) => b.calls.length - a.calls.length);
}

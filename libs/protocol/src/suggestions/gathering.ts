// What a suggestion is made from. The command line and the console both gather it here, so that they agree.
import type { Agent } from '../wire/agents.ts';
import {
  recordedCall,
  type CallToRecord,
  type RecordedAgent,
  type RecordedCall,
  type Records,
} from './recording.ts';

const CHAINS_AT_ONCE = 8;

type ListedAgent = RecordedAgent & Pick<Agent, 'created_at' | 'withheld'>;

export interface RecordSource {
  /** Oldest first. */
  actions: AsyncIterable<CallToRecord> | Iterable<CallToRecord>;
  agentsOf(chainId: string): AsyncIterable<ListedAgent>;
  /** Leaves out the people whose grants may not be read. */
  grantsOf(people: Set<string>): Promise<Records['grants']>;
}

export interface Recording extends Records {
  agents: ListedAgent[];
}

export async function gatherRecords(source: RecordSource): Promise<Recording> {
  const calls: RecordedCall[] = [];
  const chains = new Set<string>();
  for await (const action of source.actions) {
    calls.push(recordedCall(action));
    chains.add(action.chain_id);
  }
  const agents = await agentsIn(chains, source);
  const grants = await source.grantsOf(new Set(agents.map((agent) => agent.root_principal)));
  return { calls, agents, grants };
}

/** Those that made no call too, since their parents must still be able to spawn them. */
async function agentsIn(chains: Set<string>, source: RecordSource): Promise<ListedAgent[]> {
  const agents: ListedAgent[] = [];
  const unread = chains.values();
  const readChains = async (): Promise<void> => {
    for (const chainId of unread) {
      for await (const agent of source.agentsOf(chainId)) if (!agent.withheld) agents.push(agent);
    }
  };
  await Promise.all(Array.from({ length: CHAINS_AT_ONCE }, readChains));
  return agents.sort((a, b) => a.depth - b.depth || (a.id < b.id ? -1 : 1));
}

/** What the records leave out, which would make a proposal too small or unchecked. Calls were read from `since` on. */
export function gapsIn({ calls, agents, grants }: Recording, since = -Infinity): string[] {
  const known = new Set(agents.map(({ id }) => id));
  const roots = agents.filter(({ depth }) => depth === 0);
  const gaps = {
    hidden: calls.filter(({ agent_id }) => !known.has(agent_id)).length,
    denied: calls.filter(({ isDenied }) => isDenied).length,
    cut: roots.filter(({ created_at }) => Date.parse(created_at) < since).length,
    unread: new Set(roots.map(({ root_principal }) => root_principal)).size - grants.size,
  };
  return [
    gaps.denied > 0 && `Left out: ${counted(gaps.denied, 'denied call')}.`,
    gaps.hidden > 0 && `Left out: ${counted(gaps.hidden, 'call')} of agents that you may not read.`,
    gaps.cut > 0 &&
      `${counted(gaps.cut, 'chain')} began earlier. Earlier calls are left out, so a budget may be too small.`,
    gaps.unread > 0 &&
      `You may not read the grants of ${counted(gaps.unread, 'principal')}, so those are not checked.`,
  ].filter((note) => note !== false);
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

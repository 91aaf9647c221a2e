import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useAgentUri } from '../api/names.ts';
import type { Intent } from '../api/types.ts';
import { InstructionText } from '../ui/instructions.tsx';
import { markRows } from '../ui/marks.tsx';
import { Text } from '../ui/text.tsx';
import { nameOf, UUID } from '../ui/words.ts';

/** Who asks, as a case itself tells it. Whoever decides may have no right to read the agent. */
type Asker = Pick<Intent, 'agent_id' | 'agent_name' | 'agent_principal' | 'root_principal' | 'root_label'>;

export function personOf({ root_principal = '', root_label }: Omit<Asker, 'agent_id'>): string {
  return root_label ?? nameOf(root_principal);
}

/** An id tells a person nothing, so an agent with no name goes by whose it is. */
function agentOf(asker: Omit<Asker, 'agent_id'>): string {
  const { agent_name, root_principal } = asker;
  if (agent_name === root_principal) return `the root agent of ${personOf(asker)}`;
  return agent_name && !UUID.test(agent_name) ? agent_name : `an unnamed agent of ${personOf(asker)}`;
}

export function agentAndPersonOf(asker: Asker): string {
  const agent = agentOf(asker);
  return agent === asker.agent_name ? `${agent}, for ${personOf(asker)}` : agent;
}

export function AskerLink({ asker }: { asker: Asker }): ReactNode {
  const name = <Text>{agentOf(asker)}</Text>;
  return useAgentUri(asker.agent_id) ? <Link href={`/agents/${asker.agent_id}`}>{name}</Link> : name;
}

/** As rows for `Facts`. */
export function askerFacts(asker: Omit<Asker, 'agent_id'>): Record<string, ReactNode> {
  const { agent_principal, root_principal, root_label } = asker;
  return {
    Agent: agent_principal && <Text>{agent_principal}</Text>,
    'Acting for': root_principal && (
      <Text>{root_label ? `${root_label} (${root_principal})` : root_principal}</Text>
    ),
  };
}

export function instructionOrNone(text: string | null | undefined): ReactNode {
  if (text === undefined) return <span className="muted">None but its purpose</span>;
  return <InstructionText text={text} />;
}

export function marksOrNone(markedBy: Record<string, string> | undefined): ReactNode {
  return markedBy && (markRows(markedBy) || <span className="muted">None</span>);
}

import { Ban, Lock, Scissors, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useActions, useAgent, useCascades, useInstructions, type Path } from '../api/queries.ts';
import type { Agent, TreeNode } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { ActionList } from '../ledger/action-list.tsx';
import { AgentRecords } from '../ledger/agent-records.tsx';
import { CascadeRows } from '../orders/cascade-rows.tsx';
import { IntentHistory } from '../review/intent-history.tsx';
import { AgentStatus } from '../ui/badge.tsx';
import { Budgets } from '../ui/budget.tsx';
import { FourChecks } from '../ui/checks.tsx';
import { Asked, InstructionText } from '../ui/instructions.tsx';
import { Facts, Panel, Section } from '../ui/layout.tsx';
import { Listed, Loaded } from '../ui/states.tsx';
import { markRows } from '../ui/marks.tsx';
import { termFacts } from '../ui/terms.tsx';
import { AgentLink, Name, Scope, Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { sentence } from '../ui/words.ts';
import { Descent } from './descent.tsx';

export function AgentPanel({ path }: { path: Path }): ReactNode {
  const node = path.agent;
  const parent = path.nodes.at(-2);
  const agent = useAgent(node.id);
  const actions = useActions({ agent_id: node.id, limit: 10 });
  return (
    <Panel title={<Name uri={node.principal} />} aside={<AgentStatus agent={node} />}>
      <Orders node={node} />
      <AgentRecords id={node.id} />
      {node.held_intent_id && (
        <Link className="callout info" href={`/review/intents/${node.held_intent_id}`}>
          An intent of this agent is held. Open it
        </Link>
      )}
      <OrdersGiven id={node.id} />
      <Section title="Purpose and scope, from the root">
        <Descent path={path.nodes} />
      </Section>
      {node.withheld ? (
        <p className="callout info">
          It is sealed. Its scope, terms, intents and actions need the forensics role.
        </p>
      ) : (
        <>
          <Section title="What it was asked">
            <Asked agentId={node.id} empty={<p className="muted">Only its purpose.</p>} />
          </Section>
          {parent && <AskedOfParent key={parent.id} parent={parent} />}
          <Loaded query={agent}>{(loaded) => <Authority agent={loaded} />}</Loaded>
          <IntentHistory agentId={node.id} />
          <Section title="Budget">
            <Budgets meters={node.meters} />
          </Section>
          <Section title="Actions">
            <Listed query={actions} empty={<p className="muted">No call of it has reached the gate.</p>}>
              {(items) => <ActionList actions={items} />}
            </Listed>
          </Section>
        </>
      )}
      {agent.data && <Details agent={agent.data} />}
    </Panel>
  );
}

function Orders({ node }: { node: TreeNode }): ReactNode {
  const { me, isAdmin } = useViewer();
  const mayOrder = (isAdmin || me.principal === node.root_principal) && node.status !== 'terminated';
  if (node.sealed || !(mayOrder || isAdmin)) return null;
  const isSuspended = node.status === 'suspended';
  const obstacle = node.obstacle_to_reinstating;
  return (
    <>
      <div className="buttons">
        {mayOrder && isSuspended && !obstacle && (
          <Link className="button" href={`/agents/${node.id}/reinstate`}>
            <Undo2 /> Reinstate
          </Link>
        )}
        {mayOrder && !isSuspended && node.ceiling.length > 0 && (
          <Link className="button" href={`/agents/${node.id}/narrow`}>
            <Scissors /> Narrow
          </Link>
        )}
        {mayOrder && (
          <Link className="button wary" href={`/agents/${node.id}/revoke`}>
            <Ban /> Revoke
          </Link>
        )}
        {isAdmin && (
          <Link className="button wary" href={`/agents/${node.id}/seal`}>
            <Lock /> Seal
          </Link>
        )}
      </div>
      {mayOrder && obstacle && <p className="muted">It cannot be reinstated. {obstacle}</p>}
    </>
  );
}

/** Who took authority away, and why. */
function OrdersGiven({ id }: { id: string }): ReactNode {
  const cascades = useCascades({ covers: id, limit: 3 });
  if (cascades.isPending || cascades.data?.length === 0) return null;
  return (
    <Section title="Orders on it or above it">
      <Listed query={cascades} empty={null}>
        {(items) => <CascadeRows cascades={items} />}
      </Listed>
    </Section>
  );
}

function AskedOfParent({ parent }: { parent: TreeNode }): ReactNode {
  if (!useInstructions(parent.id).data?.length) return null;
  return (
    <Section title="What its parent was asked">
      <Asked agentId={parent.id} />
    </Section>
  );
}

function Authority({ agent }: { agent: Agent }): ReactNode {
  const { intent, effective_scope, purpose, instruction_hash, depth } = agent;
  const marks = markRows(agent.marked_by);
  return (
    <>
      <Section title="May do now">
        <Scope tokens={effective_scope} />
        {intent && intent.purpose !== purpose && <Facts of={{ Declared: <Text>{intent.purpose}</Text> }} />}
        {intent?.instruction_hash && intent.instruction_hash !== instruction_hash && (
          <InstructionText text={intent.instruction} />
        )}
      </Section>
      {marks && <Section title="Marks">{marks}</Section>}
      <Section
        title="The four checks, when it declared"
        aside={intent && <Link href={`/tasks/${intent.task_id}`}>Follow its task</Link>}
      >
        {!intent && <p className="muted">It has no intent.</p>}
        {intent && depth === 0 && <p className="muted">A root's intent is its principal's mandate.</p>}
        {intent && <FourChecks checks={intent.checks} />}
      </Section>
    </>
  );
}

function Details({ agent }: { agent: Agent }): ReactNode {
  const { id, principal, trust, terms, co_sponsors, key_custody, created_at, expires_at } = agent;
  return (
    <Section title="Details">
      <Facts
        of={{
          Id: <code>{id}</code>,
          Principal: <Text>{principal}</Text>,
          Trust: `${sentence(trust.tier)}, ${trust.e_trust} of 100`,
          Key: key_custody === 'self' ? 'Held by the agent' : 'Held by the Oracle',
          'Purpose check': sentence(agent.coherence_mode),
          Quarantine: agent.quarantine && 'It was spawned in one.',
          ...termFacts(terms),
          'Co-sponsors': co_sponsors.length > 0 && (
            <span className="buttons">
              {co_sponsors.map((sponsor) => (
                <AgentLink key={sponsor} id={sponsor} />
              ))}
            </span>
          ),
          Created: <Ago time={created_at} />,
          Expiry: <Ago time={expires_at} />,
        }}
      />
    </Section>
  );
}

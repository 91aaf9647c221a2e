import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { ListTree, Network, ScrollText } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { readPath, type Path } from '../api/queries.ts';
import type { Cascade, Impact, TreeNode } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { ReceiptButton } from '../ledger/receipt-button.tsx';
import { CascadeProgress } from '../orders/cascade-progress.tsx';
import { OrderPanel } from '../orders/order-panel.tsx';
import { isAgentOrder } from '../orders/orders.ts';
import { ReinstatePanel } from '../orders/reinstate-panel.tsx';
import { Page, Panel } from '../ui/layout.tsx';
import { Failure, Loaded, Loading } from '../ui/states.tsx';
import { Purpose, Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { nameOf } from '../ui/words.ts';
import { AgentPanel } from './agent-panel.tsx';
import { ChainStatus, sizeOf } from './chain-state.tsx';
import { Glance } from './glance.tsx';
import { Hits } from './hits.ts';
import type { Shape } from './layout.ts';
import { TreeView } from './tree-view.tsx';

export function TreePage({ id, order }: { id: string; order: string | undefined }): ReactNode {
  const path = useQuery({
    queryKey: ['path', id],
    queryFn: () => readPath(id),
    placeholderData: keepPreviousData,
  });
  if (!path.data) {
    return (
      <Page title="Agent">
        <Loaded query={path}>{() => null}</Loaded>
      </Page>
    );
  }
  return (
    <Chain
      key={path.data.root.id}
      path={path.data}
      order={order}
      isLoading={path.isPlaceholderData}
      error={path.error}
    />
  );
}

interface ChainProps {
  path: Path;
  order: string | undefined;
  /** `path` is still that of the agent before. */
  isLoading: boolean;
  error: Error | null;
}

function Chain({ path, order, isLoading, error }: ChainProps): ReactNode {
  const { root, agent } = path;
  const [fitting, setFitting] = useState<Shape>(innerWidth < 720 ? 'outline' : 'graph');
  const [chosen, setChosen] = useState<Shape>();
  const [impact, setImpact] = useState<Impact>();
  const [started, setStarted] = useState<Cascade>();
  const [glanced, setGlanced] = useState<TreeNode>();
  const isOrdering = !isLoading && (isAgentOrder(order) || order === 'reinstate');
  if (glanced && !isOrdering) setGlanced(undefined);
  const [shape, hits, back] = [
    chosen ?? fitting,
    impact && new Hits(impact, agent.id),
    `/agents/${agent.id}`,
  ];
  // While the next agent loads, no order may be offered or given about the last one.
  const panel = isLoading ? (
    <Panel title="Agent">
      <Loading />
    </Panel>
  ) : isAgentOrder(order) ? (
    <OrderPanel
      key={agent.id + order}
      kind={order}
      target={agent}
      back={back}
      onPreview={setImpact}
      onStarted={setStarted}
    />
  ) : order === 'reinstate' ? (
    <ReinstatePanel key={agent.id} agent={agent} back={back} onPreview={setImpact} />
  ) : (
    <AgentPanel key={agent.id} path={path} />
  );
  return (
    <Page
      fills
      title={nameOf(agent.principal)}
      heading={<Purpose of={root} />}
      lead={
        <>
          <Text>{root.root_principal}</Text> · {sizeOf(root)} · opened <Ago time={root.created_at} />{' '}
          <ChainStatus root={root} />
        </>
      }
      actions={<Tools chainId={root.id} shape={shape} onShape={setChosen} />}
      panel={panel}
    >
      <Failure error={error} />
      {started && <CascadeProgress started={started} onDismiss={() => setStarted(undefined)} />}
      <TreeView
        path={path}
        shape={shape}
        hits={hits}
        onGlance={isOrdering ? setGlanced : undefined}
        onCrowded={() => setFitting('outline')}
      />
      {glanced && <Glance node={glanced} hits={hits} onClose={() => setGlanced(undefined)} />}
    </Page>
  );
}

function Tools({
  chainId,
  shape,
  onShape,
}: {
  chainId: string;
  shape: Shape;
  onShape(shape: Shape): void;
}): ReactNode {
  return (
    <>
      <div className="segments" role="group" aria-label="Layout">
        <button type="button" aria-pressed={shape === 'graph'} onClick={() => onShape('graph')}>
          <Network /> Graph
        </button>
        <button type="button" aria-pressed={shape === 'outline'} onClick={() => onShape('outline')}>
          <ListTree /> Outline
        </button>
      </div>
      {useViewer().oversees && (
        <Link className="button" href={`/ledger?chain_id=${chainId}`}>
          <ScrollText /> Records
        </Link>
      )}
      <ReceiptButton kind="chain" id={chainId} />
    </>
  );
}

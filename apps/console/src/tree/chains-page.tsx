import { Network, Zap } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Paged } from '../api/paged.ts';
import { useChains } from '../api/queries.ts';
import type { TreeNode } from '../api/types.ts';
import { useViewer } from '../api/viewer.ts';
import { TightestBudget } from '../ui/budget.tsx';
import { Page, Table } from '../ui/layout.tsx';
import { Empty, Listed } from '../ui/states.tsx';
import { Name, Purpose } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { figure } from '../ui/words.ts';
import { ChainStatus, sizeOf } from './chain-state.tsx';
import type { Hits } from './hits.ts';

export function ChainsPage(): ReactNode {
  return (
    <Page title="Chains" lead="Each begins with a person and a purpose. Newest first.">
      <div className="card">
        <ChainTable query={useChains({ limit: 50 })} />
      </div>
    </Page>
  );
}

export function ChainTable({ query, hits }: { query: Paged<TreeNode>; hits?: Hits }): ReactNode {
  const empty = (
    <Empty title={useViewer().oversees ? 'No chains yet' : 'No chains that you may see'} icon={Network}>
      A principal opens one with <code>POST /v1/chains</code>, or through the SDK.
    </Empty>
  );
  return (
    <Listed query={query} empty={empty}>
      {(roots) => (
        <Table columns={['Purpose', 'Opened by', 'Status', 'Agents', 'Budget', 'Opened']}>
          {roots.map((root) => (
            <ChainRow key={root.id} root={root} hits={hits} />
          ))}
        </Table>
      )}
    </Listed>
  );
}

function ChainRow({ root, hits }: { root: TreeNode; hits: Hits | undefined }): ReactNode {
  const hit = hits ? hits.below(root) + (hits.fateOf(root) === 'hit' ? 1 : 0) : 0;
  const purpose = <Purpose of={root} />;
  return (
    <tr data-fate={hit > 0 ? 'hit' : undefined}>
      {/* Following the link would discard the form whose dry run this is. */}
      <td className="main">{hits ? purpose : <Link href={`/agents/${root.id}`}>{purpose}</Link>}</td>
      <td>
        <Name uri={root.root_principal} />
      </td>
      <td>
        <ChainStatus root={root} />
      </td>
      <td>
        {hit > 0 ? (
          <span className="verdict">
            <Zap /> Hits {figure(hit)} of {sizeOf(root)}
          </span>
        ) : (
          sizeOf(root)
        )}
      </td>
      <td>{!root.withheld && <TightestBudget meters={root.meters} />}</td>
      <td className="muted">
        <Ago time={root.created_at} />
      </td>
    </tr>
  );
}

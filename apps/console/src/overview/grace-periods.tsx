import { Timer } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Paged } from '../api/paged.ts';
import { useCascades } from '../api/queries.ts';
import type { Cascade } from '../api/types.ts';
import { CascadeRows } from '../orders/cascade-rows.tsx';
import { Card } from '../ui/layout.tsx';
import { Empty, Listed } from '../ui/states.tsx';

/** Only those whose deadline an agent is still waiting for. */
export function useGracePeriods(): Paged<Cascade> {
  return useCascades({ in_grace: 'true', limit: 10 });
}

export function GracePeriods(): ReactNode {
  const { data = [] } = useCascades({ status: 'propagating', limit: 10 });
  const spreading = data.filter(({ in_grace }) => !in_grace);
  const empty = spreading.length === 0 && <Empty title="None is running" icon={Timer} />;
  return (
    <Card title="Grace periods">
      {spreading.length > 0 && <CascadeRows cascades={spreading} />}
      <Listed query={useGracePeriods()} empty={empty}>
        {(cascades) => <CascadeRows cascades={cascades} />}
      </Listed>
    </Card>
  );
}

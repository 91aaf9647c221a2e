import { ScrollText } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useViewer } from '../api/viewer.ts';

/** The way from an agent to the ledger, for those who may read it. */
export function AgentRecords({ id }: { id: string }): ReactNode {
  if (!useViewer().oversees) return null;
  return (
    <div className="buttons">
      <Link className="button" href={`/ledger?agent_id=${id}`}>
        <ScrollText /> This agent's records
      </Link>
    </div>
  );
}

import { Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import { useViewer } from '../api/viewer.ts';
import { Page } from './layout.tsx';
import { Empty } from './states.tsx';

const ROLES = { isAdmin: 'admin', readsRules: 'admin, auditor or reviewer' };

/** Tells one who was not offered a view, and has come to its address, what it takes. */
export function Only({ who, children }: { who: keyof typeof ROLES; children: ReactNode }): ReactNode {
  if (useViewer()[who]) return children;
  return (
    <Page title="Not for your roles">
      <div className="card">
        <Empty title={`This needs the role ${ROLES[who]}`} icon={Lock} />
      </div>
    </Page>
  );
}

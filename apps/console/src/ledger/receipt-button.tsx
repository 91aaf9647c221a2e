import { useMutation } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, byId, read } from '../api/client.ts';
import { save } from '../ui/download.ts';
import { Failure } from '../ui/states.tsx';

const ROUTES = {
  action: '/v1/actions/{id}/receipt',
  task: '/v1/tasks/{id}/receipt',
  chain: '/v1/chains/{id}/receipt',
} as const;

interface Props {
  kind: keyof typeof ROUTES;
  id: string;
  compact?: boolean;
}

export function ReceiptButton({ kind, id, compact }: Props): ReactNode {
  const download = useMutation({
    mutationFn: async () =>
      save(`${kind}-${id}.receipt.json`, await read(api.GET(ROUTES[kind], { ...byId(id), parseAs: 'blob' }))),
  });
  const label = `Download the ${kind}'s receipt`;
  return (
    <>
      <button
        type="button"
        className={compact ? 'quiet icon' : undefined}
        aria-label={label}
        title={label}
        onClick={() => download.isPending || download.mutate()}
      >
        <Download /> {!compact && 'Receipt'}
      </button>
      <Failure error={download.error} />
    </>
  );
}

import type { ReactNode } from 'react';
import { Badge } from './badge.tsx';

/** The gate records such a call as denied, though nobody has said no. Once approved, it is made again as a new call. */
export function asksForApproval(code: unknown): boolean {
  return code === 'APPROVAL_REQUIRED';
}

export function HeldForApproval(): ReactNode {
  return <Badge state="held">Held for approval</Badge>;
}

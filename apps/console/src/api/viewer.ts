import { createContext, use } from 'react';
import type { Principal } from './types.ts';

/** Who is signed in. It only decides what to offer: the Oracle decides what is allowed. */
export interface Viewer {
  me: Principal;
  isAdmin: boolean;
  oversees: boolean;
  reviews: boolean;
  readsRules: boolean;
}

export function viewerOf(me: Principal): Viewer {
  const isAdmin = me.roles.includes('admin');
  return {
    me,
    isAdmin,
    oversees: isAdmin || me.roles.includes('auditor') || me.roles.includes('forensics'),
    reviews: isAdmin || me.roles.includes('reviewer'),
    readsRules: isAdmin || me.roles.includes('reviewer') || me.roles.includes('auditor'),
  };
}

export const ViewerContext = createContext<Viewer | undefined>(undefined);

export function useViewer(): Viewer {
  const viewer = use(ViewerContext);
  if (!viewer) throw new Error('This view needs someone to be signed in.');
  return viewer;
}

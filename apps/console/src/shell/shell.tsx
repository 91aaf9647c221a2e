import { useQuery } from '@tanstack/react-query';
import { LogOut, Radio, WifiOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { api, read } from '../api/client.ts';
import { useLiveUpdates } from '../api/live.ts';
import { secret, signOut } from '../api/session.ts';
import { useViewer, ViewerContext, viewerOf } from '../api/viewer.ts';
import { useQueue } from '../review/queue.ts';
import { revokeSession } from '../sign-in/oidc.ts';
import { Failure, Loading } from '../ui/states.tsx';
import { Name } from '../ui/text.tsx';
import { sentence } from '../ui/words.ts';
import { Fallback } from './fallback.tsx';
import { LateResults } from './late-results.tsx';
import { useFocusAfterMoving } from './navigation.ts';
import { SearchBox } from './search-box.tsx';
import { ThemeButton } from './theme.tsx';

const LIVENESS_TONES = { live: 'good', connecting: 'warn', offline: 'bad' };

export function PublicShell({ children }: { children: ReactNode }): ReactNode {
  return (
    <>
      <header className="top">
        <Brand />
        <div className="account">
          <ThemeButton />
        </div>
      </header>
      <main>{children}</main>
    </>
  );
}

export function Shell({ children }: { children: ReactNode }): ReactNode {
  const me = useQuery({ queryKey: ['me'], queryFn: () => read(api.GET('/v1/principals/me')) });
  if (!me.data) {
    return (
      <PublicShell>
        <div className="page">{me.error ? <Failure error={me.error} retry={me.refetch} /> : <Loading />}</div>
      </PublicShell>
    );
  }
  return (
    <ViewerContext value={viewerOf(me.data)}>
      <button type="button" className="skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip to the content
      </button>
      <header className="top">
        <Brand />
        <Navigation />
        <SearchBox />
        <Account />
      </header>
      <Content>{children}</Content>
    </ViewerContext>
  );
}

function Content({ children }: { children: ReactNode }): ReactNode {
  const [address] = useLocation();
  useFocusAfterMoving();
  return (
    <main tabIndex={-1}>
      <LateResults />
      <Fallback address={address}>{children}</Fallback>
    </main>
  );
}

function Brand(): ReactNode {
  return (
    <Link href="/" className="brand">
      Trust Oracle
    </Link>
  );
}

function Navigation(): ReactNode {
  const [location] = useLocation();
  const { isAdmin, oversees, readsRules } = useViewer();
  const { size } = useQueue();
  const tab = (href: string, covers: RegExp, label: ReactNode): ReactNode => (
    <Link href={href} aria-current={covers.test(location) ? 'page' : undefined}>
      {label}
    </Link>
  );
  return (
    <nav aria-label="Console">
      {tab('/', /^\/$/, 'Overview')}
      {tab('/chains', /^\/(chains|agents)/, 'Chains')}
      {tab(
        '/review',
        /^\/review/,
        <>Review {size && size !== '0' && <span className="tally">{size}</span>}</>,
      )}
      {tab('/activity', /^\/activity/, 'Activity')}
      {oversees && tab('/ledger', /^\/(ledger|tasks)/, 'Ledger')}
      {oversees && tab('/principals', /^\/principals/, 'Principals')}
      {readsRules && tab('/rules', /^\/rules/, 'Rules')}
      {isAdmin && tab('/policy', /^\/policy/, 'Policy')}
      {tab('/verify', /^\/verify/, 'Verify')}
    </nav>
  );
}

function Account(): ReactNode {
  const { me } = useViewer();
  const liveness = useLiveUpdates();
  const leave = (): void => {
    const token = secret.get();
    signOut();
    if (me.identity && token) void revokeSession(token);
  };
  return (
    <div className="account">
      <span className={`badge ${LIVENESS_TONES[liveness]}`} role="status">
        {liveness === 'live' ? <Radio /> : <WifiOff />}
        {sentence(liveness)}
      </span>
      <Link href={`/principals/${me.id}`} className="who">
        <Name uri={me.principal} />
      </Link>
      <ThemeButton />
      <button type="button" className="quiet icon" aria-label="Sign out" title="Sign out" onClick={leave}>
        <LogOut />
      </button>
    </div>
  );
}

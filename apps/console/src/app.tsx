import type { ReactNode } from 'react';
import { Link, Route, Switch } from 'wouter';
import { CallsPage } from './activity/calls-page.tsx';
import { TotalsPage } from './activity/totals-page.tsx';
import { secret } from './api/session.ts';
import { LedgerPage } from './ledger/ledger-page.tsx';
import { TaskPage } from './ledger/task-page.tsx';
import { ObservedPage } from './observing/observed-page.tsx';
import { OverviewPage } from './overview/overview-page.tsx';
import { PolicyPage } from './policy/policy-page.tsx';
import { PrincipalPage } from './principals/principal-page.tsx';
import { PrincipalsPage } from './principals/principals-page.tsx';
import { RegisterPage } from './principals/register-page.tsx';
import { ReviewPage } from './review/review-page.tsx';
import { EditRulePage, NewRulePage } from './rules/rule-pages.tsx';
import { RulesPage } from './rules/rules-page.tsx';
import { SearchPage } from './search/search-page.tsx';
import { PublicShell, Shell } from './shell/shell.tsx';
import { SignInPage } from './sign-in/sign-in-page.tsx';
import { ChainsPage } from './tree/chains-page.tsx';
import { TreePage } from './tree/tree-page.tsx';
import { Page } from './ui/layout.tsx';
import { Only } from './ui/only.tsx';
import { Empty } from './ui/states.tsx';
import { useDroppedReceipts } from './verify/dropped.ts';
import { VerifyPage } from './verify/verify-page.tsx';

export function App(): ReactNode {
  useDroppedReceipts();
  return secret.use() === null ? <SignedOut /> : <SignedIn />;
}

/** Whoever holds a receipt may check it. Any other address is kept for after the sign-in. */
function SignedOut(): ReactNode {
  return (
    <PublicShell>
      <Switch>
        <Route path="/verify" component={VerifyPage} />
        <Route component={SignInPage} />
      </Switch>
    </PublicShell>
  );
}

function SignedIn(): ReactNode {
  return (
    <Shell>
      <Switch>
        <Route path="/" component={OverviewPage} />
        <Route path="/search" component={SearchPage} />
        <Route path="/chains" component={ChainsPage} />
        <Route path="/agents/:id/:order?">{({ id, order }) => <TreePage id={id} order={order} />}</Route>
        <Route path="/review/:kind?/:id?">{({ kind, id }) => <ReviewPage kind={kind} id={id} />}</Route>
        <Route path="/activity" component={TotalsPage} />
        <Route path="/activity/calls" component={CallsPage} />
        <Route path="/activity/observed" component={ObservedPage} />
        <Route path="/ledger/:index?">{({ index }) => <LedgerPage index={index} />}</Route>
        <Route path="/tasks/:id">{({ id }) => <TaskPage id={id} />}</Route>
        <Route path="/verify" component={VerifyPage} />
        <Route path="/principals" component={PrincipalsPage} />
        <Route path="/principals/new" component={RegisterPage} />
        <Route path="/principals/:id/:step?">
          {({ id, step }) => <PrincipalPage key={id} id={id} step={step} />}
        </Route>
        <Route path="/rules">
          <Only who="readsRules">
            <RulesPage />
          </Only>
        </Route>
        <Route path="/rules/new">
          <Only who="isAdmin">
            <NewRulePage />
          </Only>
        </Route>
        <Route path="/rules/:name/edit">
          {({ name }) => (
            <Only who="isAdmin">
              <EditRulePage key={name} name={name} />
            </Only>
          )}
        </Route>
        <Route path="/rules/:name/delete">
          {({ name }) => (
            <Only who="isAdmin">
              <RulesPage deleting={name} />
            </Only>
          )}
        </Route>
        <Route path="/policy/:step?">
          {({ step }) => (
            <Only who="isAdmin">
              <PolicyPage step={step} />
            </Only>
          )}
        </Route>
        <Route>
          <Page title="No such page">
            <Empty title="Nothing is at this address">
              <Link href="/">Go to the overview</Link>
            </Empty>
          </Page>
        </Route>
      </Switch>
    </Shell>
  );
}

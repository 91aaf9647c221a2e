import { useQuery } from '@tanstack/react-query';
import { KeyRound, Pencil, Power, ScrollText, Siren, SlidersHorizontal } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { api, byId } from '../api/client.ts';
import { useChains } from '../api/queries.ts';
import type { Cascade, Impact, Principal } from '../api/types.ts';
import { sourceOf } from '../api/versions.ts';
import { useViewer } from '../api/viewer.ts';
import { LimitsCard } from '../limits/limits-card.tsx';
import { TermsPanel } from '../limits/terms-panel.tsx';
import { CascadeProgress } from '../orders/cascade-progress.tsx';
import { OrderPanel } from '../orders/order-panel.tsx';
import { ChainTable } from '../tree/chains-page.tsx';
import { Hits } from '../tree/hits.ts';
import { Badge } from '../ui/badge.tsx';
import { Done } from '../ui/done.tsx';
import { Card, Facts, Page } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Name, Scope, Text } from '../ui/text.tsx';
import { Ago } from '../ui/time.tsx';
import { nameOf, sentence } from '../ui/words.ts';
import { EnablePanel } from './enable-panel.tsx';
import { GrantsPanel } from './grants-panel.tsx';
import { KeyPanel } from './key-panel.tsx';
import { modeInWords } from './mode-field.tsx';
import { ModePanel } from './mode-panel.tsx';

export function PrincipalPage({ id, step }: { id: string; step: string | undefined }): ReactNode {
  const { me, isAdmin } = useViewer();
  const source = sourceOf(['principal', id], () =>
    id === me.id ? api.GET('/v1/principals/me') : api.GET('/v1/principals/{id}', byId(id)),
  );
  const query = useQuery(source);
  // A form waits for a fresh read, or it would open on what the cache has kept from an earlier visit.
  const editable = query.data && query.isFetchedAfterMount && { source, shown: query.data };
  const chains = useChains({ root_principal: id, limit: 50 });
  const [impact, setImpact] = useState<Impact>();
  const [principal, back] = [query.data?.value, `/principals/${id}`];
  const [started, setStarted] = useLockdown(principal);
  return (
    <Page
      title={principal ? nameOf(principal.principal) : 'Principal'}
      heading={principal && <Name uri={principal.principal} />}
      lead={principal && <Text>{principal.principal}</Text>}
      actions={principal && <Tools principal={principal} />}
      panel={
        principal &&
        editable && (
          <>
            {step === 'grants' && <GrantsPanel principal={editable} back={back} onPreview={setImpact} />}
            {step === 'terms' && isAdmin && <TermsPanel principal={editable} back={back} />}
            {step === 'mode' && <ModePanel principal={editable} back={back} />}
            {step === 'key' && <KeyPanel principal={editable} back={back} />}
            {step === 'enable' && <EnablePanel principal={editable} back={back} />}
            {step === 'lockdown' && (
              <OrderPanel
                kind="lockdown"
                target={principal}
                back={back}
                onPreview={setImpact}
                onStarted={setStarted}
              />
            )}
          </>
        )
      }
    >
      <Done />
      {started && <CascadeProgress started={started} onDismiss={() => setStarted(undefined)} />}
      <Loaded query={query}>
        {({ value }) => (
          <>
            <Authority principal={value} />
            <LimitsCard principal={value} />
            <Card title="Chains">
              <ChainTable query={chains} hits={impact && new Hits(impact)} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** The lockdown that was ordered on this page, until the principal is enabled again. */
function useLockdown(principal: Principal | undefined): [Cascade | undefined, (started?: Cascade) => void] {
  const [started, setStarted] = useState<Cascade>();
  const [wasDisabled, setWasDisabled] = useState(principal?.disabled);
  if (principal?.disabled !== wasDisabled) {
    setWasDisabled(principal?.disabled);
    if (wasDisabled) setStarted(undefined);
  }
  return [started, setStarted];
}

function Tools({ principal: { id, identity, disabled } }: { principal: Principal }): ReactNode {
  const { isAdmin, oversees } = useViewer();
  return (
    <>
      {oversees && (
        <Link className="button" href={`/ledger?root_principal=${id}`}>
          <ScrollText /> Records
        </Link>
      )}
      {isAdmin && (
        <>
          {!identity && (
            <Link className="button" href={`/principals/${id}/grants`}>
              <Pencil /> Change grants
            </Link>
          )}
          <Link className="button" href={`/principals/${id}/mode`}>
            <SlidersHorizontal /> Set the mode
          </Link>
          {!identity && (
            <Link className="button" href={`/principals/${id}/key`}>
              <KeyRound /> Replace key
            </Link>
          )}
          {disabled && (
            <Link className="button" href={`/principals/${id}/enable`}>
              <Power /> Enable again
            </Link>
          )}
          <Link className="button wary" href={`/principals/${id}/lockdown`}>
            <Siren /> Lock down
          </Link>
        </>
      )}
    </>
  );
}

function OtherPrincipals({ ids }: { ids: string[] }): ReactNode {
  return ids.map((id) => (
    <div key={id}>
      <Link href={`/principals/${id}`}>{id}</Link>
    </div>
  ));
}

function Authority({ principal }: { principal: Principal }): ReactNode {
  const { type, grants, roles, tier, e_trust, disabled, created_at, identity, same_as } = principal;
  return (
    <Card title="Authority" aside={<Badge state={disabled ? 'disabled' : 'enabled'} />}>
      <div className="padded">
        <Facts
          of={{
            Grants: <Scope tokens={grants} />,
            Roles: roles.map(sentence).join(', ') || <span className="muted">None</span>,
            'Managed by': identity && <Text>{identity.issuer}</Text>,
            Groups: identity && <Scope tokens={identity.groups} />,
            'Same person as': same_as.length > 0 && <OtherPrincipals ids={same_as} />,
            'Purpose check': modeInWords(principal.coherence_mode),
            Type: sentence(type),
            Trust: `${sentence(tier)}, ${e_trust} of 100`,
            Registered: <Ago time={created_at} />,
          }}
        />
      </div>
    </Card>
  );
}

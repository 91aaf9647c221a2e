import { useQuery } from '@tanstack/react-query';
import { Check, Pencil } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { DEFAULT_POLICY } from '#protocol/wire';
import { api } from '../api/client.ts';
import type { Policy } from '../api/types.ts';
import { sourceOf } from '../api/versions.ts';
import { Card, Page } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { PolicyPanel } from './policy-panel.tsx';
import { inWords, pathsOf, SETTINGS, TOPICS, valueAt, type Path, type Topic } from './settings.ts';

const BACK = '/policy';
const IN_ORDER = Object.keys(TOPICS) as Topic[];
const source = sourceOf(['policy'], () => api.GET('/v1/policy'));

export function PolicyPage({ step }: { step: string | undefined }): ReactNode {
  const [, navigate] = useLocation();
  const query = useQuery(source);
  const [saved, setSaved] = useState<Topic>();
  const topic = IN_ORDER.find((name) => name === step);
  return (
    <Page
      title="Zone policy"
      lead="It holds for every chain. A change applies at once, and goes into the ledger under your name."
      panel={
        topic &&
        query.data &&
        query.isFetchedAfterMount && (
          <PolicyPanel
            key={topic}
            policy={{ source, shown: query.data }}
            topic={topic}
            back={BACK}
            onSaved={() => {
              navigate(BACK, { replace: true });
              setSaved(topic);
            }}
          />
        )
      }
    >
      <Loaded query={query}>
        {({ value }) => (
          <div className="topics">
            {IN_ORDER.map((name) => (
              <Card
                key={name}
                title={TOPICS[name]}
                aside={
                  <div className="buttons">
                    {saved === name && (
                      <span className="badge good" role="status">
                        <Check /> Saved
                      </span>
                    )}
                    <Link className="button" href={`${BACK}/${name}`} onClick={() => setSaved(undefined)}>
                      <Pencil /> Change<span className="unseen"> {TOPICS[name].toLowerCase()}</span>
                    </Link>
                  </div>
                }
              >
                <ul className="rows">
                  {pathsOf(name).map((path) => (
                    <Row key={path} policy={value} path={path} />
                  ))}
                </ul>
              </Card>
            ))}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Row({ policy, path }: { policy: Policy; path: Path }): ReactNode {
  const { label, meaning } = SETTINGS[path];
  return (
    <li className="row setting">
      <div className="what">
        <span>
          <strong>{label}</strong> <code className="muted">{path}</code>
        </span>
        <small>{meaning}</small>
      </div>
      <div>
        <strong>{inWords(policy, path)}</strong>
        {valueAt(policy, path) !== valueAt(DEFAULT_POLICY, path) && (
          <small>Default: {inWords(DEFAULT_POLICY, path)}</small>
        )}
      </div>
    </li>
  );
}

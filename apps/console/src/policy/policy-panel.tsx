import { ArrowRight, TriangleAlert } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { api, read } from '../api/client.ts';
import type { Policy } from '../api/types.ts';
import { isLarge } from '../orders/dry-run.ts';
import { Foreseen } from '../orders/preview.tsx';
import { EditStatus, useEdit, type Editable } from '../ui/edit.tsx';
import { Panel } from '../ui/layout.tsx';
import { PreviewButtons, PreviewStatus, usePreview } from '../ui/preview.tsx';
import { SettingField, typedValue } from './setting-field.tsx';
import {
  inWords,
  pathsOf,
  SETTINGS,
  TOPICS,
  valueAt,
  type Path,
  type Topic,
  type Value,
} from './settings.ts';

interface Props {
  policy: Editable<Policy>;
  topic: Topic;
  back: string;
  onSaved(): void;
}

export function PolicyPanel({ policy, topic, back, onSaved }: Props): ReactNode {
  const [initial] = useState(policy.shown.value);
  const paths = pathsOf(topic);
  // Only what was edited is sent, so that a colleague's change to the rest is not undone.
  const [edits, setEdits] = useState<[Path, Value][]>([]);
  const body = patchOf(edits);
  const edit = useEdit(
    { title: `Change the policy: ${TOPICS[topic]}`, href: back },
    policy,
    (header) => read(api.PATCH('/v1/policy', { params: { header }, body })),
    onSaved,
  );
  const preview = usePreview(
    [edit.base, body],
    () => read(api.PATCH('/v1/policy', { body: { ...body, dry_run: true } })),
    isLarge,
  );
  const readForm = (form: HTMLFormElement): void => {
    const typed = paths.map((path): [Path, Value] => [path, typedValue(new FormData(form), path)]);
    setEdits(typed.filter(([path, value]) => value !== valueAt(initial, path)));
  };
  return (
    <Panel title={TOPICS[topic]} back={back}>
      <form
        className="form"
        onSubmit={preview.onSubmit}
        onChange={({ currentTarget }) => readForm(currentTarget)}
      >
        {paths.map((path) => (
          <SettingField key={path} path={path} initial={valueAt(initial, path)} />
        ))}
        <PreviewStatus preview={preview} />
        {preview.result && (
          <>
            <Differences paths={edits.map(([path]) => path)} before={edit.base} after={preview.result} />
            <Foreseen impact={preview.result.impact}>
              No running agent would lose its authority by this.
            </Foreseen>
          </>
        )}
        <EditStatus edit={edit} doing="Saving" factsOf={factsOf} />
        <PreviewButtons
          preview={preview}
          previewLabel="Preview"
          saveLabel="Save"
          onSave={() => edit.run()}
          isBlocked={edit.isBlocked || edits.length === 0}
          back={back}
        />
      </form>
    </Panel>
  );
}

function Differences({ paths, before, after }: { paths: Path[]; before: Policy; after: Policy }): ReactNode {
  const changed = paths.filter((path) => valueAt(before, path) !== valueAt(after, path));
  const warnings = new Set(changed.flatMap((path) => SETTINGS[path].warn?.(after, before) || []));
  return (
    <>
      <div className="impact plain" role="status">
        <strong>{changed.length > 0 ? 'What will change' : 'Nothing would change'}</strong>
        {changed.map((path) => (
          <div key={path} className="difference">
            <span>{SETTINGS[path].label}</span>
            <del>{inWords(before, path)}</del>
            <ArrowRight />
            <span className="unseen">becomes</span>
            <ins>{inWords(after, path)}</ins>
          </div>
        ))}
      </div>
      {Array.from(warnings, (warning) => (
        <p key={warning} className="callout warn" role="alert">
          <TriangleAlert /> {warning}
        </p>
      ))}
    </>
  );
}

function factsOf(policy: Policy): object {
  const paths = (Object.keys(TOPICS) as Topic[]).flatMap(pathsOf);
  return Object.fromEntries(paths.map((path) => [SETTINGS[path].label, inWords(policy, path)]));
}

function patchOf(edits: [Path, Value][]): object {
  const patch = {};
  for (const [path, value] of edits) {
    const names = path.split('.');
    const within = names.slice(0, -1).reduce((outer, name) => (outer[name] ??= {}), Object(patch));
    within[names.at(-1) ?? path] = value;
  }
  return patch;
}

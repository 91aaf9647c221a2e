// A form for every term. Its fields hold their own state, and `termsIn` reads them all back.
import type { ReactNode } from 'react';
import type { Principal } from '../api/types.ts';
import { linesOf, sentence } from '../ui/words.ts';
import { Lines, Rows, Switched, Tick } from './fields.tsx';

export type Terms = Principal['terms'];
type Every = Required<Terms>;
type Quorum = Every['call_approvals'];
type Evidence = Required<Every['evidence']>;

interface Editor<Value> {
  label: string;
  Fields(props: { initial: Value | undefined }): ReactNode;
  read(form: FormData): Value;
}

const POLICIES: Record<Every['policies'][number], string> = {
  hold_exfiltration: 'Ask the person before an agent that has read untrusted and private data sends any out',
};

const BOUNDARIES: Evidence['boundaries'] = ['sandbox', 'proxy', 'in_process'];

/** A new term does not compile until it can be edited, so saving never drops one. */
const EDITORS: { [Name in keyof Every]: Editor<Every[Name]> } = {
  budget: {
    label: 'Set a budget',
    Fields: ({ initial }) => (
      <Rows<[string, number?]>
        initial={initial ? Object.entries(initial) : [['usd_cents']]}
        more="Add a meter"
        hint="Such as usd_cents, or calls. To lift one limit, clear the name of its meter."
      >
        {(row, number) => (
          <div className="pair">
            <input
              name="meter"
              aria-label={`Meter ${number}`}
              placeholder="Meter"
              spellCheck={false}
              defaultValue={row?.[0]}
            />
            <input
              name="limit"
              aria-label={`Limit ${number}`}
              placeholder="Limit"
              type="number"
              min={0}
              defaultValue={row?.[1]}
            />
          </div>
        )}
      </Rows>
    ),
    read: budgetIn,
  },
  tools: {
    label: 'Allow only some tools',
    Fields: ({ initial }) => (
      <Lines name="tools" label="Tools" initial={initial} hint="With none, no tool may be called." />
    ),
    read: (form) => linesOf(textOf(form, 'tools')),
  },
  conditions: {
    label: 'Put conditions on each call',
    Fields: ({ initial = [''] }) => (
      <Rows
        initial={initial}
        more="Add a condition"
        hint="CEL over tool, args, scope, cost, marks and destination."
      >
        {(source, number) => (
          <textarea
            name="condition"
            aria-label={`Condition ${number}`}
            rows={2}
            spellCheck={false}
            defaultValue={source}
          />
        )}
      </Rows>
    ),
    read: (form) => textsOf(form, 'condition').filter(Boolean),
  },
  approvals: {
    label: 'Have each intent approved',
    Fields: ({ initial }) => <Approvers of="intents" initial={initial} />,
    read: (form) => quorumIn(form, 'intents'),
  },
  call_approvals: {
    label: 'Have calls approved',
    Fields: ({ initial }) => (
      <>
        <Approvers of="calls" initial={initial} />
        <Lines
          name="approved tools"
          label="Only calls to"
          initial={initial?.tools}
          hint="With none, calls to any tool."
        />
        <label>
          Only when
          <textarea
            name="when"
            rows={2}
            spellCheck={false}
            placeholder="args.amount > 500"
            defaultValue={initial?.when}
          />
        </label>
      </>
    ),
    read: (form) => {
      const tools = linesOf(textOf(form, 'approved tools'));
      return {
        ...quorumIn(form, 'calls'),
        tools: tools.length > 0 ? tools : undefined,
        when: textOf(form, 'when') || undefined,
      };
    },
  },
  policies: {
    label: 'Apply named policies',
    Fields: ({ initial }) =>
      namesIn(POLICIES).map((name) => (
        <Tick key={name} name={name} initial={initial?.includes(name) ?? true} label={POLICIES[name]} />
      )),
    read: (form) => namesIn(POLICIES).filter((name) => form.has(name)),
  },
  evidence: {
    label: 'Demand evidence of each call',
    Fields: ({ initial = {} }) => (
      <>
        <Tick name="success" initial={initial.success} label="No call may end in an error" />
        <Tick name="result_hash" initial={initial.result_hash} label="Each result's digest is recorded" />
        <Switched
          name="boundaries"
          initial={initial.boundaries !== undefined}
          label="The monitor may stand only at"
        >
          {BOUNDARIES.map((place) => (
            <Tick
              key={place}
              name={place}
              initial={initial.boundaries?.includes(place)}
              label={sentence(place)}
            />
          ))}
        </Switched>
        <label>
          It must arrive within (seconds)
          <input
            name="within"
            type="number"
            min={1}
            placeholder="No limit"
            defaultValue={initial.within_seconds}
          />
        </label>
      </>
    ),
    read: (form) =>
      ({
        success: form.has('success') || undefined,
        result_hash: form.has('result_hash') || undefined,
        boundaries: form.has('has boundaries') ? BOUNDARIES.filter((place) => form.has(place)) : undefined,
        within_seconds: Number(form.get('within')) || undefined,
      }) satisfies Record<keyof Evidence, unknown>,
  },
};

export function TermFields({ initial, withBudget }: { initial: Terms; withBudget: ReactNode }): ReactNode {
  const fieldsOf = <Name extends keyof Every>(name: Name, given: Partial<Every>): ReactNode => {
    const { label, Fields }: Editor<Every[Name]> = EDITORS[name];
    return (
      <Switched key={name} name={name} label={label} initial={given[name] !== undefined}>
        <Fields initial={given[name]} />
        {name === 'budget' && withBudget}
      </Switched>
    );
  };
  return <div className="terms">{namesIn(EDITORS).map((name) => fieldsOf(name, initial))}</div>;
}

export function termsIn(form: FormData): Terms {
  const chosen = namesIn(EDITORS).filter((name) => form.has(`has ${name}`));
  return Object.fromEntries(chosen.map((name) => [name, EDITORS[name].read(form)]));
}

/** A slip must not lift a limit, or set it to 0. */
function budgetIn(form: FormData): Every['budget'] {
  const limits = textsOf(form, 'limit');
  const budget = new Map<string, number>();
  for (const [at, meter] of textsOf(form, 'meter').entries()) {
    if (!meter) continue;
    if (!limits[at]) throw new Error(`Give ${meter} a limit, or clear its name.`);
    if (budget.has(meter)) throw new Error(`${meter} is there twice. Clear the name of one.`);
    budget.set(meter, Number(limits[at]));
  }
  return Object.fromEntries(budget);
}

function quorumIn(form: FormData, of: string): Every['approvals'] {
  return {
    required: Number(form.get(`required for ${of}`)),
    approvers: linesOf(textOf(form, `approvers of ${of}`)),
  };
}

function textsOf(form: FormData, name: string): string[] {
  return form.getAll(name).map((value) => String(value).trim());
}

function textOf(form: FormData, name: string): string {
  return textsOf(form, name).join('');
}

function namesIn<Of extends object>(table: Of): (keyof Of)[] {
  return Object.keys(table) as (keyof Of)[];
}

function Approvers({ of, initial }: { of: string; initial: Quorum | undefined }): ReactNode {
  return (
    <>
      <Lines
        name={`approvers of ${of}`}
        label={`Approvers of ${of}`}
        initial={initial?.approvers}
        hint="Each is a principal's URI."
      />
      <label>
        How many must approve
        <input
          name={`required for ${of}`}
          type="number"
          min={1}
          required
          defaultValue={initial?.required ?? 1}
        />
      </label>
    </>
  );
}

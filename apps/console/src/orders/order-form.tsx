import type { ReactNode } from 'react';
import { ActStatus, type Act } from '../ui/act.tsx';
import { FormButtons } from '../ui/form-buttons.tsx';
import { Panel } from '../ui/layout.tsx';
import { Name, Text } from '../ui/text.tsx';

interface Props {
  words: { verb: string; doing: string; effect: string; button: string };
  /** The URI of the agent or principal. */
  target: string;
  look: 'primary' | 'danger';
  order: Act;
  isReady: boolean;
  back: string;
  children: ReactNode;
}

export function OrderForm({ words, target, look, order, isReady, back, children }: Props): ReactNode {
  const disabled = !isReady || order.isPending;
  return (
    <Panel
      title={
        <>
          {words.verb} <Name uri={target} />
        </>
      }
      back={back}
    >
      <p className="muted">{words.effect}</p>
      <form
        className="form"
        onSubmit={(event) => {
          event.preventDefault();
          if (!disabled) order.run();
        }}
      >
        {children}
        <ActStatus act={order} doing={words.doing} />
        <FormButtons label={words.button} look={look} disabled={disabled} back={back} />
        <small>
          Applies to <Text>{target}</Text>
        </small>
      </form>
    </Panel>
  );
}

import { useEffect, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { Path } from '../api/queries.ts';
import type { TreeNode } from '../api/types.ts';
import { Failure } from '../ui/states.tsx';
import { useBranches } from './branches.ts';
import type { Fate, Hits } from './hits.ts';
import { layOut, linkBetween, type Placed, type Shape } from './layout.ts';
import { TreeItem } from './tree-item.tsx';
import { afterKey } from './tree-keys.ts';
import { useViewport } from './viewport.ts';

interface Props {
  path: Path;
  shape: Shape;
  hits: Hits | undefined;
  /** Given while an order is being written. Choosing an agent then calls it, and does not leave the page. */
  onGlance?(node: TreeNode): void;
  /** The graph has more levels than fit. */
  onCrowded(): void;
}

export function TreeView({ path, shape, hits, onGlance, onCrowded }: Props): ReactNode {
  const [, navigate] = useLocation();
  const scroller = useRef<HTMLDivElement>(null);
  const { width: room, from, to } = useViewport(scroller);
  const branches = useBranches(path);
  const { top, places, width, height } = layOut(branches.root, shape, room);
  const isCrowded = shape === 'graph' && room > 0 && width > room;
  useEffect(() => {
    if (isCrowded) onCrowded();
  }, [isCrowded, onCrowded]);

  const placeOf = (key: string | undefined): Placed | undefined =>
    places.find(({ twig }) => twig.key === key);
  const selected = placeOf(path.agent.id);
  const [focusKey, setFocusKey] = useState<string>();
  const current = placeOf(focusKey) ?? selected ?? top;
  const isSettled = !places.some(({ twig }) => twig.kind === 'more' && twig.isLoading);
  useFollowing(scroller.current, current, isSettled && `${current.twig.key} ${shape}`);
  useEffect(() => setFocusKey(undefined), [selected?.twig.key]);

  const choose = (place: Placed): void => {
    const { kind, node } = place.twig;
    if (kind === 'agent' && !onGlance) return navigate(`/agents/${node.id}`);
    if (kind === 'agent') {
      setFocusKey(node.id);
      return onGlance?.(node);
    }
    setFocusKey(places[places.indexOf(place) - 1]?.twig.key);
    branches.showMore(node.id);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Enter' || event.key === ' ') choose(current);
    else {
      const next = afterKey(event.key, current, places, branches);
      if (!next) return;
      setFocusKey(next.twig.key);
    }
    event.preventDefault();
  };

  const fateOf = (place: Placed): Fate | undefined =>
    place.twig.kind === 'agent' ? hits?.fateOf(place.twig.node, ancestorsOf(place)) : undefined;
  const shown = places.filter((place) => place === current || (place.y > from && place.y < to));
  const links = linksOf(places, shown, (place) => {
    if (hits) return fateOf(place) === 'hit' ? 'hit' : '';
    return path.nodes.some(({ id }) => id === place.twig.key) ? 'trail' : '';
  });
  return (
    <>
      <Failure error={branches.error} />
      <div
        className={`canvas ${shape}`}
        ref={scroller}
        role="tree"
        aria-label="Agents"
        tabIndex={0}
        aria-activedescendant={`twig-${current.twig.key}`}
        onKeyDown={onKeyDown}
      >
        <svg width={width} height={height} aria-hidden>
          {links.map(({ parent, child, look }) => (
            <path key={child.twig.key} className={look} d={linkBetween(parent, child, shape)} />
          ))}
        </svg>
        {shown.map((place) => (
          <TreeItem
            key={place.twig.key}
            place={place}
            isSelected={place === selected}
            isCurrent={place === current}
            fate={fateOf(place)}
            outcome={hits?.outcomeOf(place.twig.node)}
            hitBelow={hits?.below(place.twig.node) ?? 0}
            onChoose={() => {
              choose(place);
              // On a narrow screen the agent's panel is below the tree, out of sight.
              if (place.twig.kind === 'agent' && !onGlance)
                document.querySelector('aside')?.scrollIntoView({ block: 'nearest' });
            }}
            onToggle={(isOpen) => branches.setOpen(place.twig.key, isOpen)}
          />
        ))}
      </div>
    </>
  );
}

function ancestorsOf({ parent }: Placed): TreeNode[] {
  return parent ? [...ancestorsOf(parent), parent.twig.node] : [];
}

/** Those that end on screen, and each branch's last, which may pass through it. Marked ones are drawn on top. */
function linksOf(
  places: Placed[],
  shown: Placed[],
  lookOf: (child: Placed) => string,
): { parent: Placed; child: Placed; look: string }[] {
  const lastChildren = new Map(places.map((place) => [place.parent, place])).values();
  return [...new Set([...shown, ...lastChildren])]
    .flatMap((child) => (child.parent ? { parent: child.parent, child, look: lookOf(child) } : []))
    .sort((a, b) => a.look.length - b.look.length);
}

/** Scrolls to a place once for each `occasion`, so that live updates never move the view. */
function useFollowing(scroller: HTMLElement | null, place: Placed, occasion: string | false): void {
  const last = useRef<string>(undefined);
  useEffect(() => {
    if (!scroller || !occasion || occasion === last.current) return;
    last.current = occasion;
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = scroller;
    const { x, y, width, height } = place;
    if (y < scrollTop || y + height > scrollTop + clientHeight) scroller.scrollTop = y - clientHeight / 2;
    if (x < scrollLeft || x + width > scrollLeft + clientWidth)
      scroller.scrollLeft = x + width + 40 - clientWidth;
  });
}

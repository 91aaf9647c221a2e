import { hierarchy, partition, type HierarchyNode } from 'd3-hierarchy';
import type { Twig } from './branches.ts';

export type Shape = 'graph' | 'outline';

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Placed extends Box {
  twig: Twig;
  parent: Placed | undefined;
  level: number;
  /** Among its siblings, from 1. */
  position: number;
}

export interface Layout {
  top: Placed;
  /** Each parent, then its subtree. */
  places: Placed[];
  width: number;
  height: number;
}

const MARGIN = 20;
const CARD = { narrowest: 176, widest: 300, height: 76, gap: 28, pitch: 90 };
const ROW = { narrowest: 200, height: 56, indent: 18, pitch: 62 };
/** A parent stays near the top of a long branch, where its first children are. */
const MOST_ROWS_ABOVE_PARENT = 3;

export function layOut(root: Twig, shape: Shape, room: number): Layout {
  const tree = hierarchy(root, (twig) => (twig.kind === 'agent' ? twig.children : undefined)).count();
  const boxOf = (shape === 'graph' ? graphBoxes : outlineBoxes)(tree, room - 2 * MARGIN);
  const placed = new Map<unknown, Placed>();
  const born = new Map<unknown, number>();
  const place = (node: HierarchyNode<Twig>): Placed => {
    const { x, y, ...size } = boxOf(node, placed.size);
    const position = (born.get(node.parent) ?? 0) + 1;
    born.set(node.parent, position);
    const kin = { twig: node.data, parent: placed.get(node.parent), level: node.depth + 1, position };
    const made = { ...kin, ...size, x: x + MARGIN, y: y + MARGIN };
    placed.set(node, made);
    for (const child of node.children ?? []) place(child);
    return made;
  };
  const top = place(tree);
  const places = [...placed.values()];
  return {
    top,
    places,
    width: places.reduce((most, { x, width }) => Math.max(most, x + width), 0) + MARGIN,
    height: places.reduce((most, { y, height }) => Math.max(most, y + height), 0) + MARGIN,
  };
}

type Boxes = (node: HierarchyNode<Twig>, row: number) => Box;

function graphBoxes(tree: HierarchyNode<Twig>, room: number): Boxes {
  const banded = partition<Twig>().size([tree.leaves().length * CARD.pitch, 1])(tree);
  const fitting = Math.floor((room + CARD.gap) / (tree.height + 1)) - CARD.gap;
  const width = Math.min(CARD.widest, Math.max(CARD.narrowest, fitting));
  return (node) => {
    const { x0, x1 } = node as typeof banded;
    const y = Math.round(x0 + Math.min((x1 - x0 - CARD.pitch) / 2, MOST_ROWS_ABOVE_PARENT * CARD.pitch));
    return { x: node.depth * (width + CARD.gap), y, width, height: CARD.height };
  };
}

function outlineBoxes(_tree: HierarchyNode<Twig>, room: number): Boxes {
  return ({ depth }, row) => {
    const x = depth * ROW.indent;
    return { x, y: row * ROW.pitch, width: Math.max(ROW.narrowest, room - x), height: ROW.height };
  };
}

/** An SVG path with square turns, which stays legible with a thousand children. */
export function linkBetween(parent: Box, child: Box, shape: Shape): string {
  const to = child.y + child.height / 2;
  if (shape === 'outline')
    return `M${parent.x + 10},${parent.y + parent.height}V${to - 6}q0,6 6,6H${child.x}`;
  const [from, bend] = [parent.y + parent.height / 2, child.x - CARD.gap / 2];
  const turn = Math.sign(to - from) * Math.min(8, Math.abs(to - from) / 2);
  return `M${parent.x + parent.width},${from}H${bend - 8}q8,0 8,${turn}V${to - turn}q0,${turn} 8,${turn}H${child.x}`;
}

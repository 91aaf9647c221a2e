// RFC 9162 §2.1. Sizes pass 2^32, so there is arithmetic here where the RFC shifts bits.
import { sha256 } from '@noble/hashes/sha2.js';
import { concatBytes } from '@noble/hashes/utils.js';
import { isSameBytes } from '../encoding/bytes.ts';

export type Hash = Uint8Array;

export const HASH_BYTES = 32;

export interface TreeHead {
  size: number;
  root: Hash;
}

/** The leaves from `start` up to, but without, `end`. */
export interface Span {
  start: number;
  end: number;
}

/** A full subtree of 2^level leaves. Its hash never changes, so these are what a log stores. */
export interface NodeId {
  level: number;
  index: number;
}

export function leafHash(leaf: Uint8Array): Hash {
  return sha256(concatBytes(Uint8Array.of(0), leaf));
}

export function nodeHash(left: Hash, right: Hash): Hash {
  return sha256(concatBytes(Uint8Array.of(1), left, right));
}

/** The full subtrees that make up a tree, or one span of a proof, from the left. */
export function nodesOf({ start, end }: Span): NodeId[] {
  const nodes: NodeId[] = [];
  for (let at = start; at < end;) {
    const level = floorLog2(end - at);
    nodes.push({ level, index: at / 2 ** level });
    at += 2 ** level;
  }
  return nodes;
}

/** The hash of a span, from those of its `nodesOf`. */
export function joinNodes(hashes: readonly Hash[]): Hash {
  if (hashes.length === 0) return sha256(new Uint8Array());
  return hashes.reduceRight((right, left) => nodeHash(left, right));
}

/** What each hash of an inclusion proof covers. */
export function inclusionSpans(index: number, size: number): Span[] {
  return descend(index, size, ({ start, end }) => end - start === 1).siblings;
}

/** What each hash of a consistency proof covers. */
export function consistencySpans(from: number, to: number): Span[] {
  if (from === 0) return [];
  const { reached, siblings } = descend(from - 1, to, ({ end }) => end === from);
  // A span from 0 is the old tree itself, whose root the verifier has.
  return reached.start === 0 ? siblings : [reached, ...siblings];
}

export function verifyInclusion(leaf: Hash, index: number, proof: readonly Hash[], tree: TreeHead): boolean {
  if (!isCount(index) || !isCount(tree.size) || index >= tree.size) return false;
  const spans = inclusionSpans(index, tree.size);
  if (proof.length !== spans.length || ![leaf, ...proof].every(isHash)) return false;
  const root = proof.reduce(
    (hash, sibling, at) =>
      (spans[at] as Span).start > index ? nodeHash(hash, sibling) : nodeHash(sibling, hash),
    leaf,
  );
  return isSameBytes(root, tree.root);
}

/** False from an empty tree: every tree extends that one, so such a proof shows nothing. */
export function verifyConsistency(older: TreeHead, newer: TreeHead, proof: readonly Hash[]): boolean {
  if (!isCount(older.size) || !isCount(newer.size) || older.size === 0 || older.size > newer.size)
    return false;
  const spans = consistencySpans(older.size, newer.size);
  if (proof.length !== spans.length || !proof.every(isHash)) return false;
  let [oldRoot, newRoot] = [older.root, older.root];
  for (const [at, { end }] of spans.entries()) {
    const hash = proof[at] as Hash;
    if (end === older.size) [oldRoot, newRoot] = [hash, hash];
    else if (end > older.size) newRoot = nodeHash(newRoot, hash);
    else [oldRoot, newRoot] = [nodeHash(hash, oldRoot), nodeHash(hash, newRoot)];
  }
  return isSameBytes(oldRoot, older.root) && isSameBytes(newRoot, newer.root);
}

/** The right edge of a tree: all that it takes to append a leaf, or to know the root. */
export class Frontier {
  private readonly hashes: Hash[];

  /** `hashes` are those of the tree's `nodesOf`. */
  constructor(
    public size = 0,
    hashes: readonly Hash[] = [],
  ) {
    this.hashes = [...hashes];
  }

  /** Returns the leaf, and each subtree that it fills. */
  append(leaf: Hash): (NodeId & { hash: Hash })[] {
    let node = { level: 0, index: this.size++, hash: leaf };
    const filled = [node];
    while (node.index % 2 === 1) {
      const hash = nodeHash(this.hashes.pop() as Hash, node.hash);
      node = { level: node.level + 1, index: (node.index - 1) / 2, hash };
      filled.push(node);
    }
    this.hashes.push(node.hash);
    return filled;
  }

  head(): TreeHead {
    return { size: this.size, root: joinNodes(this.hashes) };
  }

  copy(): Frontier {
    return new Frontier(this.size, this.hashes);
  }
}

/** Walks from the root towards a leaf. The siblings come back from the bottom up. */
function descend(
  leaf: number,
  size: number,
  isGoal: (span: Span) => boolean,
): { reached: Span; siblings: Span[] } {
  const siblings: Span[] = [];
  let reached = { start: 0, end: size };
  while (!isGoal(reached)) {
    const middle = reached.start + 2 ** floorLog2(reached.end - reached.start - 1);
    const [left, right] = [
      { start: reached.start, end: middle },
      { start: middle, end: reached.end },
    ];
    siblings.unshift(leaf < middle ? right : left);
    reached = leaf < middle ? left : right;
  }
  return { reached, siblings };
}

// Math.log2 rounds up just below a large power of two.
function floorLog2(count: number): number {
  return count.toString(2).length - 1;
}

function isCount(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}

function isHash(hash: Hash): boolean {
  return hash.length === HASH_BYTES;
}

// https://c2sp.org/tlog-tiles
import type { NodeId } from '#protocol/verify';

const HEIGHT = 8;
const FULL_WIDTH = 2 ** HEIGHT;

/** `<L>/<N>[.p/<W>]`. Each tile has one path, and no index here can pass 2^53. */
const TILE_PATH = /^(\d|[1-5]\d|6[0-3])\/((?!x000)(?:x\d{3}\/){0,3}\d{3})(?:\.p\/([1-9]\d{0,2}))?$/;

export interface TileContents {
  first: NodeId;
  count: number;
}

/** The nodes in the tile at a path. Undefined if the path names no tile. */
export function tileAt(path: string): TileContents | undefined {
  const [, level, index, width] = TILE_PATH.exec(path) ?? [];
  if (index === undefined || Number(width) >= FULL_WIDTH) return undefined;
  return {
    first: { level: Number(level) * HEIGHT, index: Number(index.replace(/\D/g, '')) * FULL_WIDTH },
    count: Number(width ?? FULL_WIDTH),
  };
}

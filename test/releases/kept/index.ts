import * as authority from './authority.ts';
import * as calls from './calls.ts';
import * as files from './files.ts';
import type { Kept } from './kept.ts';

/** By the names that fixtures know them by. Each has principals of its own, so their order does not matter. */
export const KEPT: Record<string, Kept> = { ...authority, ...calls, ...files };

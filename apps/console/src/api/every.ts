import type { Page } from './paged.ts';

/** The most that the Oracle puts on a page. */
const LIMIT = 1000;

export type PageReader<Item> = (page: { cursor?: string; limit: number }) => Promise<Page<Item>>;

/** Every item of a list, however many pages it has. */
export async function* each<Item>(readPage: PageReader<Item>): AsyncGenerator<Item> {
  let cursor: string | undefined;
  do {
    const { items, next_cursor } = await readPage({ cursor, limit: LIMIT });
    yield* items;
    cursor = next_cursor ?? undefined;
  } while (cursor);
}

export async function every<Item>(readPage: PageReader<Item>): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of each(readPage)) items.push(item);
  return items;
}

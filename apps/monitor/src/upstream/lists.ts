import { isSpecType, type Tool } from '@modelcontextprotocol/client';
import type { Prompt, Resource, ResourceTemplateType } from '@modelcontextprotocol/client';
import { exactJson } from '#protocol/wire';
import { METHOD_NOT_FOUND, RpcError } from '../mcp/errors.ts';
import { objectOf, type Json } from '../mcp/messages.ts';
import type { Link } from './link.ts';

/** Each list, by the member that holds it in a result. */
export interface Items {
  tools: Tool;
  prompts: Prompt;
  resources: Resource;
  resourceTemplates: ResourceTemplateType;
}
export type Kind = keyof Items;
/** The capability that a list belongs to. */
export type Feature = 'tools' | 'prompts' | 'resources';

export const FEATURES: Feature[] = ['tools', 'prompts', 'resources'];

export const LISTS = {
  tools: { method: 'tools/list', feature: 'tools', key: 'name', type: 'Tool' },
  prompts: { method: 'prompts/list', feature: 'prompts', key: 'name', type: 'Prompt' },
  resources: { method: 'resources/list', feature: 'resources', key: 'uri', type: 'Resource' },
  resourceTemplates: {
    method: 'resources/templates/list',
    feature: 'resources',
    key: 'uriTemplate',
    type: 'ResourceTemplate',
  },
} as const;

/** All pages, or of them `only` the item of that name. A client would reject a whole list for one malformed item, so such an item is left out. */
export async function fetchList<Wanted extends Kind>(
  link: Link,
  kind: Wanted,
  signal: AbortSignal,
  warn: (message: string) => void,
  only?: string,
): Promise<Items[Wanted][]> {
  const { method, feature, key, type } = LISTS[kind];
  if (!link.capabilities[feature]) return [];
  const pages: unknown[] = [];
  let cursor: unknown;
  do {
    const page = await link.request(method, cursor ? { cursor } : {}, { signal }).catch(emptyIfUnknown);
    pages.push(page[kind] ?? []);
    cursor = page.nextCursor;
  } while (cursor);
  const items = pages
    .flat()
    .map(objectOf)
    .filter((item) => only === undefined || item[key] === only);
  return (kind === 'tools' ? items.flatMap(servable) : items).filter((item) => {
    // The library's schema takes no BigInt.
    const isValid = isSpecType[type](JSON.parse(exactJson(item)));
    if (!isValid) warn(`has a malformed entry in ${method}, which is skipped: ${String(item[key])}`);
    return isValid;
  }) as Items[Wanted][];
}

function emptyIfUnknown(error: unknown): Json {
  if (error instanceof RpcError && error.code === METHOD_NOT_FOUND) return {};
  throw error;
}

function servable({ execution, ...tool }: Json): Json[] {
  // A call that runs as a task would outlive its evidence.
  if (objectOf(execution).taskSupport === 'required') return [];
  // Arguments are always an object, and clients insist that the schema says so. A bare `anyOf` does not.
  return [{ ...tool, inputSchema: { type: 'object', ...objectOf(tool.inputSchema) } }];
}

import { classifyInboundRequest, SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/server';
import { parseExactJson } from '#protocol/wire';
import { INVALID_REQUEST, PARSE_ERROR, RpcError, UNSUPPORTED_VERSION } from '../mcp/errors.ts';
import { assertMirrored, standardHeaders } from '../mcp/headers.ts';
import { errorAnswer, MODERN, objectOf, type Message } from '../mcp/messages.ts';
import type { Channel } from './session.ts';

/** Each message of a batch asks the gate, and all do so at once. */
const MAX_BATCH = 256;

export interface Classified {
  isModern: boolean;
  isBatch: boolean;
  messages: Message[];
}

/** The messages that a client sent, or the answer that refuses them. */
export function readMessages(text: string, headers?: Channel['headers']): Classified | { refusal: Message } {
  let body: unknown;
  try {
    body = parseExactJson(text);
    return classify(body, headers);
  } catch (error) {
    const { id } = objectOf(body);
    const fault = error instanceof RpcError ? error : new RpcError(PARSE_ERROR, 'The message is not JSON.');
    return { refusal: errorAnswer(typeof id === 'string' || typeof id === 'number' ? id : null, fault) };
  }
}

/** Throws the `RpcError` for a body that is no request of either revision, or that its headers contradict. */
function classify(body: unknown, headers?: Channel['headers']): Classified {
  if (Array.isArray(body) && body.length > MAX_BATCH)
    throw new RpcError(INVALID_REQUEST, `A batch can have ${MAX_BATCH} messages at most.`);
  const header = (name: string): string | undefined => headers?.[name]?.toString();
  const route = classifyInboundRequest({
    httpMethod: 'POST',
    body,
    protocolVersionHeader: header('mcp-protocol-version'),
    mcpMethodHeader: header('mcp-method'),
  });
  if (route.kind === 'reject') throw new RpcError(route.code, route.message, route.data);
  const messages = [body].flat() as Message[];
  const isModern = route.kind === 'modern';
  const requested = isModern ? route.classification.revision : header('mcp-protocol-version');
  const supported = isModern ? [MODERN] : SUPPORTED_PROTOCOL_VERSIONS;
  if (requested !== undefined && !supported.includes(requested) && messages[0]?.method !== 'initialize')
    throw new RpcError(UNSUPPORTED_VERSION, `Unsupported protocol version: ${requested}`, {
      supported,
      requested,
    });
  const { id, method, params = {} } = messages[0] ?? {};
  if (isModern && headers && method && id !== undefined)
    assertMirrored(standardHeaders(method, params), headers);
  return { isModern, isBatch: Array.isArray(body), messages };
}

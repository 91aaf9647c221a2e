// The gated methods. Each has a way to find its server and its rule, and all then take the same path through the gate.
import type { Tool } from '@modelcontextprotocol/client';
import { objectOf, type Json } from '../mcp/messages.ts';
import { observedStatement } from '../rules/observing.ts';
import { Objection, type Arguments, type Statement, type ToolRule } from '../rules/plan.ts';
import { promptRule } from './listing.ts';
import { locate } from './resources.ts';
import type { Server } from './servers.ts';

export interface Route {
  server: Server;
  rule: ToolRule | undefined;
  /** The name that the gate is told. */
  tool: string;
  /** Throws an `Objection` if the call cannot be put to the gate. */
  state(observes: boolean): Promise<Stated>;
}

export interface Stated {
  statement: Statement;
  /** What the server gets. */
  params: Json;
  definition?: Tool;
}

/** A prompt or a resource. */
interface Subject {
  server: Server;
  rule: ToolRule;
  given: Arguments;
  /** How the server names it. */
  own: Json;
}

export type Router = (servers: Server[], params: Json, method: string) => Route | Promise<Route>;

export const ROUTES = {
  'tools/call': toolRoute,
  'prompts/get': (servers, params, method) => {
    const prompt = promptOf(servers, params.name, params.arguments);
    return routeTo(prompt, method, { ...prompt.own, ...only(params, 'arguments') });
  },
  'resources/read': async (servers, { uri }, method) => routeTo(await resourceOf(servers, uri), method),
  'resources/subscribe': async (servers, { uri }, method) => routeTo(await resourceOf(servers, uri), method),
  'completion/complete': completionRoute,
} satisfies Record<string, Router>;

export type GatedMethod = keyof typeof ROUTES;

/** A mapping's cost is that of a read or a get. These count only as `calls`. */
const COSTLESS = ['resources/subscribe', 'completion/complete'];

function toolRoute(servers: Server[], params: Json): Route {
  const [tool, given] = [String(params.name), objectOf(params.arguments)];
  const { server, name } = split(servers, tool);
  if (!server) throw noSuchTool();
  const rule = server.plan.tools.get(name);
  const state = async (observes: boolean): Promise<Stated> => {
    const definition = rule || observes ? await definitionOf(server, name) : undefined;
    if (!definition) throw noSuchTool();
    if (rule?.accepts?.(definition) === false)
      throw new Objection(
        'changed_tool',
        "The tool has changed. It is closed until the monitor's operator accepts it.",
      );
    const statement =
      rule && !observes ? await rule.state(given) : await observedStatement(tool, rule, given);
    return { statement, params: { name, arguments: statement.arguments }, definition };
  };
  return { server, rule, tool, state };
}

async function definitionOf({ upstream, plan }: Server, name: string): Promise<Tool | undefined> {
  const isWanted = (tool: Tool): boolean => tool.name === name;
  // A server need not announce a change, so a pinned tool is looked up for each call.
  if (plan.tools.get(name)?.accepts) return upstream.tool(name);
  return (await upstream.known('tools')).find(isWanted) ?? (await upstream.tools()).find(isWanted);
}

/** Suggestions can name anything that the prompt or the template covers, so they need the scope of all of it. */
async function completionRoute(servers: Server[], params: Json, method: string): Promise<Route> {
  const { type, name, uri } = objectOf(params.ref);
  const subject = type === 'ref/prompt' ? promptOf(servers, name, {}) : await resourceOf(servers, uri);
  const { rule } = subject;
  const widest = { ...rule, state: (given: Arguments) => rule.widest?.(given) ?? rule.state(given) };
  const sent = { ref: { type, ...subject.own }, ...only(params, 'argument'), ...only(params, 'context') };
  return routeTo({ ...subject, rule: widest }, method, sent);
}

function routeTo({ server, rule, given, own }: Subject, method: string, params = own): Route {
  const tool = server.plan.prefix + method;
  const state = async (observes: boolean): Promise<Stated> => {
    const statement = await (observes ? observedStatement(tool, rule, given) : rule.state(given));
    await server.upstream.connect();
    const cost = COSTLESS.includes(method) ? undefined : statement.cost;
    return { statement: { ...statement, cost, arguments: params }, params };
  };
  return { server, rule, tool, state };
}

function promptOf(servers: Server[], asked: unknown, given: unknown): Subject {
  const { server, name } = split(servers, String(asked));
  const rule = server && promptRule(server, name);
  if (server && rule) return { server, rule, given: { ...objectOf(given), prompt: name }, own: { name } };
  throw new Objection('unmapped_prompt', 'The monitor offers no such prompt. Use one of prompts/list.');
}

async function resourceOf(servers: Server[], uri: unknown): Promise<Subject> {
  const found = await locate(servers, String(uri));
  if (found) return { ...found, own: { uri: found.uri } };
  throw new Objection('unmapped_resource', 'The monitor offers no such resource. Use one of resources/list.');
}

function split(servers: Server[], asked: string): { server?: Server; name: string } {
  const server = servers.find(({ plan }) => asked.startsWith(plan.prefix));
  return { server, name: asked.slice(server?.plan.prefix.length) };
}

function only(params: Json, member: string): Json {
  return params[member] === undefined ? {} : { [member]: params[member] };
}

function noSuchTool(): Objection {
  return new Objection('unmapped_tool', 'The monitor offers no such tool. Use one of tools/list.');
}

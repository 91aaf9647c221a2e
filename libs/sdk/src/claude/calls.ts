// Claude Code runs each tool itself. One hook gates the call, and a later one says how it went.
import { callKey, Objection, type ToolUse } from './events.ts';
import { flowOf, outputHashesOf } from './marks.ts';
import type { Rights } from './rights.ts';
import type { Member } from './tree.ts';
import { runAs } from '../adapting/current-agent.ts';
import { admit, perform } from '../adapting/governed-calls.ts';
import type { Monitor, Seen } from '../monitor/monitor.ts';
import { uncovered } from '../client/protocol.ts';

export type Ending =
  { outcome: 'success'; result?: unknown } | { outcome: 'error' | 'not_executed' | 'unknown' };

export interface CallSettings {
  monitor: Monitor;
  observe: boolean;
  waitSeconds: number;
  rights: Rights;
}

/** What an observed call runs in spite of. The other objections protect the guard itself. */
const OBSERVABLE = 'outside_project';

export class Calls {
  readonly #open = new Map<string, (ending: Ending) => void>();
  readonly #reports = new Set<Promise<unknown>>();

  constructor(private readonly settings: CallSettings) {}

  /** Resolves with any refusal. An objection goes through the gate too, so that it is on record. */
  async gate(
    caller: Member,
    use: ToolUse,
    need: string[] | Objection,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const { monitor, waitSeconds, rights } = this.settings;
    const objection = need instanceof Objection ? need : undefined;
    const scope = need instanceof Objection ? [need.token] : need;
    const observe = this.settings.observe && (!objection || objection.reason === OBSERVABLE);
    const flow = flowOf(use.tool_name, scope, rights);
    const gating = { monitor, scope, ...flow, observe, waitForApprovalSeconds: waitSeconds };
    const call = { tool: use.tool_name, args: use.tool_input, callId: use.tool_use_id, signal };
    const admission = await runAs(caller.agent, () => admit(gating, call));
    const key = callKey(use.agent_id, use.tool_use_id);
    if ('permit' in admission) {
      const ending = this.#await(key);
      const result = async (): Promise<unknown> => Object(await ending).result;
      const seen = async (output: unknown): Promise<Seen> => ({
        outcome: (await ending).outcome,
        output_hashes: outputHashesOf(output),
      });
      // The gate takes a call with no destination to be external. Swarm detection must be told so.
      const destination = flow.destination ?? 'external';
      this.#track(perform(gating, call, { ...admission, destination }, result, { result: seen }));
      if (observe || !objection) {
        if (Object(admission.permit).would_refuse) caller.wouldRefuse++;
        return undefined;
      }
      this.end(key, { outcome: 'not_executed' });
    }
    if (objection && !observe) return objectionTo(use, objection);
    return `${Object(admission).refusal}${adviceOn(uncovered(scope, caller.agent.state.authority_scope))}`;
  }

  /** Only the first ending of a call counts. Returns whether this was it. */
  end(key: string, ending: Ending): boolean {
    this.#open.get(key)?.(ending);
    return this.#open.delete(key);
  }

  /** Resolves once all evidence has been sent, or has failed to arrive. */
  async close(): Promise<void> {
    for (const key of this.#open.keys()) this.end(key, { outcome: 'unknown' });
    await Promise.all(this.#reports);
  }

  #await(key: string): Promise<Ending> {
    this.end(key, { outcome: 'unknown' });
    return new Promise((resolve) => this.#open.set(key, resolve));
  }

  #track(report: Promise<unknown>): void {
    const tracked = report
      .catch((error: unknown) => process.emitWarning(`A call has no evidence. ${String(error)}`))
      .finally(() => this.#reports.delete(tracked));
    this.#reports.add(tracked);
  }
}

export function objectionTo({ tool_name }: ToolUse, { message }: Objection): string {
  return `${tool_name} was not permitted, and did not run. ${message}`;
}

function adviceOn(missing: string[]): string {
  if (missing.length === 0 || missing[0]?.startsWith('REFUSED:')) return '';
  return ` The person can give this agent ${missing.join(' and ')} for the next run, with --allow or in a file that --rights names.`;
}

import type { Cascade } from '#protocol/wire';
import type { EventRecord } from '../../store/events/event-record.ts';

export function cascadeView(event: EventRecord): Cascade {
  return {
    id: event.id,
    kind: event.kind,
    agent_id: event.agentId,
    principal_id: event.agentId === null ? event.principalId : null,
    scope: event.scope,
    reason: event.reason,
    ...(event.repeats && {
      further_reasons: event.repeats.map(({ actor, reason, at }) => ({ actor, reason, created_at: at })),
    }),
    actor: event.actor,
    dry_run: false,
    status: event.status,
    created_at: event.createdAt.toISOString(),
    deadline: event.deadline.toISOString(),
    affected: event.status === 'propagating' ? null : event.affected,
  };
}

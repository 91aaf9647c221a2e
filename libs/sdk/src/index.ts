export { GovernedAgent, type SpawnOptions } from './client/agent.ts';
export type { Api, NewPrincipal } from './client/api.ts';
export type { ConnectionOptions, EditOptions, Versioned } from './client/connection.ts';
export { dataFlowOf, hashesOf, tracksOutput, type DataFlow, type Destination } from './monitor/data-flow.ts';
export { AuthenticationError, ConflictError, InvalidRequestError, NotFoundError } from './client/errors.ts';
export {
  NotExecutedError,
  OracleError,
  RefusedError,
  UnavailableError,
  UndecidedError,
} from './client/errors.ts';
export type { AgentRef } from './client/follow-ups.ts';
export type { Hold } from './client/hold.ts';
export type { HoldOptions, WaitOptions } from './client/waiting.ts';
export { Monitor, registerMonitor, resultHash } from './monitor/monitor.ts';
export type { Call, MonitorIdentity, MonitorOptions, Observer, Permit, Seen } from './monitor/monitor.ts';
export { isObserving } from './monitor/observing.ts';
export { Oracle, type OracleOptions } from './client/oracle.ts';
export { payloadHash } from './client/protocol.ts';
export { encodeSegment, nameSegment, token, toolToken } from './client/scopes.ts';
export type * from './client/wire.ts';
export {
  ProofVerifier,
  type Demand,
  type PresentedRequest,
  type VerifierOptions,
} from './client/verifier.ts';
export { currentAgent, runAs } from './adapting/current-agent.ts';

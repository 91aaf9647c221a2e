export type { Tool } from '@modelcontextprotocol/client';
export { plainJson } from './clients/documents.ts';
export { addressOf, isSwitchedOff, readEntry, type Reach } from './clients/entries.ts';
export {
  anchored,
  escaped,
  filled,
  hasPlaceholder,
  variablesIn,
  workspaceOf,
} from './clients/placeholders.ts';
export { readConfig, type MappedServer } from './config.ts';
export { Endpoint } from './downstream/endpoint.ts';
export { mountsFrom } from './filesystem/mounts.ts';
export { filesystemPreset } from './filesystem/preset.ts';
export { doubtAbout, draftOf, type Draft } from './rules/drafts.ts';
export { definitionText, pinOf } from './rules/pins.ts';
export type { Grant, Plan, ServerPlan, UpstreamAddress } from './rules/plan.ts';
export { MonitorProxy } from './gateway/proxy.ts';
export { Servers } from './gateway/servers.ts';
export { serveStdio } from './downstream/stdio.ts';
export { Spool, syncFolder } from './gateway/spool.ts';
export { Secrets } from './upstream/secrets.ts';
export { Upstream } from './upstream/upstream.ts';

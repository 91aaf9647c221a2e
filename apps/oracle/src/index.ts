export { Settings } from './platform/settings/settings.ts';
export {
  confirmMoved,
  confirmRestored,
  onArchive,
  resetAdminKey,
  startOracle,
  type RunningOracle,
} from './start.ts';
export { rotateMasterKey, rotateZoneSecret } from './core/recovery/master-rotation.ts';
export type { Aftermath } from './core/recovery/secret-rotation.ts';
export type { ArchiveCommands, ArchiveStatus, Walk } from './core/archive/commands.ts';

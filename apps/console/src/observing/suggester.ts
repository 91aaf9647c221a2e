// Loaded only when it is needed, since it brings the protocol's schemas with it.
import '../verify/no-eval.ts';

export { gapsIn, gatherRecords, replay, suggest } from '#protocol/authority';

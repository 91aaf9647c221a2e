import type { UpgradeStep } from '../step.ts';

export const UPGRADE_STEPS: readonly UpgradeStep[] = [];

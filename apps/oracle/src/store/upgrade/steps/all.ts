import type { UpgradeStep } from '../step.ts';
import { tilesStep } from './tiles.ts';

export const UPGRADE_STEPS: readonly UpgradeStep[] = [tilesStep];

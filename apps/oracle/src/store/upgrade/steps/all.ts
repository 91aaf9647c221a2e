import type { UpgradeStep } from '../step.ts';
import { ledgerStep, pendingStep } from './ledger.ts';
import { tilesStep } from './tiles.ts';

export const UPGRADE_STEPS: readonly UpgradeStep[] = [tilesStep, ledgerStep, pendingStep];

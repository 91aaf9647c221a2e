import type { UpgradeStep } from './step.ts';
import { actionsStep } from './actions.ts';
import { dataFlowsStep } from './data-flows.ts';
import { ledgerStep, pendingStep } from './ledger.ts';
import { tilesStep } from './tiles.ts';

export const UPGRADE_STEPS: readonly UpgradeStep[] = [
  tilesStep,
  ledgerStep,
  pendingStep,
  actionsStep,
  dataFlowsStep,
];

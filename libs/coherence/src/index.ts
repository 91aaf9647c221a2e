export { type Calibration, DEFAULT_CALIBRATION, evaluatorName, isCalibration } from './calibration.ts';
export { bounded, type Comparison, isLong } from './comparison.ts';
export { type EvaluatorOptions, PurposeEvaluator } from './evaluator.ts';
export { DEFAULT_MODEL } from './model.ts';
export { type DownloadProgress, progressBar } from './progress.ts';
export { type Refit, type ReviewedPair, TooFewDecisionsError } from './refit.ts';
export { outcomeOf } from './score.ts';
export { EvaluatorBusyError } from './scoring-queue.ts';

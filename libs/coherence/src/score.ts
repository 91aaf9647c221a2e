import { type Calibration, evaluatorName, MULTILINGUAL_CALIBRATION, toList, toRow } from './calibration.ts';
import { logistic } from './regression.ts';
import { isUnread, type Signals } from './signals.ts';
import { dot } from './vectors.ts';

export interface CoherenceScore {
  similarity: number;
  confidence: number;
  /** The model and the version of its calibration. */
  evaluator: string;
}

export type Outcome = 'passed' | 'held' | 'denied';

// TA §10.2.
const SIMILARITY_THRESHOLD = 0.7;
export const CONFIDENCE_THRESHOLD = 0.8;

const DOUBTFUL_CONFIDENCE = 0.5;
const GENERIC_CONFIDENCE = 0.9;
// Relatedness this far below the knot is reported as a similarity of 0.
const DENIED_RANGE = 0.2;

/** `english` is the zone's calibration. It says nothing of the other model's signals. */
export function scoreSignals(signals: Signals, english: Calibration): CoherenceScore {
  const calibration = signals.model === 'english' ? english : MULTILINGUAL_CALIBRATION;
  const evaluator = evaluatorName(calibration, signals.model);
  if (isUnread(signals)) return { similarity: SIMILARITY_THRESHOLD, confidence: 0, evaluator };
  const least = signals.isClear ? 0 : SIMILARITY_THRESHOLD;
  return {
    similarity: toScore(Math.max(similarityOf(signals, calibration), least)),
    confidence: toScore(confidenceOf(signals, calibration)),
    evaluator,
  };
}

/** TA §10.2's rule, at its default thresholds. */
export function outcomeOf({ similarity, confidence }: Omit<CoherenceScore, 'evaluator'>): Outcome {
  if (similarity < SIMILARITY_THRESHOLD) return 'denied';
  return confidence < CONFIDENCE_THRESHOLD ? 'held' : 'passed';
}

function similarityOf({ features }: Signals, { denyBelow }: Calibration): number {
  const above = features.relatedness - denyBelow;
  if (above < 0) return SIMILARITY_THRESHOLD * (1 + above / DENIED_RANGE);
  return SIMILARITY_THRESHOLD + ((1 - SIMILARITY_THRESHOLD) * above) / (1 - denyBelow);
}

function confidenceOf({ features, isGeneric, doubt }: Signals, { weights }: Calibration): number {
  const chance = logistic(dot(toRow(features), toList(weights)));
  if (doubt) return Math.min(chance, DOUBTFUL_CONFIDENCE);
  return isGeneric ? Math.max(chance, GENERIC_CONFIDENCE) : chance;
}

function toScore(value: number): number {
  return Math.round(Math.min(Math.max(value, 0), 1) * 1000) / 1000;
}

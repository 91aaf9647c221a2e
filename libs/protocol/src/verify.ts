// The checks that anyone can repeat: signatures, chains, the ledger, receipts and verdicts. They run in a browser too.
export { verifyChain, type ChainTrust } from './chains/verify.ts';
export { fromBase64, isSameBytes, toBase64 } from './encoding/bytes.ts';
export {
  checkpointText,
  parseCheckpoint,
  verifyCheckpoint,
  type Checkpoint,
  type VerifiedCheckpoint,
} from './log/checkpoint.ts';
export { trustedKeys, TrustedKeys } from './log/key-trust.ts';
export { LedgerCheck, type LedgerTrust, type ServedItem } from './log/ledger-check.ts';
export {
  consistencySpans,
  Frontier,
  HASH_BYTES,
  inclusionSpans,
  joinNodes,
  leafHash,
  nodeHash,
  nodesOf,
  verifyConsistency,
  verifyInclusion,
  type Hash,
  type NodeId,
  type Span,
  type TreeHead,
} from './log/merkle.ts';
export {
  formatVerifierKey,
  isBy,
  noteKey,
  parseNote,
  parseVerifierKey,
  signatureLine,
  signersOf,
  type NoteKey,
} from './log/note.ts';
export { printable } from './encoding/printable.ts';
export type { Report } from './receipts/report.ts';
export { verifyOffline } from './receipts/verify.ts';
export { decodeSignature, encodeLowS } from './signatures/encoding.ts';
export { verifySignature } from './signatures/platform.ts';
export { edThumbprint, isTupleSignedBy, signatureFault } from './tuples/signature.ts';
export type { TupleFault } from './tuples/verify.ts';
export { judgeTask, type NoVerdict, type TaskVerdict, type VerdictCheck } from './verdicts/judge.ts';
export { taskRecordsOf } from './verdicts/records.ts';

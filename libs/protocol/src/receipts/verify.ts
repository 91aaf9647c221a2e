// Reads no file, network or clock, and runs in Node.js or wherever there is WebCrypto.
import { plainText } from '../encoding/bytes.ts';
import { trustedKeys } from '../log/key-trust.ts';
import { verifySignature } from '../signatures/platform.ts';
import { RECEIPT_FORMAT, RECEIPT_VERSION, UnverifiedReceipt } from '../wire/receipts.ts';
import {
  checkCheckpoint,
  checkCover,
  checkInclusion,
  checkNotErased,
  checkOracleSignatures,
} from './authenticity.ts';
import { Authority } from './authority.ts';
import { Bundle } from './bundle.ts';
import { attemptsOf, checkArguments, checkCalls } from './calls.ts';
import { checkContracts, checkTransitions } from './contracts.ts';
import { checkDelegations } from './delegations.ts';
import { Graph } from './graph.ts';
import { oracleJwks, readArguments, readJson, readKeysFile, shaped } from './inputs.ts';
import type { GivenArguments, KeysFile, Verification } from './inputs.ts';
import { checkFollowUps, Instructions } from './instructions.ts';
import { verifyProvenance } from './provenance.ts';
import { invalid, Objection, unproven, unreadable, type Account, type Report } from './report.ts';
import { accountOf } from './story.ts';
import { checkTestimony } from './testimony.ts';

export async function verifyOffline(asked: Verification): Promise<Report> {
  try {
    return { verdict: 'valid', finding: null, ...(await verifyDocument(asked)) };
  } catch (error) {
    if (!(error instanceof Objection)) throw error;
    return { verdict: error.verdict, finding: error.finding, subject: null, story: [], not_proven: [] };
  }
}

async function verifyReceipt(
  receipt: UnverifiedReceipt,
  pinned: KeysFile,
  asked: Verification,
  given: GivenArguments | undefined,
): Promise<Account> {
  // Did the Oracle sign and log all this?
  const keys = await trustedKeys(oracleJwks(pinned), receipt.key_history, verifySignature);
  const cover = await checkCover(receipt, keys);
  const head = await checkCheckpoint(plainText(receipt.checkpoint), cover, keys, asked);
  checkInclusion(receipt, head);
  const bundle = new Bundle(receipt, cover);
  await checkOracleSignatures(bundle, keys, receipt.cover.issuer);
  checkNotErased(receipt, cover, bundle);

  // Was it entitled to?
  const authority = new Authority(bundle, new Graph(bundle));
  checkSubject(authority);
  await checkDelegations(authority, keys);
  await checkContracts(authority);
  checkTransitions(authority);
  checkFollowUps(authority);
  await checkCalls(authority);
  await checkTestimony(authority);

  return accountOf(
    authority,
    new Instructions(receipt, authority),
    head,
    keys,
    given && checkArguments(bundle, given),
  );
}

async function verifyDocument(asked: Verification): Promise<Account> {
  const document: Record<string, unknown> = Object(readJson('file', asked.document));
  const keys = readKeysFile(asked.keys);
  const given = readArguments(asked);
  if (document.format === RECEIPT_FORMAT) {
    if (document.version !== RECEIPT_VERSION)
      throw unreadable(`This verifier reads receipts of version ${RECEIPT_VERSION} only.`);
    return verifyReceipt(shaped(UnverifiedReceipt, document, 'The receipt'), keys, asked, given);
  }
  if (!('ta_provenance' in document || 'purpose_chain' in document)) {
    const saved =
      typeof document.detail === 'string'
        ? ` It seems to be an error answer: ${JSON.stringify(document.detail)}`
        : '';
    throw unreadable(`The file is neither a receipt nor a ta_provenance block.${saved}`);
  }
  const account = await verifyProvenance(document, keys);
  if (given !== undefined)
    throw unproven('arguments', 'A chain holds no call to compare arguments with. Use a receipt.');
  if (asked.witnesses?.length)
    throw unproven('witnesses', 'A chain holds no checkpoint to cosign. Use a receipt.');
  return account;
}

function checkSubject({ bundle, graph }: Authority): void {
  const { kind, id } = bundle.cover.subject;
  const ids: (string | null | undefined)[] = {
    action: attemptsOf(bundle).map(({ data }) => data.action_id),
    task: bundle.records.map(({ tuple }) => tuple.task_id),
    chain: [graph.root.id],
  }[kind];
  if (!ids.includes(id))
    throw invalid('cover', `The receipt holds no record of the ${kind} that it is about.`);
  if (kind !== 'action' && !bundle.hasHistory)
    throw invalid('cover', "Only an action's receipt may be abridged.");
}

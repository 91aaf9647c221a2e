import { verifyChain, type ChainTrust } from '../chains/verify.ts';
import { toBase64 } from '../encoding/bytes.ts';
import { digestOf } from '../encoding/canonical.ts';
import type { TrustedKeys } from '../log/key-trust.ts';
import { verifySignature } from '../signatures/platform.ts';
import { termSetOf } from '../terms/combine.ts';
import { termOf, TERMS, termsFrom } from '../terms/table.ts';
import { wideningRefusal } from '../terms/widening.ts';
import type { Authority } from './authority.ts';
import { isSame, type RecordOf } from './bundle.ts';
import { demand, unproven } from './report.ts';

/** Check 4 on the chain of every agent, and each DCT against the entry that it wraps. */
export async function checkDelegations(authority: Authority, keys: TrustedKeys): Promise<void> {
  const { bundle, graph } = authority;
  // The ledger shows that the Oracle issued these entries, even if their key has since been stolen.
  const trust: ChainTrust = { oracleKey: (kid) => keys.chainKey(kid), verify: verifyingOnce() };
  for (const node of graph.nodes) {
    if (!keys.chainKey(node.entry.oracle_key_id)) {
      const message = `The keys file does not lead to the chain key ${node.entry.oracle_key_id}. It may be damaged or incomplete.`;
      throw unproven('keys', message);
    }
    const failure = await verifyChain(graph.pathTo(node), trust);
    const rule = failure?.reason === 'scope_broadening' ? 'attenuation' : 'chain';
    demand(
      !failure,
      rule,
      node.birth,
      `ends a chain that fails at depth ${failure?.depth}: ${failure?.reason}`,
    );
  }
  for (const dct of bundle.all('DCT.delegation')) checkDct(authority, dct);
}

function checkDct(authority: Authority, dct: RecordOf<'DCT.delegation'>): void {
  const { bundle, graph } = authority;
  const node = graph.of(dct);
  const { entry, context } = node;
  const parent = graph.of({ agentId: dct.data.delegator_id });
  const coSponsors = graph.sponsorsOf(node).slice(1);
  const { subject, delegator, scope, expires_at, contract_hash } = dct.data;
  const contract = bundle.cited(dct, 'CONTRACT', contract_hash);
  const agrees =
    isSame(
      [subject, delegator, scope, expires_at, dct.tuple.previous_hash, contract.agentId],
      [
        entry.principal,
        parent.entry.principal,
        entry.authority_scope,
        context.expires_at,
        contract_hash,
        parent.id,
      ],
    ) && entry.intent_id?.endsWith(`/${contract.tuple.intent_id}`);
  demand(agrees, 'link', dct, "does not agree with its entry and its parent's contract");
  authority.checkInForce(dct, contract);

  const isShallow = coSponsors.every(
    (sponsor) => sponsor.entry.depth < context.delegation_authority.max_depth,
  );
  demand(isShallow, 'chain', dct, 'lies past max_depth through a co-sponsor');
  // Quorums are left out: each binds by itself, so a laxer one below takes nothing away.
  const own = termSetOf(context.terms);
  const limits = termsFrom((name) => (TERMS[name].isQuorum ? undefined : termOf(own, name)));
  for (const above of graph.pathTo(parent)) {
    const widening = wideningRefusal('SCOPE_ATTENUATION_VIOLATION', limits, authority.spawnTerms(above, dct));
    demand(!widening, 'attenuation', dct, `widens the ${widening?.term} of ${above.entry.principal}`);
  }
}

/** Chains share their upper entries. */
function verifyingOnce(): ChainTrust['verify'] {
  const results = new Map<string, Promise<boolean>>();
  return (key, message, signature) => {
    const name = digestOf([key, new TextDecoder().decode(message), toBase64(signature)]);
    const result = results.get(name) ?? verifySignature(key, message, signature);
    results.set(name, result);
    return result;
  };
}

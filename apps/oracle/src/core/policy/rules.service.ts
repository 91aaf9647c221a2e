import { Injectable } from '@nestjs/common';
import { ruleFault, standingOf, type Ruling } from '#protocol/authority';
import { fits, MAX_RULES, RuleName } from '#protocol/wire';
import type { Page, Rule, RuleRequest, RuleTrial, RuleTrialRequest, Scope } from '#protocol/wire';
import { lineagesById, type AgentLineage } from '../../store/lineage/lineages.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import { Database } from '../../platform/database/database.ts';
import { POLICY_LOCK } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import { badCursor, scanPage } from '../../platform/http/paging.ts';
import { conflict, invalid, notFound } from '../../platform/http/problem.ts';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import {
  readRuleContext,
  countOtherRules,
  deleteRule,
  listRules,
  readRule,
  saveRule,
} from '../../store/policy/rules.ts';
import { whenReady } from '../../store/commit/unready.ts';
import { Examiner } from '../intents/examiner.ts';
import { textsToJudge } from '../intents/judged-texts.ts';
import { latestIntents } from '../../store/intents/intent-reads.ts';
import { versionOf, type Precondition, type Versioned } from '../../platform/http/versions.ts';

const TRIAL_BATCH = 50;

@Injectable()
export class RulesService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly examiner: Examiner,
  ) {}

  list(query: { cursor?: string; limit: number }): Promise<Page<Rule>> {
    if (query.cursor !== undefined && !RuleName.safeParse(query.cursor).success) throw badCursor();
    return scanPage(query, async (after = '', count) => {
      const rules = await listRules(this.database.prisma, after, count);
      return rules.map((rule) => ({ cursor: rule.name, item: rule }));
    });
  }

  async get(name: string): Promise<Versioned<Rule>> {
    const rule = await readRule(this.database.sql, name);
    if (!rule) throw notFound('rule');
    return { body: rule, version: versionOf(rule) };
  }

  save(
    author: PrincipalCaller,
    name: string,
    request: RuleRequest,
    precondition: Precondition,
  ): Promise<Versioned<Rule>> {
    const rule = checked(name, request);
    return this.store.write({ locks: POLICY_LOCK, author }, async (tx) => {
      const before = await readRule(tx.sql, name);
      precondition(before && versionOf(before));
      if ((await countOtherRules(tx.sql, name)) >= MAX_RULES)
        throw conflict('too_many_rules', `A zone has ${MAX_RULES} rules at most. Remove one.`);
      saveRule(tx, rule);
      tx.ledger.system('rule.saved', rule);
      return { body: rule, version: versionOf(rule) };
    });
  }

  remove(author: PrincipalCaller, name: string, precondition: Precondition): Promise<Rule> {
    return this.store.write({ locks: POLICY_LOCK, author }, async (tx) => {
      const rule = await readRule(tx.sql, name);
      if (!rule) throw notFound('rule');
      precondition(versionOf(rule));
      deleteRule(tx, name);
      tx.ledger.system('rule.removed', { name });
      return rule;
    });
  }

  /** What the rule alone would have done to the latest declarations, with their agents as they stand now. */
  async tryOut({ declarations, ...request }: RuleTrialRequest): Promise<RuleTrial> {
    const { sql } = this.database;
    const rule = checked('on-trial', { ...request, mode: 'enforce' });
    const failures = new Map<string, number>();
    const trial: RuleTrial = { examined: 0, matches: [] };
    for await (const { intent, lineage } of latestDeclarations(this.database, declarations)) {
      if (!lineage || wasDeniedByChecks(intent) || standingOf(lineage).sealed) continue;
      const { id, agentId, chainId, checks, purpose } = intent;
      const integrityFailures =
        failures.get(chainId) ?? (await readRuleContext(sql, chainId)).integrityFailures;
      failures.set(chainId, integrityFailures);
      const texts = await textsToJudge(sql, lineage, intent);
      const subject = { ...intent, texts, lineage, coherence: checks.purpose_coherence, integrityFailures };
      const ruling = await whenReady(() =>
        this.examiner.applyRules([rule], subject, { outcome: 'bound', checks }),
      );
      trial.examined += 1;
      for (const { error } of ruling.matches) {
        const created_at = intent.createdAt.toISOString();
        trial.matches.push({
          intent_id: id,
          agent_id: agentId,
          purpose,
          created_at,
          outcome: outcomeOf(ruling, intent.scope),
          error,
        });
      }
    }
    return trial;
  }
}

async function* latestDeclarations(
  { prisma, sql }: Database,
  count: number,
): AsyncGenerator<{ intent: IntentRecord; lineage?: AgentLineage }> {
  for await (const intents of latestIntents(prisma, count, TRIAL_BATCH)) {
    const agentIds = intents.map(({ agentId }) => agentId);
    const lineages = await lineagesById(sql, agentIds);
    for (const intent of intents) yield { intent, lineage: lineages.get(intent.agentId) };
  }
}

function checked(name: string, request: RuleRequest): Rule {
  const message = ruleFault(request.when);
  if (message !== undefined) throw invalid({ path: 'when', message });
  return { name, ...request };
}

function wasDeniedByChecks({ status, objection, review }: IntentRecord): boolean {
  return status === 'denied' && review === null && objection?.code !== 'NORMATIVE_DENIED';
}

function outcomeOf({ verdict, scope }: Ruling, asked: Scope): RuleTrial['matches'][number]['outcome'] {
  if (verdict.outcome !== 'bound') return verdict.outcome === 'denied' ? 'denied' : 'held';
  return fits(asked, scope) ? 'unchanged' : 'narrowed';
}

import { setImmediate } from 'node:timers/promises';
import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { v7 as uuid } from 'uuid';
import { swarmBehind } from '#protocol/authority';
import type { Policy, Swarm } from '#protocol/wire';
import { Database } from '../../platform/database/database.ts';
import { principalLock } from '../../store/sql/locks.ts';
import { AUTOCOMMIT, Store } from '../../store/commit/store.ts';
import { Log } from '../../platform/telemetry/log.ts';
import { traced } from '../../platform/telemetry/spans.ts';
import { Ticker } from '../../platform/jobs/ticker.ts';
import { readStoredPolicy } from '../../store/zone/stored-policy.ts';
import {
  deleteExaminedFlows,
  markExamined,
  readExits,
  readFlows,
  readUnexaminedFlows,
  type UnexaminedFlows,
} from '../../store/swarms/data-flows.ts';
import { readFindingsOfSender, saveOpenFinding, type FindingRecord } from '../../store/swarms/findings.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { principalPlace } from '../../core/principals/principal-writes.ts';
import { closeFinding } from './close-finding.ts';

const INTERVAL_MS = 1000;
const BATCH_SIZE = 1000;
/** The most flows of one principal that are compared at once. Older ones are left out, with a warning in the log. */
const MAX_FLOWS = 50_000;
/** Evidence may come this late and still be matched with what came before it. */
const KEPT_SECONDS = 86_400;

/** TA §12.4: looks across all the chains of a principal for agents that act as one. */
@Injectable()
export class Correlation implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly ticker: Ticker;

  constructor(
    private readonly database: Database,
    private readonly store: Store,
    private readonly log: Log,
  ) {
    this.ticker = new Ticker('Swarm correlation', INTERVAL_MS, log, () => this.tick());
  }

  onApplicationBootstrap(): void {
    this.ticker.start();
  }

  onApplicationShutdown(): Promise<void> {
    return this.ticker.stop();
  }

  private async tick(): Promise<void> {
    const batches = await readUnexaminedFlows(this.database.sql, BATCH_SIZE);
    if (batches.length > 0) await traced('swarm correlation', {}, () => this.examine(batches));
  }

  /** After a crash, flows that were not yet marked are examined again, which does no harm. */
  private async examine(batches: UnexaminedFlows[]): Promise<void> {
    const rules = (await readStoredPolicy(this.database.sql)).swarm;
    for (const batch of batches) {
      if (rules.response !== 'off') await this.correlate(batch, rules);
      await this.store.writeUnsigned(AUTOCOMMIT, (sql) => markExamined(sql, batch));
    }
    await this.store.writeUnsigned(AUTOCOMMIT, (sql) =>
      deleteExaminedFlows(sql, rules.window_seconds + KEPT_SECONDS),
    );
  }

  // Evidence comes in any order, so new evidence may complete a flow whose exit was reported before it.
  private async correlate(
    { rootPrincipalId, earliest, latest }: UnexaminedFlows,
    rules: Policy['swarm'],
  ): Promise<void> {
    const { sql } = this.database;
    const window = rules.window_seconds * 1000;
    const [from, to] = [new Date(earliest.getTime() - window), new Date(latest.getTime() + window)];
    const exits = await readExits(sql, rootPrincipalId, { from: earliest, to });
    if (exits.length === 0) return;
    const flows = await readFlows(sql, rootPrincipalId, { from, to }, MAX_FLOWS);
    if (flows.length === MAX_FLOWS)
      this.log.warn('Too much evidence to correlate it all', { principal: rootPrincipalId });
    for (const { actionId, authorityScope } of exits) {
      const exit = flows.find((flow) => flow.actionId === actionId);
      const swarm = exit && swarmBehind(exit, authorityScope, flows, rules);
      if (swarm) await this.raise(rootPrincipalId, exit.agentId, swarm);
      await setImmediate();
    }
  }

  private async raise(rootPrincipalId: string, senderId: string, swarm: Swarm): Promise<void> {
    // Checked before the lock too, which would stop all the principal's agents for a swarm that is known already.
    if (isKnown(swarm, await readFindingsOfSender(this.database.sql, senderId))) return;
    await this.store.write({ locks: principalLock(rootPrincipalId, 'exclusive'), author: null }, (tx) =>
      recordSwarm(tx, rootPrincipalId, senderId, swarm),
    );
  }
}

function isKnown({ members }: Swarm, findings: FindingRecord[]): boolean {
  return findings.some(({ swarm }) => members.every((member) => swarm.members.includes(member)));
}

/** A sender has one open finding, which grows as more of its flow is reported. */
async function recordSwarm(
  tx: Transaction,
  rootPrincipalId: string,
  senderId: string,
  found: Swarm,
): Promise<void> {
  const findings = await readFindingsOfSender(tx.sql, senderId);
  if (isKnown(found, findings)) return;
  const open = findings.find(({ status }) => status === 'open');
  const id = open?.id ?? uuid();
  const earlier = open?.swarm.members.filter((member) => !found.members.includes(member)) ?? [];
  const swarm = { ...found, members: [...earlier, ...found.members] };
  saveOpenFinding(tx, { id, rootPrincipalId, senderId, swarm });
  const type = 'security.swarm_detected';
  tx.ledger.system(
    type,
    { finding_id: id, ...swarm },
    { about: principalPlace({ id: rootPrincipalId }), notice: { type, finding_id: id } },
  );
  if (tx.policy.swarm.response === 'seal') await closeFinding(tx, { id, rootPrincipalId, swarm }, true, null);
}

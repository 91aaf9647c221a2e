import { Body, Controller, Get, Patch } from '@nestjs/common';
import { unreadSettingsOf } from '#protocol/authority';
import { patchedPolicy, PatchedPolicy, Policy, PolicyPatch } from '#protocol/wire';
import { Caller, type PrincipalCaller } from '../access/caller.ts';
import { POLICY_LOCK } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Writer } from '../../store/commit/writer.ts';
import { Database } from '../../platform/database/database.ts';
import { foresee } from '../lifecycle/dry-run.ts';
import { Operation } from '../../platform/http/operation.ts';
import { invalid } from '../../platform/http/problem.ts';
import { validated } from '../../platform/http/validation.ts';
import { savePolicy } from '../../store/policy/settings.ts';
import { Precondition, versionOf, type Versioned } from '../../platform/http/versions.ts';

@Controller('v1/policy')
export class PolicyController {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
  ) {}

  @Get()
  @Operation({
    tag: 'Policy',
    summary: "Read the zone's policy",
    callers: ['admin'],
    answers: { 200: Policy },
    versioned: true,
  })
  getPolicy(@Caller() caller: PrincipalCaller): Versioned<Policy> {
    return { body: caller.policy, version: versionOf(caller.policy) };
  }

  @Patch()
  @Operation({
    tag: 'Policy',
    summary: "Change the zone's policy",
    description: 'What you leave out stays as it is. The change holds in every process from the answer on.',
    callers: ['admin'],
    rateLimit: 'never',
    answers: { 200: PatchedPolicy },
    versioned: true,
    conditional: true,
  })
  async changePolicy(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: PolicyPatch }) patch: PolicyPatch,
    @Precondition() precondition: Precondition,
  ): Promise<Versioned<PatchedPolicy>> {
    const rehearsal = patch.dry_run ? this.store.rehearsal() : undefined;
    const writer: Writer = rehearsal ?? this.store;
    const { body, version } = await writer.write({ locks: POLICY_LOCK, author: caller }, (tx) => {
      precondition(versionOf(tx.policy));
      assertRestates(patch, tx.policy);
      const policy = validated(Policy, patchedPolicy(tx.policy, patch));
      savePolicy(tx, policy);
      tx.ledger.system('policy.changed', { policy });
      return { body: policy, version: versionOf(rehearsal ? tx.policy : policy) };
    });
    return { body: { ...body, ...(rehearsal && (await foresee(this.database.sql, rehearsal))) }, version };
  }
}

/** A stored setting that cannot be read must be given again. Otherwise saving would silently reset it to its default. */
function assertRestates(patch: PolicyPatch, policy: Policy): void {
  const lacking = unreadSettingsOf(policy).filter((name) => Object.hasOwn(policy, name) && !(name in patch));
  const message = 'cannot be read as it is stored; give its value too';
  if (lacking.length > 0) throw invalid(...lacking.map((path) => ({ path, message })));
}

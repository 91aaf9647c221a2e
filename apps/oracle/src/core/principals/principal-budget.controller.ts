import { Controller, Get } from '@nestjs/common';
import { hasRole, OVERSEERS, personalCharges, principalLimitsOf } from '#protocol/authority';
import { PrincipalBudget } from '#protocol/wire';
import { Database } from '../../platform/database/database.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { notFound } from '../../platform/http/problem.ts';
import { readMeters } from '../../store/gate/meters.ts';
import { readPrincipal } from '../../store/principals/principal-record.ts';
import { readClock } from '../../store/sql/clock.ts';
import { Caller, type PrincipalCaller } from '../access/caller.ts';

@Controller('v1/principals')
export class PrincipalBudgetController {
  constructor(private readonly database: Database) {}

  @Get(':id/budget')
  @Operation({
    tag: 'Principals',
    summary: "Read what is left of a principal's budget",
    description: 'For the principal itself, and for whoever may read principals.',
    callers: ['principal'],
    answers: { 200: PrincipalBudget },
  })
  async getPrincipalBudget(
    @Caller() caller: PrincipalCaller,
    @PathId() id: string,
  ): Promise<PrincipalBudget> {
    if (caller.id !== id && !hasRole(caller, ...OVERSEERS)) throw notFound('principal');
    const { sql } = this.database;
    const [principal, now] = await Promise.all([readPrincipal(sql, id), readClock(sql)]);
    const readings = await readMeters(sql, personalCharges({ principal, now }, {}));
    return { principal_id: id, limits: principalLimitsOf({ principal, now }, readings) };
  }
}

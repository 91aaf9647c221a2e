import type { Terms } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { invalid } from '../../platform/http/problem.ts';
import { termErrors } from '../intents/term-validation.ts';

/** An admin's terms get the checks of a chain's. `prefix` says where in the request they are. */
export async function assertUsableAdminTerms(
  sql: Sql,
  terms: Terms | null | undefined,
  prefix = '',
): Promise<void> {
  const errors = terms ? await termErrors(sql, terms) : [];
  if (errors.length > 0) throw invalid(...errors.map((error) => ({ ...error, path: prefix + error.path })));
}

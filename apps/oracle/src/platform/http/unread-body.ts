import type { ExecutionContext } from '@nestjs/common';
import { ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import { invalid } from './problem.ts';

/** A route's schema takes `dry_run` or refuses it. One that reads no body would carry the request out in earnest. */
export function assertReadsDryRun(context: ExecutionContext): void {
  const parameters: unknown = Reflect.getMetadata(
    ROUTE_ARGS_METADATA,
    context.getClass(),
    context.getHandler().name,
  );
  if (Object.keys(parameters ?? {}).some((key) => key.startsWith(`${RouteParamtypes.BODY}:`))) return;
  const message = 'cannot be done: this request has no dry run. Without it, the request is carried out';
  throw invalid({ path: 'dry_run', message });
}

import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { hasRole, subjectOf } from '#protocol/authority';
import { Places } from '../../store/lineage/places.ts';
import { lastWeightOf } from '../../store/lineage/weights.ts';
import { LoadShedder } from '../../platform/http/load-shedder.ts';
import { OPERATION, type CallerKind, type OperationSpec } from '../../platform/http/operation.ts';
import { forbidden, rateLimited, unauthenticated } from '../../platform/http/problem.ts';
import type { Claim } from '../../platform/http/shares.ts';
import { assertReadsDryRun } from '../../platform/http/unread-body.ts';
import { standardOf } from '../standards/routes.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { Authenticator } from './authenticator.ts';
import type { Caller } from '../../core/access/caller.ts';
import { assertClientIs, clientCredentialsOf } from './client-credentials.ts';
import { badProof, DpopVerifier } from './dpop.ts';
import { RateLimiter } from '../../platform/http/rate-limiter.ts';
import { readSecret, type SecretClaim } from '../../platform/crypto/secrets.ts';
import { isDryRun, laneOf, subjectOfRequest, workloadOf } from './workload.ts';
import { membersOf } from './members.ts';

const AUTHORIZATION = /^(bearer|dpop) +(\S+)$/i;

/**
 * Runs before every route. It sheds the request under overload, makes it wait for its turn, authenticates the
 * caller, and checks the caller's rate limit and role.
 */
@Injectable()
export class AccessGuard implements CanActivate {
  private readonly limiter = new RateLimiter();

  constructor(
    private readonly authenticator: Authenticator,
    private readonly dpop: DpopVerifier,
    private readonly shedder: LoadShedder,
    private readonly places: Places,
    private readonly vault: Vault,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const spec = Reflect.getMetadata(OPERATION, context.getHandler()) as OperationSpec | undefined;
    if (!spec) throw new Error(`${context.getHandler().name} does not declare who may call it.`);
    const request = context.switchToHttp().getRequest<FastifyRequest & { caller: Caller }>();
    const isOAuth = standardOf(request.routeOptions.url) === 'oauth';
    if (spec.callers === 'anyone') {
      this.shedder.enter(request, laneOf(spec, request));
      if (isOAuth) await this.takeTurnByToken(spec, request);
      return true;
    }

    const client = isOAuth ? clientCredentialsOf(request) : undefined;
    const { scheme, secret } = client ?? authorizationOf(request);
    const caller = await this.identifyInTurn(spec, request, secret);
    if (client) assertClientIs(client, caller);
    const holdsKey = caller.kind === 'agent' && subjectOf(caller.lineage).custody === 'self';
    assertScheme(scheme, holdsKey);
    if (holdsKey) await this.dpop.accept(request, secret, caller);
    request.caller = caller;

    this.assertWithinRate(caller, spec, request);
    assertListed(caller, spec.callers);
    if (!isOAuth && membersOf(request.body).dry_run) assertReadsDryRun(context);
    return true;
  }

  /** An agent waits for its turn before it is identified, because identifying it reads its whole lineage. */
  private async identifyInTurn(
    spec: OperationSpec,
    request: FastifyRequest,
    secret: string,
  ): Promise<Caller> {
    const claim = this.agentWith(secret);
    const identify = (): Promise<Caller> =>
      claim ? this.authenticator.agent(claim) : this.authenticator.identify(secret);
    const agentId = claim?.id;
    const lane = laneOf(spec, request, agentId);
    this.shedder.enter(request, lane);

    const subjectId = subjectOfRequest(request);
    const place = agentId === undefined ? undefined : await this.places.find(agentId);
    let caller: Caller | undefined;
    let share = place && { owner: place.rootPrincipalId, path: place.path };
    if (!share) {
      caller = await identify();
      share = await this.shareOf(caller, subjectId);
    }
    const waited = await this.shedder.takeTurn(request, {
      ...share,
      ...workloadOf(spec, request, lane, share.owner, [agentId, subjectId]),
    });
    // Its key may have been voided while it waited.
    if (!caller || waited) caller = await identify();
    caller.isUrgent = lane === 'urgent';
    caller.isEnding = caller.isUrgent && spec.rateLimit === 'never';
    return caller;
  }

  /** Some OAuth routes need only a token, and no caller. Such a request queues as the heaviest agent that it names. */
  private async takeTurnByToken(spec: OperationSpec, request: FastifyRequest): Promise<void> {
    const secrets = [
      membersOf(request.body).subject_token,
      clientCredentialsOf(request)?.secret ?? AUTHORIZATION.exec(request.headers.authorization ?? '')?.[2],
    ];
    const subjectId = subjectOfRequest(request);
    const ids = [...secrets.map((secret) => this.agentWith(secret)?.id), subjectId];
    const places = await Promise.all(
      ids
        .filter((id) => id !== undefined)
        .map(async (id) => {
          const place = await this.places.find(id);
          return place ? [{ ...place, id }] : [];
        }),
    );
    const [heaviest] = places.flat().sort((a, b) => lastWeightOf(b.id) - lastWeightOf(a.id));
    if (!heaviest) return;
    const { id, rootPrincipalId: owner, path } = heaviest;
    const workload = workloadOf(spec, request, laneOf(spec, request), owner, [id, subjectId]);
    await this.shedder.takeTurn(request, { owner, path, ...workload });
  }

  private agentWith(secret: unknown): SecretClaim | undefined {
    const claim = typeof secret === 'string' ? readSecret(this.vault, secret) : undefined;
    return claim?.kind === 'agent' ? claim : undefined;
  }

  /** A monitor or a delegate works for many people, so it has a share for each. */
  private async shareOf(
    caller: Caller,
    subjectId: string | undefined,
  ): Promise<Pick<Claim, 'owner' | 'path'>> {
    const actsForOthers = subjectId !== undefined && hasRole(caller, 'monitor', 'delegate');
    const place = actsForOthers ? await this.places.find(subjectId) : undefined;
    return place
      ? { owner: `${caller.id} for ${place.rootPrincipalId}`, path: place.path }
      : { owner: caller.id, path: [] };
  }

  private assertWithinRate(caller: Caller, { rateLimit }: OperationSpec, request: FastifyRequest): void {
    const allowance = isDryRun(request) ? undefined : rateLimit;
    const perSecond = caller.policy.rate_limit_per_second;
    if (allowance === 'never' || this.limiter.allows(allowanceOf(caller, allowance), perSecond)) return;
    throw rateLimited(perSecond);
  }
}

/** All the agents of one principal share an allowance, or each new child would bring another. */
function allowanceOf(caller: Caller, allowance: 'own' | undefined): string {
  if (caller.kind === 'principal') return `principal ${caller.id} ${allowance}`;
  const { principal, agents } = caller.lineage;
  // A route with its own allowance has one for each depth, so that no agent can use up what its superiors need to narrow it.
  return `agents ${principal.id} ${allowance && agents.length}`;
}

export function authorizationOf({ headers }: FastifyRequest): { scheme: string; secret: string } {
  const [, scheme, secret] = AUTHORIZATION.exec(headers.authorization ?? '') ?? [];
  if (!scheme || !secret)
    throw unauthenticated('no_secret', 'Send the header Authorization: Bearer <secret>.');
  return { scheme: scheme.toLowerCase(), secret };
}

function assertScheme(scheme: string, holdsKey: boolean): void {
  if (holdsKey && scheme !== 'dpop') {
    throw badProof(
      'is required: this agent holds its own key. Send Authorization: DPoP <credential> with one',
    );
  }
  if (!holdsKey && scheme !== 'bearer') {
    throw unauthenticated(
      'wrong_scheme',
      'This secret is bound to no key. Send Authorization: Bearer <secret>.',
    );
  }
}

function assertListed(caller: Caller, callers: readonly CallerKind[]): void {
  const kinds: CallerKind[] = caller.kind === 'agent' ? ['agent'] : ['principal', ...caller.roles];
  if (kinds.some((kind) => callers.includes(kind))) return;
  const wanted = callers.map((kind) => {
    if (kind === 'agent') return "an agent's credential";
    return kind === 'principal' ? "a principal's API key" : `the ${kind} role`;
  });
  throw forbidden('wrong_caller', `This route needs ${wanted.join(' or ')}.`);
}

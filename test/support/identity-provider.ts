import { createHash, generateKeyPairSync, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll } from '@jest/globals';
import { SignJWT, type JWK } from 'jose';
import Provider from 'oidc-provider';
import { succeeding, type Answer, type Client } from './client.ts';
import { past } from './waiting.ts';

export const ORACLE_AUDIENCE = 'https://oracle.example.com';
export const CLIENT_SECRET = 'a secret: with +/%& to encode';
const CALLBACK = 'http://127.0.0.1/callback';
const SCOPE = 'openid email groups';

const LOGIN_PAGE = `<!doctype html><html lang="en"><title>Sign in</title><link rel="icon" href="data:,">
<form><label>Account <input name="login"></label><button>Sign in</button>
<button name="cancel">Cancel</button></form>`;

/**
 * A real OpenID provider on loopback. Its clients are `console`, which is public, and `confidential`; both
 * may redirect to any loopback address. Its login page takes an account's name in the field `login`.
 */
export class IdentityProvider {
  url = '';
  /** The paths that it was asked for. */
  readonly requests: string[] = [];
  isDown = false;
  private readonly accounts = new Map<string, { groups?: string[] }>();
  private readonly server = createServer((request, response) => void this.answer(request, response));
  private keys = [newKey()];
  private provider!: Provider;

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    this.configure();
    return this;
  }

  async stop(): Promise<void> {
    this.server.close().closeAllConnections();
    await once(this.server, 'close');
  }

  /** Makes an account, and returns its name, which is also its subject. */
  account(groups: string[], name: string = randomUUID()): string {
    this.accounts.set(name, { groups });
    return name;
  }

  /** Then waits for the next second, as `iat` could not otherwise tell a new token from an old one. */
  async setGroups(name: string, groups: string[] | undefined): Promise<void> {
    this.accounts.set(name, { groups });
    await nextSecond();
  }

  /** Signs with a new key from now on. */
  rotateKey({ keepOld }: { keepOld: boolean }): void {
    this.keys = [newKey(), ...(keepOld ? this.keys : [])];
    this.configure();
  }

  /** Has an Oracle trust this provider, with the public client for its console. */
  trustedBy(admin: Client, settings: object = {}): Promise<Answer['body']> {
    const console = { client_id: 'console', scope: SCOPE };
    const usual = { name: 'Example staff', issuer: this.url, audiences: [ORACLE_AUDIENCE], console };
    return succeeding(admin.post('/v1/issuers', { ...usual, ...settings }));
  }

  /** Does what a browser would, and returns the body for `POST /v1/sign-in` less its `issuer_id`. */
  async authorize(name: string, parameters: object = {}) {
    const [code_verifier, nonce] = [randomBytes(32).toString('base64url'), randomUUID()];
    const query = new URLSearchParams({
      client_id: 'console',
      response_type: 'code',
      scope: SCOPE,
      redirect_uri: CALLBACK,
      code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
      code_challenge_method: 'S256',
      nonce,
      ...parameters,
    });
    const cookies: string[] = [];
    let url = new URL(`${this.url}/auth?${query}`);
    while (url.origin === this.url) {
      if (url.pathname.startsWith('/interaction/')) url.searchParams.set('login', name);
      const response = await fetch(url, { redirect: 'manual', headers: { cookie: cookies.join('; ') } });
      const [location, page] = [response.headers.get('location'), await response.text()];
      if (!location) throw new Error(page);
      cookies.unshift(...response.headers.getSetCookie().map((cookie) => cookie.split(';')[0]!));
      url = new URL(location, url);
    }
    const code = url.searchParams.get('code');
    if (!code) throw new Error(url.search);
    return { code, code_verifier, redirect_uri: CALLBACK, nonce };
  }

  /** An RFC 9068 access token, got through the code flow. */
  async token(name: string, resource = ORACLE_AUDIENCE): Promise<string> {
    const { code, code_verifier, redirect_uri } = await this.authorize(name, { resource });
    const form = {
      grant_type: 'authorization_code',
      client_id: 'console',
      code,
      code_verifier,
      redirect_uri,
      resource,
    };
    const response = await fetch(`${this.url}/token`, { method: 'POST', body: new URLSearchParams(form) });
    return (await response.json()).access_token;
  }

  /** A token under its key, with claims that it would not issue itself. */
  sign(claims: object, header: object = {}): Promise<string> {
    const [key] = this.keys as [JWK];
    const iat = Math.floor(Date.now() / 1000);
    return new SignJWT({
      iss: this.url,
      aud: ORACLE_AUDIENCE,
      sub: randomUUID(),
      iat,
      exp: iat + 600,
      ...claims,
    })
      .setProtectedHeader({ alg: 'RS256', kid: key.kid, ...header })
      .sign({ ...key });
  }

  private configure(): void {
    const client = { redirect_uris: [CALLBACK], require_auth_time: true };
    const claimsOf = (name: string) => ({ email: `${name}@example.com`, ...this.accounts.get(name) });
    this.provider = new Provider(this.url, {
      adapter: storeInMemory,
      clients: [
        { ...client, client_id: 'console', token_endpoint_auth_method: 'none' },
        { ...client, client_id: 'confidential', client_secret: CLIENT_SECRET },
      ],
      jwks: { keys: this.keys },
      cookies: { keys: [randomUUID()] },
      claims: { openid: ['sub', 'amr'], email: ['email'], profile: ['name'], groups: ['groups'] },
      ttl: { AccessToken: 600, IdToken: 600, Grant: 600, Interaction: 600, Session: 600 },
      findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...claimsOf(sub) }) }),
      extraTokenClaims: (_context, token) => ({ ...claimsOf(token.accountId), amr: ['pwd', 'otp'] }),
      features: {
        devInteractions: { enabled: false },
        resourceIndicators: { getResourceServerInfo: () => ({ scope: '', accessTokenFormat: 'jwt' }) },
      },
    });
    // A test's Oracle has a port that is not known in advance.
    this.provider.Client.prototype.redirectUriAllowed = (uri) => new URL(uri).hostname === '127.0.0.1';
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { pathname, searchParams } = new URL(request.url!, this.url);
    this.requests.push(pathname);
    if (this.isDown) return response.writeHead(502).end();
    if (!pathname.startsWith('/interaction/')) return this.provider.callback()(request, response);
    if (searchParams.has('cancel')) {
      const refusal = { error: 'access_denied', error_description: 'The person said no.' };
      return this.provider.interactionFinished(request, response, refusal);
    }
    const accountId = searchParams.get('login');
    if (!accountId) return response.writeHead(200, { 'content-type': 'text/html' }).end(LOGIN_PAGE);
    const { params } = await this.provider.interactionDetails(request, response);
    const grant = new this.provider.Grant({ accountId, clientId: params.client_id as string });
    grant.addOIDCScope(params.scope as string);
    const result = { login: { accountId, amr: ['pwd', 'otp'] }, consent: { grantId: await grant.save() } };
    return this.provider.interactionFinished(request, response, result);
  }
}

/** One running provider for all the tests of the enclosing block. */
export function useIdentityProvider(): IdentityProvider {
  const provider = new IdentityProvider();
  beforeAll(() => provider.start());
  afterAll(() => provider.stop());
  return provider;
}

/** An issuer that signs nothing. As its keys' address is given, nothing is fetched. */
export function unusedIssuer(admin: Client): Promise<Answer['body']> {
  const issuer = `${admin.url}/${randomUUID()}`;
  return succeeding(admin.post('/v1/issuers', { name: 'Unused', issuer, jwks_uri: `${issuer}/keys` }));
}

export function nextSecond(): Promise<void> {
  return past(new Date(Math.ceil(Date.now() / 1000) * 1000).toISOString());
}

function storeInMemory() {
  const rows = new Map<string, Answer['body']>();
  return {
    upsert: async (id: string, row: object) => void rows.set(id, row),
    find: async (id: string) => rows.get(id),
    findByUid: async (uid: string) => [...rows.values()].find((row) => row.uid === uid),
    consume: async (id: string) => void (rows.get(id).consumed = Math.floor(Date.now() / 1000)),
    destroy: async (id: string) => void rows.delete(id),
    revokeByGrantId: async (id: string) => rows.forEach((row, key) => row.grantId === id && rows.delete(key)),
  };
}

function newKey(): JWK {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { ...privateKey.export({ format: 'jwk' }), kid: randomUUID() };
}

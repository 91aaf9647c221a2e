import { spawnSync } from 'node:child_process';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { until } from './load.ts';
import type { Peer } from './peer.ts';
import { freePort, Server, type Command } from './server.ts';

const POLICY = `path "auth/token/create" { capabilities = ["update"] }
path "secret/crm/*" { capabilities = ["read"] }`;

// Without this, a driver that Vault bundles probes cloud metadata addresses.
const ENV = { PATH: process.env.PATH, SNOWFLAKE_DISABLE_PLATFORM_DETECTION: 'true' };

/** Undefined if there is no `vault` on the PATH. */
export function vaultVersion(): string | undefined {
  return /^Vault v?[\d.]+/.exec(
    spawnSync('vault', ['version'], { env: ENV, encoding: 'utf8' }).stdout ?? '',
  )?.[0];
}

/** One HashiCorp Vault node, as durable as the Oracle: raft storage and a file audit device. */
export class Vault implements Peer<string> {
  readonly name = 'Vault';

  private constructor(
    readonly server: Server,
    private readonly rootToken: string,
  ) {}

  static async start(parent: string): Promise<Vault> {
    const folder = await mkdtemp(join(parent, 'vault-'));
    const [port, clusterPort] = [await freePort(), await freePort()];
    const cluster_address = `127.0.0.1:${clusterPort}`;
    const config = {
      storage: { raft: { path: folder, node_id: 'bench' } },
      listener: { tcp: { address: `127.0.0.1:${port}`, cluster_address, tls_disable: true } },
      api_addr: `http://127.0.0.1:${port}`,
      cluster_addr: `https://${cluster_address}`,
      disable_mlock: true,
      default_max_request_duration: '30m',
    };
    await writeFile(join(folder, 'config.json'), JSON.stringify(config));
    const command: Command = ['vault', 'server', `-config=${join(folder, 'config.json')}`];
    const server = await Server.start(port, command, { ...ENV, HOME: folder }, join(folder, 'log'));
    const { http } = server;
    const { keys, root_token: secret } = await http.json<{ keys: string[]; root_token: string }>({
      path: '/v1/sys/init',
      body: { secret_shares: 1, secret_threshold: 1 },
    });
    await http.text({ path: '/v1/sys/unseal', body: { key: keys[0] } });
    await until(async () => (await http.send({ path: '/v1/sys/health' })).status === 200, 200);
    const audit = { type: 'file', options: { file_path: join(folder, 'audit') } };
    await http.text({ path: '/v1/sys/audit/file', secret, body: audit });
    await http.text({ path: '/v1/sys/policies/acl/agent', secret, body: { policy: POLICY } });
    return new Vault(server, secret);
  }

  async spawn(secret = this.rootToken): Promise<string> {
    const call = { path: '/v1/auth/token/create', secret, body: { policies: ['agent'] } };
    return (await this.server.http.json<{ auth: { client_token: string } }>(call)).auth.client_token;
  }

  async allows(secret: string): Promise<boolean> {
    const call = { path: '/v1/sys/capabilities-self', secret, body: { paths: ['secret/crm/revenue'] } };
    return (await this.server.http.send(call)).text.includes('"read"');
  }

  /** Resolves once the whole tree is gone. */
  revoke(token: string): Promise<unknown> {
    return this.server.http.text({ path: '/v1/auth/token/revoke', secret: this.rootToken, body: { token } });
  }
}

import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { execute, newDatabase } from './database.ts';
import type { Peer } from './peer.ts';
import { freePort, Server, type Command } from './server.ts';

const SCOPE = 'scope:crm-revenue';
const DIRECT = { this: {} };

// may = given but not (cut from ancestor). Each agent lists all its ancestors, so a check takes three reads at any
// depth. Following `parent` links instead takes up to three times the CPU. A revocation is still one write.
const MODEL = {
  schema_version: '1.1',
  type_definitions: [
    { type: 'scope' },
    {
      type: 'agent',
      relations: {
        given: DIRECT,
        cut: DIRECT,
        ancestor: DIRECT,
        may: {
          difference: {
            base: { computedUserset: { relation: 'given' } },
            subtract: {
              tupleToUserset: { tupleset: { relation: 'ancestor' }, computedUserset: { relation: 'cut' } },
            },
          },
        },
      },
      metadata: {
        relations: { given: takes('scope'), cut: takes('scope'), ancestor: takes('agent') },
      },
    },
  ],
};

interface FgaAgent {
  object: string;
  ancestors: string[];
}

export function hasOpenFga(): boolean {
  return spawnSync('openfga', ['version']).status === 0;
}

/** OpenFGA on the same PostgreSQL as the Oracle. It caches no check, since one could outlive a revocation. */
export class OpenFga implements Peer<FgaAgent> {
  readonly name = 'OpenFGA';

  private constructor(
    readonly server: Server,
    private readonly databaseUrl: string,
    private readonly store: string,
    private readonly modelId: string,
  ) {}

  static async start(folder: string, clusterUrl: string): Promise<OpenFga> {
    const url = await newDatabase(clusterUrl);
    const env = { PATH: process.env.PATH, OPENFGA_DATASTORE_ENGINE: 'postgres', OPENFGA_DATASTORE_URI: url };
    execFileSync('openfga', ['migrate'], { env, stdio: 'pipe' });
    const port = await freePort();
    const command: Command = [
      'openfga',
      'run',
      `--http-addr=127.0.0.1:${port}`,
      `--grpc-addr=127.0.0.1:${await freePort()}`,
      '--metrics-enabled=false',
      '--playground-enabled=false',
      '--datastore-min-open-conns=30',
      '--log-level=warn',
    ];
    const server = await Server.start(port, command, env, join(folder, `openfga-${port}.log`));
    const { id } = await server.http.json<{ id: string }>({ path: '/stores', body: { name: 'bench' } });
    const model = await server.http.json<{ authorization_model_id: string }>({
      path: `/stores/${id}/authorization-models`,
      body: MODEL,
    });
    return new OpenFga(server, url, id, model.authorization_model_id);
  }

  /** One write. It does not ask whether the parent may delegate, as the Oracle and Vault do. */
  async spawn(parent?: FgaAgent): Promise<FgaAgent> {
    const object = `agent:${randomUUID()}`;
    const ancestors = parent ? [...parent.ancestors, parent.object] : [];
    const links = ancestors.map((user) => ({ object, relation: 'ancestor', user }));
    await this.post('write', { writes: { tuple_keys: [onScope(object, 'given'), ...links] } });
    return { object, ancestors };
  }

  async allows({ object }: FgaAgent): Promise<boolean> {
    const check = { tuple_key: onScope(object, 'may'), consistency: 'HIGHER_CONSISTENCY' };
    return (await this.post<{ allowed: boolean }>('check', check)).allowed;
  }

  revoke({ object }: FgaAgent): Promise<unknown> {
    return this.post('write', {
      writes: { tuple_keys: [onScope(object, 'cut')] },
      deletes: { tuple_keys: [onScope(object, 'given')] },
    });
  }

  /** So that its queries are planned for the tuples that there are now. */
  refreshStatistics(): Promise<void> {
    return execute(this.databaseUrl, 'analyze');
  }

  private post<Answer>(route: string, request: object): Promise<Answer> {
    const body = { ...request, authorization_model_id: this.modelId };
    return this.server.http.json({ path: `/stores/${this.store}/${route}`, body });
  }
}

function takes(type: string): object {
  return { directly_related_user_types: [{ type }] };
}

function onScope(object: string, relation: string): object {
  return { object, relation, user: SCOPE };
}

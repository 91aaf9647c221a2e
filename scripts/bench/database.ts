import { randomBytes } from 'node:crypto';
import postgres from 'postgres';

/** Makes an empty database in the cluster, and returns its URL. */
export async function newDatabase(clusterUrl: string): Promise<string> {
  const name = `bench_${randomBytes(4).toString('hex')}`;
  await execute(clusterUrl, `create database ${name}`);
  return Object.assign(new URL(clusterUrl), { pathname: name }).href;
}

export async function execute(url: string, statement: string): Promise<void> {
  const sql = postgres(url, { onnotice: () => undefined });
  await sql.unsafe(statement).finally(() => sql.end());
}

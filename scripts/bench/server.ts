import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { Http } from './http.ts';
import { until } from './load.ts';

export type Command = [program: string, ...args: string[]];

const running = new Set<ChildProcess>();
process.once('exit', () => running.forEach((child) => child.kill()));

/** A program that listens on loopback, and logs to a file as it would in production. */
export class Server {
  private constructor(
    readonly http: Http,
    private readonly child: ChildProcess,
    private readonly exited: Promise<unknown>,
  ) {}

  static async start(
    port: number,
    [program, ...args]: Command,
    env: NodeJS.ProcessEnv,
    logFile: string,
  ): Promise<Server> {
    const log = openSync(logFile, 'a');
    const child = spawn(program, args, { env, stdio: ['ignore', log, log] });
    closeSync(log);
    running.add(child.once('exit', () => running.delete(child)));
    const server = new Server(new Http(`http://127.0.0.1:${port}`), child, once(child, 'exit'));
    await until(async () => {
      if (child.exitCode !== null) throw new Error(`${program} ended:\n${readFileSync(logFile, 'utf8')}`);
      return server.http.send({ path: '/' }).then(Boolean, () => false);
    }, 200);
    return server;
  }

  get pid(): number {
    return this.child.pid ?? NaN;
  }

  residentMegabytes(): number {
    return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(this.pid)], { encoding: 'utf8' })) / 1024;
  }

  async stop(): Promise<void> {
    await this.http.close();
    this.child.kill();
    await this.exited;
  }
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

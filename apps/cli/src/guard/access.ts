// What a run needs from the Oracle: a principal with grants, and a monitor. An admin's key arranges both.
import { randomBytes } from 'node:crypto';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readIfPresent } from '#local-postgres';
import { digestOf, uncovered } from '#protocol/wire';
import { AuthenticationError, Monitor, registerMonitor } from '#sdk';
import type { MonitorIdentity, Oracle, Principal } from '#sdk';
import { say } from './ending.ts';

/** An admin's key is never kept. */
interface Saved {
  monitor?: MonitorIdentity;
  roleKey?: string;
}

export class Access {
  private constructor(
    private readonly oracle: Oracle,
    private readonly caller: Principal,
    private readonly file: string,
    private saved: Saved,
  ) {}

  /** `oracle` has the key that the command was given. What is registered for it is kept in `folder`. */
  static async open(oracle: Oracle, folder: string): Promise<Access> {
    const caller = await oracle.principals.get('me');
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const file = join(folder, `access-${digestOf(oracle.http.url).slice(0, 12)}.json`);
    return new Access(oracle, caller, file, await savedIn(file));
  }

  /** ORACLE_MONITOR, or the one of an earlier run, or a new one. */
  async monitor(observe: boolean): Promise<Monitor> {
    const monitorOf = (identity?: MonitorIdentity): Monitor =>
      new Monitor({ identity, observe, retries: 2, reservationWaitMs: 0 });
    const isGiven = Boolean(process.env.ORACLE_MONITOR);
    const known = isGiven ? monitorOf() : this.saved.monitor && monitorOf(this.saved.monitor);
    if (known && (await holderOf(known))?.roles.includes('monitor')) return known;
    if (isGiven || !this.#isAdmin) {
      throw new Error(
        `${isGiven ? 'ORACLE_MONITOR is no monitor of this Oracle' : 'The guard needs a monitor'}. Have an admin run ` +
          '`trust-oracle monitor add service://example.com/guard`, and export the ORACLE_MONITOR that it prints.',
      );
    }
    const monitor = await registerMonitor(this.oracle, `service://guard/${suffix()}`);
    await this.#save({ monitor });
    return monitorOf(monitor);
  }

  /** The client of the principal whose chain it will be. An admin's key gives it any of `scope` that it lacks. */
  async owner(scope: string[]): Promise<Oracle> {
    // The built-in admin is a service, and no service can have a chain.
    const client = this.#isAdmin && this.caller.type === 'service' ? await this.#localRole() : this.oracle;
    const { id, principal, grants, identity } = await client.principals.get('me');
    const missing = uncovered(scope, grants);
    // The grants of someone who signs in through an issuer come from their groups.
    if (missing.length > 0 && this.#isAdmin && !identity) {
      await this.oracle.principals.update(id, { grants: [...grants, ...missing] });
      say(`Granted ${missing.join(' ')} to ${principal}.`);
    }
    return client;
  }

  get #isAdmin(): boolean {
    return this.caller.roles.includes('admin');
  }

  /**
   * One role stands for this machine's user in every run, so that their limits and records add up. A role's holds
   * go to an admin, which the user is. A person's would go to the saved key, which an agent with the shell can read.
   */
  async #localRole(): Promise<Oracle> {
    const known = this.saved.roleKey === undefined ? undefined : this.oracle.as(this.saved.roleKey);
    if (known && (await holderOf(known))) return known;
    const name = process.env.USER?.replace(/[^\w-]/g, '').toLowerCase() || 'me';
    const principal = `role://guard/${name}-${suffix()}`;
    const { api_key: roleKey } = await this.oracle.principals.add({ principal, type: 'organizational_role' });
    await this.#save({ roleKey });
    say(`Registered ${principal} for your runs, since the admin's key is no person's.`);
    return this.oracle.as(roleKey);
  }

  async #save(change: Saved): Promise<void> {
    this.saved = { ...this.saved, ...change };
    const draft = `${this.file}.${process.pid}`;
    await writeFile(draft, JSON.stringify(this.saved), { mode: 0o600, flush: true });
    await rename(draft, this.file);
  }
}

/** Undefined if this Oracle does not know the client's key. Any other refusal, such as a lockdown's, stands. */
async function holderOf({ http }: Pick<Oracle, 'http'>): Promise<Principal | undefined> {
  try {
    return await http.get<Principal>('/v1/principals/me');
  } catch (error) {
    if (error instanceof AuthenticationError && error.reason === 'unknown_secret') return undefined;
    throw error;
  }
}

async function savedIn(file: string): Promise<Saved> {
  const text = await readIfPresent(file);
  try {
    return JSON.parse(text ?? '{}');
  } catch {
    // The parser's own message would quote the secrets.
    throw new Error(`${file} is damaged. Delete it, and run this once with an admin's key.`);
  }
}

function suffix(): string {
  return randomBytes(4).toString('hex');
}

import { expect, test } from '@jest/globals';
import { believedRollback } from '../../apps/oracle/src/core/rollback/witness-claims.ts';
import { SLOW, useBench } from '../support/bench.ts';
import { succeeding, type Client } from '../support/client.ts';
import { register } from '../support/trees.ts';
import { eventually } from '../support/waiting.ts';
import { cutTreeAt, said, settled } from '../transparency/support.ts';
import { Witness } from '../transparency/witness.ts';
import { outcomeOf, Rewindable } from './rollback-rig.ts';

const bench = useBench();

async function witnessed() {
  const witness = new Witness('w.example');
  await witness.start();
  bench.defer(async () => witness.stop());
  const rig = await Rewindable.on(bench, { ORACLE_WITNESSES: `${witness.vkey} ${witness.url}` });
  const cosign = async (admin: Client) => {
    await register(admin);
    const { size } = (await settled(admin)).head;
    await eventually(() => expect(witness.latest.size).toBe(size));
  };
  return { witness, rig, cosign };
}

/** No process sees the rollback, so only the witness knows. */
async function rolledBackUnseen() {
  const { witness, rig, cosign } = await witnessed();
  const { admin, cli } = await rig.oracle.serve();
  await cosign(admin);
  await rig.snapshot();
  await eventually(() => cosign(admin));
  await cli.stop();
  await rig.rollBack();
  return { witness, rig, cosign };
}

test(
  'a witness that tells only a size closes the first start after a rollback, and never again once overruled',
  async () => {
    const { witness, rig, cosign } = await rolledBackUnseen();
    expect(await outcomeOf(rig.oracle, 'serve')).toEqual(
      said(1, 'w.example witnessed entries that it lacks'),
    );
    witness.manner = 'redirecting';
    expect(await outcomeOf(rig.oracle, 'serve')).toEqual(said(1, 'was rolled back'));
    witness.manner = 'honest';
    expect((await outcomeOf(rig.oracle, 'restored', '--nothing-lost')).code).toBe(0);
    await rig.restart();
    const { admin, cli } = await rig.oracle.serve();

    // Cosigning again does not win its word back.
    witness.latest = { size: 0 };
    await cosign(admin);
    await cli.stop();
    await rig.restart();
    witness.latest = { size: 999 };
    await succeeding((await rig.oracle.start()).admin.get('/health/ready'));
  },
  SLOW,
);

test(
  'it also closes the first start after entries were deleted from a PostgreSQL that kept running, until `restored`',
  async () => {
    const { witness, rig, cosign } = await witnessed();
    const { admin, cli } = await rig.oracle.serve();
    await cosign(admin);
    const { size } = witness.latest;
    await cosign(admin);
    await cli.stop();
    await rig.sql(`set session_replication_role = replica;
      delete from cosignatures where size > ${size}; delete from checkpoints where size > ${size};
      ${cutTreeAt(size)} delete from ledger where index >= ${size}`);
    expect(await outcomeOf(rig.oracle, 'serve')).toEqual(said(1, 'witnessed entries that it lacks'));
    expect((await outcomeOf(rig.oracle, 'restored')).code).toBe(0);
    await succeeding((await rig.oracle.start()).admin.get('/health/ready'));
  },
  SLOW,
);

test(
  'a checkpoint under our own key closes a running service whose log has overtaken it, past appeal',
  async () => {
    const { witness, rig } = await rolledBackUnseen();
    Object.assign(witness, { manner: 'redirecting', showsCheckpoints: true });
    const { admin, cli } = await rig.oracle.serve();
    for (let count = 0; count < witness.latest.size; count++) await register(admin);
    expect((await settled(admin)).head.size).toBeGreaterThan(witness.latest.size);
    witness.manner = 'honest';
    await eventually(async () =>
      expect((await admin.get('/health/ready')).body.detail).toContain('w.example holds a checkpoint'),
    );
    await cli.stop();
    expect(await outcomeOf(rig.oracle, 'restored', '--nothing-lost')).toEqual(said(1, 'was rolled back'));
  },
  SLOW,
);

test(
  'a lying witness closes nothing: not with an old or altered checkpoint, nor across restarts',
  async () => {
    const { witness, rig, cosign } = await witnessed();
    const { admin, cli } = await rig.oracle.serve();
    await cosign(admin);
    await rig.crash();
    await eventually(() => succeeding(admin.get('/health/ready')));
    await cli.stop();

    const genuine = witness.shown!;
    Object.assign(witness, { latest: { size: 999 }, showsCheckpoints: true });
    for (const shown of [genuine, genuine.replace(/\n\d+\n/, '\n999\n')]) {
      witness.shown = shown;
      const started = await rig.oracle.serve();
      await eventually(() => expect(started.cli.stderr).toContain('cosigned 999 entries'));
      await register(started.admin);
      await started.cli.stop();
      await rig.restart();
    }
    expect(witness.paths.filter((path) => path.endsWith('/checkpoint')).length).toBeGreaterThan(1);
  },
  SLOW,
);

test.each([
  [['a'], 0, {}, false],
  [['a'], 0, { a: 'unheard' }, true],
  [['a'], 1, { a: 'unheard' }, false],
  [['a', 'b'], 1, { a: 'doubted' }, true],
  [['a', 'b'], 2, {}, false],
  [['a', 'b'], 0, { a: 'overruled' }, false],
])(
  'the bare word of %j against %i others, with the credit %j, is believed: %s',
  (claimants, agreeing, credit, is) => {
    expect(believedRollback({ claimants, agreeing }, credit) !== undefined).toBe(is);
  },
);

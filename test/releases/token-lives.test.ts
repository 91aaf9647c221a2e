import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { succeeding } from '../support/client.ts';
import { useOracle } from '../support/deployment.ts';
import { showingOldLedger } from '../support/ledger.ts';
import { ROOT } from '../support/processes.ts';

const oracle = useOracle();

// releases.test.ts has the zone whose admin changed only other settings.
test.each([300, 60])(
  'the upgrade keeps a life of %i s that an admin chose for access tokens',
  async (seconds) => {
    for (const access_token_ttl_seconds of [300, seconds])
      await succeeding(oracle.admin.patch('/v1/policy', { access_token_ttl_seconds }));
    const migration = readFileSync(join(ROOT, 'prisma/migrations/0013_token_lives/migration.sql'), 'utf8');
    await oracle.sql((await showingOldLedger(oracle)) + /^UPDATE[^;]+/m.exec(migration)[0]);
    expect((await oracle.admin.get('/v1/policy')).body.access_token_ttl_seconds).toBe(seconds);
  },
);

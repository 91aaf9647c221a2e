/** Inherently slow. `npm run test:slow` and CI run these, and `npm test` does not. */
const SLOW = [
  // Faults: processes, networks and servers that fail.
  'test/faults/**',
  'test/cascades/{batches,redis-outage}.test.ts',
  'test/{monitor/restarts,webhooks/workers}.test.ts',
  // A browser.
  'test/console/**',
  'test/{receipts/browser,start/console}.test.ts',
  // Restarts.
  'test/archive/**',
  'test/keys/zone-secret-restarts.test.ts',
  'test/transparency/tampering.test.ts',
  // A first run as a user makes it, and the private PostgreSQL that it starts.
  'test/start/{adopting,demo,private-cluster,readme,stopping,test-helper}.test.ts',
  'test/federation/example.test.ts',
  'libs/local-postgres/test/**',
  // Users' own servers: TLS, PgBouncer, Redis clusters, standbys and odd settings.
  'test/databases/{pgbouncer,readiness,redis,settings,story,url}.test.ts',
  // The largest inputs.
  'test/limits/largest.test.ts',
  // The real model at length. `npm test` still tries check 2 on it, in test/api/coherence.test.ts.
  'libs/coherence/test/{eval,loading,process,refit,scores}.test.ts',
  'test/{fairness/model,federation/purposes,judging/calibration}.test.ts',
];

const BESIDE_THE_CODE = '{apps,libs}/*/test/**';
/** It lies beside its code, but runs the build. */
const PROXY = 'libs/coherence/test/proxy.test.ts';

const SOURCE = {
  modulePathIgnorePatterns: ['<rootDir>/dist', '<rootDir>/libs/python'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    '^#(sdk|local-postgres)$': '<rootDir>/libs/$1/src/index.ts',
    '^#protocol/(\\w+)$': '<rootDir>/libs/protocol/src/$1.ts',
  },
  transform: {
    '\\.ts$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2023',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true, decoratorMetadata: true },
        },
      },
    ],
  },
};

/** For tests that run the build, on a real PostgreSQL. */
const SERVICE = {
  ...SOURCE,
  testEnvironment: '<rootDir>/test/support/jest/environment.js',
  globalSetup: '<rootDir>/test/support/jest/global-setup.js',
  globalTeardown: '<rootDir>/test/support/jest/global-teardown.js',
};

function suite(displayName, config, included, excluded = []) {
  const files = (glob) => glob.replace(/\*\*$/, '**/*.test.ts');
  const testMatch = [
    ...included.map((glob) => `<rootDir>/${files(glob)}`),
    ...excluded.map((glob) => `!**/${files(glob)}`),
  ];
  return { ...config, displayName, testMatch };
}

export default {
  projects: [
    suite('unit', SOURCE, [BESIDE_THE_CODE], [...SLOW, PROXY]),
    suite('service', SERVICE, ['test/**', PROXY], SLOW),
    suite('slow', SERVICE, SLOW),
  ],
  reporters: ['default', '<rootDir>/test/support/jest/skips.js'],
  // It only ends a test that hangs. On a loaded machine, starting an Oracle can take a minute.
  testTimeout: 300_000,
};

import { Module, type DynamicModule } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { EagerFolding } from './core/cascades/eager-folding.ts';
import { Propagation } from './core/cascades/propagation.ts';
import { CascadeQueue } from './core/cascades/queue.ts';
import { CoherenceModel } from './core/coherence/coherence-model.ts';
import { KeyActivator } from './core/keys/key-activator.ts';
import { Packer } from './core/ledger/packer.ts';
import { Sequencer } from './core/ledger/sequencer.ts';
import { TransparencyLog } from './core/ledger/transparency-log.ts';
import { Witnesses } from './core/ledger/witnesses.ts';
import { People } from './core/people/people.ts';
import { PersonTokens } from './core/people/person-tokens.ts';
import { Reconciler } from './core/people/reconciler.ts';
import { LineageReads } from './core/rollback/lineage-reads.ts';
import { RollbackWatch } from './core/rollback/watch.ts';
import { AccessGuard } from './edges/auth/access.guard.ts';
import { Authenticator } from './edges/auth/authenticator.ts';
import { DpopVerifier } from './edges/auth/dpop.ts';
import { BacklogGauges } from './edges/operations/backlog-gauges.ts';
import { OperationsController } from './edges/operations/operations.controller.ts';
import { Vault } from './platform/crypto/vault.ts';
import { Database } from './platform/database/database.ts';
import { Heartbeat } from './platform/database/heartbeat.ts';
import { LoadShedder } from './platform/http/load-shedder.ts';
import { Settings } from './platform/settings/settings.ts';
import { Log } from './platform/telemetry/log.ts';
import { Metrics } from './platform/telemetry/metrics.ts';
import { Archive } from './store/archive/archive.ts';
import { Store } from './store/commit/store.ts';
import { Writability } from './store/health/writability.ts';
import { Places } from './store/lineage/places.ts';
import type { Resources } from './store/startup/resources.ts';
import { Keyring } from './store/zone/keyring.ts';
import { Zone } from './store/zone/zone.ts';

const PROVIDERS = [
  // Health, and the guard against a database that went back in time.
  Heartbeat,
  Writability,
  RollbackWatch,
  BacklogGauges,
  // Authentication, which a worker needs for /metrics.
  LoadShedder,
  Authenticator,
  DpopVerifier,
  PersonTokens,
  People,
  Places,
  LineageReads,
  // The ledger and the keys, so that neither waits for a worker.
  Sequencer,
  TransparencyLog,
  Packer,
  Witnesses,
  Archive,
  KeyActivator,
  // What both a request and a worker can set going.
  CascadeQueue,
  Propagation,
  EagerFolding,
  Reconciler,
];

@Module({ controllers: [OperationsController], providers: [{ provide: APP_GUARD, useClass: AccessGuard }] })
class CommonModule {}

/** What every role runs. Nest starts a global module before the others, and stops it after them. */
export function commonModule(resources: Resources, model: CoherenceModel): DynamicModule {
  const providers = [
    { provide: Settings, useValue: resources.settings },
    { provide: Log, useValue: resources.log },
    { provide: Metrics, useValue: resources.metrics },
    { provide: Database, useValue: resources.database },
    { provide: Zone, useValue: resources.zone },
    { provide: Vault, useValue: resources.vault },
    { provide: Keyring, useValue: resources.keyring },
    { provide: Store, useValue: resources.store },
    { provide: CoherenceModel, useValue: model },
    ...PROVIDERS,
  ];
  return { module: CommonModule, global: true, providers, exports: providers };
}

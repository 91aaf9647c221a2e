import { Module } from '@nestjs/common';
import { ApprovalsController } from './core/approvals/approvals.controller.ts';
import { ApprovalsService } from './core/approvals/approvals.service.ts';
import { VotesService } from './core/approvals/votes.service.ts';
import { CascadesController } from './core/cascades/cascades.controller.ts';
import { CascadesService } from './core/cascades/cascades.service.ts';
import { CalibrationController } from './core/coherence/calibration.controller.ts';
import { CalibrationService } from './core/coherence/calibration.service.ts';
import { Judge } from './core/coherence/judge.ts';
import { PurposeScorer } from './core/coherence/scoring.ts';
import { AgentsController } from './core/delegation/agents.controller.ts';
import { AgentsService } from './core/delegation/agents.service.ts';
import { ChainsController } from './core/delegation/chains.controller.ts';
import { ChainsService } from './core/delegation/chains.service.ts';
import { EntrySigner } from './core/delegation/entry-signer.ts';
import { Openers } from './core/delegation/openers.ts';
import { InstructionsController } from './core/delegation/instructions.controller.ts';
import { InstructionsService } from './core/delegation/instructions.service.ts';
import { ProofsController } from './core/delegation/proofs.controller.ts';
import { ProofsService } from './core/delegation/proofs.service.ts';
import { SpawnsService } from './core/delegation/spawns.service.ts';
import { TreesController } from './core/delegation/trees.controller.ts';
import { TreesService } from './core/delegation/trees.service.ts';
import { UpkeepService } from './core/delegation/upkeep.service.ts';
import { ActionsController } from './core/gate/actions.controller.ts';
import { ActionsService } from './core/gate/actions/actions.service.ts';
import { DctsService } from './core/gate/dcts/dcts.service.ts';
import { GateService } from './core/gate/gate.service.ts';
import { HashSecret } from './core/gate/hashes/hash-secret.ts';
import { HashesController } from './core/gate/hashes/hashes.controller.ts';
import { HashesService } from './core/gate/hashes/hashes.service.ts';
import { MarkedData } from './core/gate/hashes/marked-data.ts';
import { Salting } from './core/gate/hashes/salting.ts';
import { MonitorTokensController } from './core/gate/monitor-tokens/monitor-tokens.controller.ts';
import { MonitorTokensService } from './core/gate/monitor-tokens/monitor-tokens.service.ts';
import { DeclarationsService } from './core/intents/declarations.service.ts';
import { ReviewsService } from './core/intents/reviews.service.ts';
import { WaitingSiblings } from './core/intents/waiting-siblings.ts';
import { CostlyRules } from './core/intents/costly-rules.ts';
import { WithdrawalsService } from './core/intents/withdrawals.service.ts';
import { Examiner } from './core/intents/examiner.ts';
import { IntentsController } from './core/intents/intents.controller.ts';
import { IntentsService } from './core/intents/intents.service.ts';
import { KeysController } from './core/keys/keys.controller.ts';
import { KeysService } from './core/keys/keys.service.ts';
import { LedgerController } from './core/ledger/ledger.controller.ts';
import { LedgerService } from './core/ledger/ledger.service.ts';
import { TilesController } from './core/ledger/tiles.controller.ts';
import { TransparencyController } from './core/ledger/transparency.controller.ts';
import { PolicyController } from './core/policy/policy.controller.ts';
import { RulesController } from './core/policy/rules.controller.ts';
import { RulesService } from './core/policy/rules.service.ts';
import { PrincipalBudgetController } from './core/principals/principal-budget.controller.ts';
import { PrincipalsController } from './core/principals/principals.controller.ts';
import { PrincipalsService } from './core/principals/principals.service.ts';
import { ReceiptsController } from './core/receipts/receipts.controller.ts';
import { ReceiptsService } from './core/receipts/receipts.service.ts';
import { SubmissionsService } from './core/tasks/submissions.service.ts';
import { TasksController } from './core/tasks/tasks.controller.ts';
import { TasksService } from './core/tasks/tasks.service.ts';
import { AuthzenController } from './edges/authzen/authzen.controller.ts';
import { EvaluationsService } from './edges/authzen/evaluations.service.ts';
import { AdmissionsService } from './edges/federation/admissions.service.ts';
import { AgreementsService } from './edges/federation/agreements.service.ts';
import { FederationController } from './edges/federation/federation.controller.ts';
import { PresentationsService } from './edges/federation/presentations.service.ts';
import { IdentityController } from './edges/identity/identity.controller.ts';
import { IssuersService } from './edges/identity/issuers.service.ts';
import { SignInService } from './edges/identity/sign-in.service.ts';
import { NoticeFeed } from './edges/notices/notice-feed.ts';
import { NoticesController } from './edges/notices/notices.controller.ts';
import { Clients } from './edges/oauth/clients.ts';
import { ExchangeService } from './edges/oauth/exchange.service.ts';
import { IntrospectionService } from './edges/oauth/introspection.service.ts';
import { OAuthController } from './edges/oauth/oauth.controller.ts';
import { RevocationService } from './edges/oauth/revocation.service.ts';
import { FindingsController } from './edges/swarms/findings.controller.ts';
import { FindingsService } from './edges/swarms/findings.service.ts';
import { DeliveriesService } from './edges/webhooks/deliveries.service.ts';
import { WebhooksController } from './edges/webhooks/webhooks.controller.ts';
import { WebhooksService } from './edges/webhooks/webhooks.service.ts';
import { RaisesController } from './core/budgets/raises.controller.ts';
import { RaisesService } from './core/budgets/raises.service.ts';

export const API_CONTROLLERS = [
  PrincipalsController,
  PrincipalBudgetController,
  IdentityController,
  ChainsController,
  AgentsController,
  InstructionsController,
  TreesController,
  IntentsController,
  ProofsController,
  OAuthController,
  AuthzenController,
  KeysController,
  ActionsController,
  RaisesController,
  MonitorTokensController,
  HashesController,
  ApprovalsController,
  TasksController,
  ReceiptsController,
  FederationController,
  CascadesController,
  LedgerController,
  TransparencyController,
  TilesController,
  NoticesController,
  WebhooksController,
  RulesController,
  FindingsController,
  PolicyController,
  CalibrationController,
];

/** The routes, and the services behind them. */
@Module({
  controllers: API_CONTROLLERS,
  providers: [
    PrincipalsService,
    IssuersService,
    SignInService,
    Openers,
    ChainsService,
    SpawnsService,
    EntrySigner,
    AgentsService,
    InstructionsService,
    UpkeepService,
    TreesService,
    IntentsService,
    DeclarationsService,
    ReviewsService,
    WaitingSiblings,
    WithdrawalsService,
    Examiner,
    CostlyRules,
    PurposeScorer,
    Judge,
    CalibrationService,
    RulesService,
    FindingsService,
    ProofsService,
    Clients,
    ExchangeService,
    IntrospectionService,
    RevocationService,
    EvaluationsService,
    HashSecret,
    MarkedData,
    Salting,
    HashesService,
    GateService,
    DctsService,
    MonitorTokensService,
    ActionsService,
    RaisesService,
    ApprovalsService,
    VotesService,
    SubmissionsService,
    TasksService,
    ReceiptsService,
    AgreementsService,
    PresentationsService,
    AdmissionsService,
    CascadesService,
    LedgerService,
    WebhooksService,
    DeliveriesService,
    KeysService,
    NoticeFeed,
  ],
})
export class ApiModule {}

ALTER TABLE "intents" ADD COLUMN "thresholds" JSONB;
ALTER TABLE "approvals" ADD COLUMN "held_by" JSONB;

-- The intents that people have decided, which are few among the rest.
CREATE INDEX "intents_decided" ON "intents" ("position") WHERE "review" IS NOT NULL;
CREATE INDEX "intents_decided_by_principal" ON "intents" ("root_principal_id", "position") WHERE "review" IS NOT NULL;
CREATE INDEX "intents_decided_by_chain" ON "intents" ("chain_id", "position") WHERE "review" IS NOT NULL;

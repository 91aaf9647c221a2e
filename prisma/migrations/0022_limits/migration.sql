ALTER TABLE "principals" ADD COLUMN "admin_terms" JSONB NOT NULL DEFAULT '[]';
ALTER TABLE "agents" ADD COLUMN "raised_budget" JSONB;
ALTER TABLE "intents" ADD COLUMN "raise" JSONB;

CREATE TABLE "person_meters" (
    "principal_id" UUID NOT NULL,
    "period" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "reserved" BIGINT NOT NULL,
    "spent" BIGINT NOT NULL,

    CONSTRAINT "person_meters_pkey" PRIMARY KEY ("principal_id", "period", "name")
) WITH (fillfactor = 70);

CREATE INDEX "events_seals_by_chain" ON "events" (("path"[1])) WHERE "kind" = 'seal';

ALTER TABLE "events" ADD COLUMN "repeats" JSONB;

CREATE INDEX "events_repeated" ON "events" ("agent_id") WHERE "repeats" IS NOT NULL;

ALTER TABLE "zone" ADD COLUMN "sealed_hash_secret" TEXT;

CREATE TABLE "salt_seeds" (
  "agent_id" UUID NOT NULL,
  "arguments_hash" TEXT NOT NULL,
  "seed" UUID,
  "awaited_call" TEXT,

  CONSTRAINT "salt_seeds_pkey" PRIMARY KEY ("agent_id", "arguments_hash")
);

CREATE INDEX "salt_seeds_agent_id_awaited_call_idx" ON "salt_seeds"("agent_id", "awaited_call");

-- A call that waits for its approval, or has it, keeps the unsalted hash that its approvers sign.
INSERT INTO "salt_seeds" ("agent_id", "arguments_hash", "awaited_call")
SELECT DISTINCT "agent_id", "record" #>> '{proposal,arguments_hash}', "record" #>> '{proposal,arguments_hash}'
FROM "approvals"
WHERE "status" IN ('pending', 'approved', 'rejected')
  AND "record" #>> '{statement,purpose}' = 'permit_call'
  AND ("record" #>> '{statement,expires_at}')::timestamptz > clock_timestamp();

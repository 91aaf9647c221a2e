-- Each list reads an index that starts with what it is asked for, and ends in the order of its answer.

CREATE INDEX "events_seals" ON "events" ("agent_id") WHERE "kind" = 'seal';

-- An agent's status as its row has it. The true one may be worse: see lists/lagging.ts.
CREATE FUNCTION "stored_status"("recorded_status" TEXT, "declared_scope" JSONB, "held_intent_id" UUID)
RETURNS TEXT LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN "recorded_status" <> 'live' THEN "recorded_status"
              WHEN "declared_scope" IS NOT NULL THEN 'active'
              WHEN "held_intent_id" IS NOT NULL THEN 'pending'
              ELSE 'registered' END
$$;
CREATE INDEX "agents_by_status" ON "agents"
  ("stored_status"("recorded_status", "declared_scope", "held_intent_id"), "root_principal_id", "path");
CREATE INDEX "agents_by_parent_and_status" ON "agents"
  ("parent_id", "stored_status"("recorded_status", "declared_scope", "held_intent_id"), "id");

DROP INDEX "agents_roots", "agents_roots_by_principal", "agents_delegated";
CREATE INDEX "agents_roots" ON "agents" ("created_at", "id") WHERE "parent_id" IS NULL;
CREATE INDEX "agents_roots_by_principal" ON "agents" ("root_principal_id", "created_at", "id") WHERE "parent_id" IS NULL;
CREATE INDEX "agents_delegated" ON "agents" ("opened_by", "root_principal_id", "path") WHERE "opened_by" IS NOT NULL;

DROP INDEX "intents_held";
CREATE INDEX "intents_status_position_idx" ON "intents" ("status", "position");
CREATE INDEX "intents_root_principal_id_status_position_idx" ON "intents" ("root_principal_id", "status", "position");
CREATE INDEX "intents_chain_id_status_position_idx" ON "intents" ("chain_id", "status", "position");
CREATE INDEX "intents_reviewed" ON "intents" ("position") WHERE "review" IS NOT NULL;

CREATE INDEX "approvals_agent_id_position_idx" ON "approvals" ("agent_id", "position");
CREATE INDEX "approvals_root_principal_id_position_idx" ON "approvals" ("root_principal_id", "position");
CREATE INDEX "approvals_root_principal_id_status_position_idx" ON "approvals" ("root_principal_id", "status", "position");
CREATE INDEX "approvals_by_chain" ON "approvals" ((("record" #>> '{proposal,chain_id}')::uuid), "position");
CREATE INDEX "approvals_by_chain_and_status" ON "approvals" ((("record" #>> '{proposal,chain_id}')::uuid), "status", "position");
-- With the status among the names, an approver's queue is found without reading what they have decided.
CREATE INDEX "approvals_by_approver" ON "approvals" USING gin (array_append("approvers", "status")) WITH (fastupdate = off);

CREATE INDEX "findings_status_position_idx" ON "findings" ("status", "position");
CREATE INDEX "webhook_deliveries_webhook_id_status_ledger_index_idx" ON "webhook_deliveries" ("webhook_id", "status", "ledger_index");

-- Times do not quite rise with the index, so a range of times is turned into one of indices through these.
-- Older entries get theirs from the trigger, when the step 0031_ledger copies them.
DROP INDEX "ledger_time_idx";
CREATE TABLE "ledger_spans" (
    "first_index" BIGINT NOT NULL,
    "last_index" BIGINT NOT NULL,
    "earliest" TIMESTAMPTZ(3) NOT NULL,
    "latest" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "ledger_spans_pkey" PRIMARY KEY ("first_index")
);
CREATE FUNCTION "extend_ledger_spans"() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO "ledger_spans" AS "span"
  SELECT "index" / 256 * 256, max("index"), min("time"), max("time") FROM "added" GROUP BY 1
  ON CONFLICT ("first_index") DO UPDATE
  SET "last_index" = greatest("span"."last_index", excluded."last_index"),
      "earliest" = least("span"."earliest", excluded."earliest"), "latest" = greatest("span"."latest", excluded."latest");
  RETURN NULL;
END $$;
CREATE TRIGGER "spans" AFTER INSERT ON "ledger" REFERENCING NEW TABLE AS "added"
  FOR EACH STATEMENT EXECUTE FUNCTION "extend_ledger_spans"();

-- The search for principals matches anywhere in a URI or label. pg_trgm would do this, but may not be installed.
CREATE FUNCTION "search_fragments"("text" TEXT) RETURNS TEXT[] LANGUAGE sql IMMUTABLE AS $$
  SELECT array(SELECT DISTINCT substr(lower("text"), "start", 3) FROM generate_series(1, length(lower("text")) - 2) AS "start")
$$;
CREATE INDEX "principals_by_fragments" ON "principals" USING gin ("search_fragments"("uri" || ' ' || coalesce("label", '')));

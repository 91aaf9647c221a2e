-- Bodies leave the rows of the ledger, and are compressed in blocks. The steps 0031_ledger and 0031_pending fill
-- the new tables from the old ones, and drop those. A process of 0.1.0 can write to neither: it names "bytes".
INSERT INTO "upgrade_steps" ("name") VALUES ('0031_ledger'), ('0031_pending');

DROP TRIGGER "only_erasure" ON "ledger";
DROP FUNCTION "is_erased_entry";
DROP INDEX "ledger_id_key", "ledger_root_principal_id_index_idx", "ledger_chain_id_index_idx",
  "ledger_agent_id_index_idx", "ledger_task_id_index_idx", "ledger_type_index_idx",
  "ledger_integrity_failures",
  "pending_tuples_id_idx", "pending_integrity_failures";
ALTER TABLE "ledger" RENAME TO "old_ledger";
ALTER INDEX "ledger_pkey" RENAME TO "old_ledger_pkey";
ALTER TABLE "pending_tuples" RENAME TO "old_pending_tuples";
ALTER INDEX "pending_tuples_pkey" RENAME TO "old_pending_tuples_pkey";
ALTER SEQUENCE "pending_tuples_arrival_seq" RENAME TO "old_pending_tuples_arrival_seq";

CREATE TABLE "pending_tuples" (
    "arrival" BIGSERIAL NOT NULL,
    "time" TIMESTAMPTZ(3) NOT NULL,
    "id" UUID NOT NULL,
    "root_principal_id" UUID,
    "chain_id" UUID,
    "agent_id" UUID,
    "task_id" UUID,
    "type" TEXT NOT NULL,
    "excerpt" TEXT,
    "notice" JSONB,

    CONSTRAINT "pending_tuples_pkey" PRIMARY KEY ("arrival")
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

CREATE TABLE "ledger" (
    "index" BIGINT NOT NULL,
    "time" TIMESTAMPTZ(3) NOT NULL,
    "id" UUID NOT NULL,
    "root_principal_id" UUID,
    "chain_id" UUID,
    "agent_id" UUID,
    "task_id" UUID,
    "type" TEXT NOT NULL,
    "excerpt" TEXT,
    "notice" JSONB,

    CONSTRAINT "ledger_pkey" PRIMARY KEY ("index") WITH (fillfactor = 100)
);

-- A body stays here for about a second, so PostgreSQL is not to spend time on compressing it.
CREATE TABLE "loose_bodies" (
    "id" UUID NOT NULL,
    "bytes" TEXT,

    CONSTRAINT "loose_bodies_pkey" PRIMARY KEY ("id")
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

CREATE TABLE "ledger_blocks" (
    "number" BIGINT NOT NULL,
    "packed" BYTEA NOT NULL,

    CONSTRAINT "ledger_blocks_pkey" PRIMARY KEY ("number") WITH (fillfactor = 100)
);
ALTER TABLE "ledger_blocks" ALTER COLUMN "packed" SET STORAGE EXTERNAL;

CREATE INDEX "pending_tuples_id_idx" ON "pending_tuples" ("id");
CREATE INDEX "pending_integrity_failures" ON "pending_tuples" ("chain_id") WHERE "type" = 'security.chain_integrity_failure';

CREATE UNIQUE INDEX "ledger_id_key" ON "ledger" ("id");
CREATE INDEX "ledger_integrity_failures" ON "ledger" ("chain_id") WHERE "type" = 'security.chain_integrity_failure';

-- These end in the number of a span of 256 entries, and not in the index. Neighbours then have equal keys, which
-- PostgreSQL stores once, so that an entry takes 6 bytes and not 36.
CREATE FUNCTION "span_of"("index" BIGINT) RETURNS integer LANGUAGE sql IMMUTABLE
  AS 'SELECT least("index" / 256, 2147483647)::integer';
CREATE INDEX "ledger_by_principal" ON "ledger" ("root_principal_id", "span_of"("index"));
CREATE INDEX "ledger_by_chain" ON "ledger" ("chain_id", "span_of"("index"));
CREATE INDEX "ledger_by_agent" ON "ledger" ("agent_id", "span_of"("index"));
CREATE INDEX "ledger_by_task" ON "ledger" ("task_id", "span_of"("index"));
CREATE INDEX "ledger_by_type" ON "ledger" ("type", "span_of"("index"));

-- Neighbours seldom share both, so this key is a short hash. Whoever reads by it also tests the two columns.
CREATE FUNCTION "type_and_principal"("type" TEXT, "principal_id" UUID) RETURNS integer LANGUAGE sql IMMUTABLE
  AS 'SELECT hashtext("type") # uuid_hash("principal_id")';
CREATE INDEX "ledger_by_type_and_principal" ON "ledger" ("type_and_principal"("type", "root_principal_id"), "span_of"("index"));

-- What happened to an agent apart from its calls, so that a long run of calls makes no receipt slower.
CREATE INDEX "ledger_apart_from_calls" ON "ledger" ("agent_id")
  WHERE "type" NOT IN ('DCT', 'EVIDENCE', 'action.permitted', 'action.denied', 'action.observed', 'tuple.accepted');

CREATE INDEX "notices_in_order" ON "ledger" ("index") WHERE "notice" IS NOT NULL;
CREATE INDEX "notices_by_principal" ON "ledger" ("root_principal_id", "index") WHERE "notice" IS NOT NULL;
CREATE INDEX "notices_by_chain" ON "ledger" ("chain_id", "index") WHERE "notice" IS NOT NULL;
CREATE INDEX "notices_by_agent" ON "ledger" ("agent_id", "index") WHERE "notice" IS NOT NULL;
CREATE INDEX "notices_by_approval" ON "ledger" ((("notice" ->> 'approval_id')::uuid), "index")
  WHERE "notice" ->> 'approval_id' IS NOT NULL;
CREATE INDEX "notices_for_reviewers" ON "ledger" ("index")
  WHERE "notice" ->> 'finding_id' IS NOT NULL OR "notice" ->> 'type' LIKE 'intent.%';

CREATE TRIGGER "spans" AFTER INSERT ON "ledger" REFERENCING NEW TABLE AS "added"
  FOR EACH STATEMENT EXECUTE FUNCTION "extend_ledger_spans"();

-- The entries below this index have their bodies in blocks.
CREATE FUNCTION "packed_size"() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN coalesce((SELECT ("number" + 1) * 64 FROM "ledger_blocks" ORDER BY "number" DESC LIMIT 1), 0);
END $$;

-- The same rule as before, for the new index.
CREATE OR REPLACE FUNCTION "is_erasable"("root" UUID) RETURNS boolean LANGUAGE sql STABLE AS $$
  WITH "tree" AS (
    SELECT "id", "recorded_status" FROM "agents"
    WHERE "root_principal_id" = (SELECT "root_principal_id" FROM "agents" WHERE "id" = "root")
      AND "path" >= ARRAY["root"] AND "path" < ARRAY["root", 'ffffffff-ffff-ffff-ffff-ffffffffffff']
  ), "last_span" AS (
    SELECT "index", "time" FROM "ledger" WHERE "chain_id" = "root" ORDER BY "span_of"("index") DESC FETCH FIRST ROW WITH TIES
  )
  SELECT coalesce(
    (SELECT "time" FROM "last_span" ORDER BY "index" DESC LIMIT 1)
      < now() - (SELECT interval '24 hours' * ("policy" ->> 'retention_days')::int FROM "zone"
                 WHERE ("policy" ->> 'retention_days')::int >= 90)
    AND (SELECT bool_and("recorded_status" = 'terminated') FROM "tree")
    AND NOT EXISTS (SELECT FROM "tree" JOIN "events" ON "events"."agent_id" = "tree"."id"
                    WHERE "kind" = 'seal' OR "status" <> 'done')
    AND NOT EXISTS (SELECT FROM "pending_tuples" WHERE "chain_id" = "root"),
    false)
$$;

-- Whether an erasure is under way that covers this entry.
CREATE FUNCTION "is_being_erased"("entry" "ledger") RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN "entry"."type" <> 'tree.erased'
    AND EXISTS (SELECT FROM "erasures" WHERE "chain_id" = "entry"."chain_id" AND NOT "finished")
    AND "entry"."index" < "merkle_size"();
END $$;

CREATE FUNCTION "is_body_being_erased"("tuple_id" UUID) RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT EXISTS (SELECT FROM "ledger" WHERE "id" = "tuple_id" AND "is_being_erased"("ledger"))
$$;

CREATE FUNCTION "is_block_being_erased"("number" BIGINT) RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT EXISTS (SELECT FROM "ledger" WHERE "index" BETWEEN "number" * 64 AND "number" * 64 + 63 AND "is_being_erased"("ledger"))
$$;

CREATE FUNCTION "refuse_unpacked_delete"() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE "packed" bigint := "packed_size"();
BEGIN
  IF EXISTS (SELECT FROM "removed" WHERE (SELECT "index" < "packed" FROM "ledger" WHERE "id" = "removed"."id") IS NOT TRUE) THEN
    RAISE EXCEPTION 'DELETE on loose_bodies is refused: the table is append-only until a body is in a block';
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER "append_only" BEFORE UPDATE OR TRUNCATE ON "pending_tuples"
  FOR EACH STATEMENT EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_into_ledger" AFTER DELETE ON "pending_tuples" REFERENCING OLD TABLE AS "removed"
  FOR EACH STATEMENT EXECUTE FUNCTION "refuse_unsequenced_delete"();

CREATE TRIGGER "append_only"
  BEFORE DELETE OR TRUNCATE
    OR UPDATE OF "index", "id", "time", "root_principal_id", "chain_id", "agent_id", "task_id", "type"
  ON "ledger" FOR EACH STATEMENT EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_erasure" BEFORE UPDATE ON "ledger" FOR EACH ROW
  WHEN (NOT (NEW."excerpt" IS NULL AND NEW."notice" IS NULL AND "is_being_erased"(NEW))) EXECUTE FUNCTION "refuse_change"();

CREATE TRIGGER "append_only" BEFORE TRUNCATE OR UPDATE OF "id" ON "loose_bodies"
  FOR EACH STATEMENT EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_erasure" BEFORE UPDATE ON "loose_bodies" FOR EACH ROW
  WHEN (NOT (NEW."bytes" IS NULL AND "is_body_being_erased"(NEW."id"))) EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_into_blocks" AFTER DELETE ON "loose_bodies" REFERENCING OLD TABLE AS "removed"
  FOR EACH STATEMENT EXECUTE FUNCTION "refuse_unpacked_delete"();

CREATE TRIGGER "append_only" BEFORE DELETE OR TRUNCATE OR UPDATE OF "number" ON "ledger_blocks"
  FOR EACH STATEMENT EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_in_tree" BEFORE INSERT ON "ledger_blocks" FOR EACH ROW
  WHEN ((NEW."number" + 1) * 64 > "merkle_size"()) EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_erasure" BEFORE UPDATE ON "ledger_blocks" FOR EACH ROW
  WHEN (NOT "is_block_being_erased"(NEW."number")) EXECUTE FUNCTION "refuse_change"();

-- An erasure that is under way opens its blocks to change, so one that has finished stays so.
CREATE TRIGGER "forward_only" BEFORE UPDATE ON "erasures" FOR EACH ROW
  WHEN (OLD."finished" AND NOT NEW."finished") EXECUTE FUNCTION "refuse_change"();

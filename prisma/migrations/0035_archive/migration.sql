CREATE TABLE "archive_segments" (
    "first_block" BIGINT NOT NULL,
    "blocks" INTEGER NOT NULL,
    "object" TEXT NOT NULL,
    "key" BYTEA NOT NULL,
    "bytes" INTEGER NOT NULL DEFAULT 0,
    "in_database" BOOLEAN NOT NULL DEFAULT true,
    "erasures" INTEGER NOT NULL DEFAULT 0,

    CONSTRAINT "archive_segments_pkey" PRIMARY KEY ("first_block")
);

CREATE INDEX "archive_segments_unsettled" ON "archive_segments" ("first_block") WHERE "in_database" OR "erasures" > 0;

-- By default, the space of archived blocks would be reused only once they made up a fifth of the table.
ALTER TABLE "ledger_blocks" SET (
  autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 0,
  toast.autovacuum_vacuum_scale_factor = 0.01, toast.autovacuum_vacuum_threshold = 0);

CREATE OR REPLACE FUNCTION "packed_size"() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN 64 * greatest(
    0,
    (SELECT "number" + 1 FROM "ledger_blocks" ORDER BY "number" DESC LIMIT 1),
    (SELECT "first_block" + "blocks" FROM "archive_segments" ORDER BY "first_block" DESC LIMIT 1));
END $$;

-- Whether the block is in the archive alone.
CREATE FUNCTION "is_archived"("block" BIGINT) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN coalesce((SELECT "block" < "first_block" + "blocks" AND NOT "in_database" FROM "archive_segments"
                   WHERE "first_block" <= "block" ORDER BY "first_block" DESC LIMIT 1), false);
END $$;

CREATE FUNCTION "has_all_blocks"("segment" "archive_segments") RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT count(*) = "segment"."blocks" FROM "ledger_blocks"
  WHERE "number" >= "segment"."first_block" AND "number" < "segment"."first_block" + "segment"."blocks"
$$;

DROP TRIGGER "append_only" ON "ledger_blocks";
CREATE TRIGGER "append_only" BEFORE TRUNCATE OR UPDATE OF "number" ON "ledger_blocks"
  FOR EACH STATEMENT EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_into_archive" BEFORE DELETE ON "ledger_blocks" FOR EACH ROW
  WHEN (NOT "is_archived"(OLD."number")) EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "not_over_archive" BEFORE INSERT ON "ledger_blocks" FOR EACH ROW
  WHEN ("is_archived"(NEW."number")) EXECUTE FUNCTION "refuse_change"();

-- A segment holds the only key to its object. So it changes or goes only while the database has its blocks.
CREATE TRIGGER "append_only" BEFORE TRUNCATE OR UPDATE OF "first_block", "blocks" ON "archive_segments"
  FOR EACH STATEMENT EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_with_blocks" BEFORE DELETE OR UPDATE OF "object", "key" ON "archive_segments" FOR EACH ROW
  WHEN (NOT "has_all_blocks"(OLD)) EXECUTE FUNCTION "refuse_change"();
-- One that reached past the blocks would make loose bodies count as packed, and free to delete.
CREATE TRIGGER "only_of_blocks" BEFORE INSERT ON "archive_segments" FOR EACH ROW
  WHEN (NOT "has_all_blocks"(NEW)) EXECUTE FUNCTION "refuse_change"();

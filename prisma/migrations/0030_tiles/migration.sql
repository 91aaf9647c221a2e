-- A migration that leaves rows to convert adds a row here. The service does the rest before it serves.
CREATE TABLE "upgrade_steps" (
    "name" TEXT NOT NULL,
    "position" TEXT,
    "converted" BIGINT NOT NULL DEFAULT 0,

    CONSTRAINT "upgrade_steps_pkey" PRIMARY KEY ("name")
);

-- The step 0030_tiles fills the new table from this one, and drops it.
ALTER TABLE "merkle_nodes" RENAME TO "old_merkle_nodes";
INSERT INTO "upgrade_steps" ("name") VALUES ('0030_tiles');

CREATE TABLE "merkle_tiles" (
    "level" SMALLINT NOT NULL,
    "index" BIGINT NOT NULL,
    "hashes" BYTEA NOT NULL,

    CONSTRAINT "merkle_tiles_pkey" PRIMARY KEY ("level","index")
);

-- A tile only gains hashes, up to 16. No indexed column changes, so PostgreSQL reuses the space without a vacuum.
CREATE TRIGGER "append_only" BEFORE DELETE OR TRUNCATE OR UPDATE OF "level", "index" ON "merkle_tiles"
  FOR EACH STATEMENT EXECUTE FUNCTION "refuse_change"();
CREATE TRIGGER "only_grows" BEFORE UPDATE ON "merkle_tiles" FOR EACH ROW
  WHEN (substring(NEW."hashes" FOR length(OLD."hashes")) <> OLD."hashes" OR length(NEW."hashes") > 16 * 32)
  EXECUTE FUNCTION "refuse_change"();

CREATE FUNCTION "merkle_size"() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN coalesce((SELECT "index" * 16 + length("hashes") / 32 FROM "merkle_tiles"
                   WHERE "level" = 0 ORDER BY "index" DESC LIMIT 1), 0);
END
$$;

-- Null for an entry that is not in the tree yet.
CREATE FUNCTION "merkle_leaf"("entry" bigint) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT nullif(substring("hashes" FROM ("entry" % 16)::int * 32 + 1 FOR 32), '') FROM "merkle_tiles"
          WHERE "level" = 0 AND "index" = "entry" / 16);
END
$$;

CREATE OR REPLACE FUNCTION "is_erased_entry"("entry" "ledger") RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT "entry"."bytes" IS NULL AND "entry"."notice" IS NULL AND "entry"."type" <> 'tree.erased'
    AND EXISTS (SELECT FROM "erasures" WHERE "chain_id" = "entry"."chain_id")
    AND "entry"."index" < "merkle_size"()
$$;

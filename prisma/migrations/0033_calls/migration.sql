-- A call's rows become small, and are never updated. The upgrade steps convert those that are set aside here.
ALTER TABLE "actions" RENAME TO "old_actions";
ALTER INDEX "actions_pkey" RENAME TO "old_actions_pkey";
DROP INDEX "actions_dct_id_key", "actions_agent_id_position_idx", "actions_chain_id_position_idx", "actions_by_external_id";
ALTER TABLE "data_flows" RENAME TO "old_data_flows";
ALTER INDEX "data_flows_pkey" RENAME TO "old_data_flows_pkey";
DROP INDEX "data_flows_root_principal_id_gated_at_idx", "data_flows_examined_gated_at_idx";

-- What each agent's own calls come to. The step fills it, and drops it.
CREATE TABLE "recounted_meters" (
    "agent_id" UUID, "name" TEXT, "reserved" NUMERIC NOT NULL, "spent" NUMERIC NOT NULL, PRIMARY KEY ("agent_id", "name"));

INSERT INTO "upgrade_steps" ("name") VALUES ('0033_actions'), ('0033_data_flows');

CREATE TABLE "actions" (
    "id" UUID NOT NULL,
    "position" BIGINT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "agent_id" UUID NOT NULL,
    "chain_id" UUID NOT NULL,
    "root_principal_id" UUID NOT NULL,
    "task_id" UUID NOT NULL,
    "monitor_id" UUID NOT NULL,
    "gate_tuple_id" UUID NOT NULL,
    "salt_seed" UUID,
    "dct_id" UUID,
    "is_dct_presented" BOOLEAN NOT NULL,
    "request_hash" BYTEA,
    "external_id" TEXT,
    "decision" TEXT NOT NULL,
    "tool" TEXT NOT NULL,
    "scope" TEXT NOT NULL,
    "cost" JSON,
    "person_meters" TEXT[],
    "refusal" JSONB,
    "would_refuse" JSONB,

    CONSTRAINT "actions_pkey" PRIMARY KEY ("id")
);

-- Being unique is what makes a DCT single-use. One that the gate issues is spent as it is made, so no call can race for it.
CREATE UNIQUE INDEX "actions_by_presented_dct" ON "actions" ("dct_id") WHERE "is_dct_presented";

-- An action's place in a list: its millisecond, and then the low bits of its position.
CREATE FUNCTION "action_order"("at" TIMESTAMPTZ, "position" BIGINT) RETURNS BIGINT LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT ((date_part('epoch', $1 - timestamptz '1970-01-01 00:00:00+00') * 1000)::bigint << 20) | ($2 & 1048575) $$;

-- Entries of two bigints are the widest for which PostgreSQL fills the pages in the middle of an index, rather than
-- leave them half empty. So these hold hashes of the ids, and a search still compares the ids themselves.
CREATE INDEX "actions_in_order" ON "actions" ("action_order"("created_at", "position"));
CREATE INDEX "actions_by_agent" ON "actions" (uuid_hash_extended("agent_id", 0), "action_order"("created_at", "position"));
CREATE INDEX "actions_by_chain" ON "actions" (uuid_hash_extended("chain_id", 0), "action_order"("created_at", "position"));
CREATE INDEX "actions_by_principal" ON "actions" (uuid_hash_extended("root_principal_id", 0), "action_order"("created_at", "position"));
CREATE INDEX "actions_by_monitor" ON "actions" (uuid_hash_extended("monitor_id", 0), "action_order"("created_at", "position"));

-- The keys under which an action is found. A search passes null for what it leaves open, and wants all of its keys.
-- Keys are hashes, so a value of any length fits in an index entry. A search still compares the values themselves.
CREATE FUNCTION "action_keys"(
  "principal" UUID, "chain" UUID, "decision" TEXT, "tool" TEXT, "scope" TEXT, "external_id" TEXT, "would_refuse" BOOLEAN DEFAULT false)
RETURNS INTEGER[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
  "keys" INTEGER[] := array_remove(ARRAY[
    hashtext('principal ' || "principal"::text), hashtext('chain ' || "chain"::text), hashtext('decision ' || "decision"),
    hashtext('tool ' || "tool"), hashtext('id ' || "external_id"),
    CASE WHEN "would_refuse" THEN hashtext('would refuse') END], NULL);
  "token" TEXT;
  "segments" TEXT[];
BEGIN
  -- A token is filed under its action and resource together, and under each of its first 16 segments but the action.
  -- A segment's key leaves out accents, the case of A to Z, and an ending such as .csv. So a token has all the keys of
  -- one that covers it, and those of any part of its path, which a search gives as a token with no action.
  FOREACH "token" IN ARRAY string_to_array(coalesce("scope", ''), E'\n') LOOP
    IF octet_length("token") > length("token") THEN
      "token" := regexp_replace(normalize("token", NFD), '[\u0300-\u036f]', '', 'g');
    END IF;
    "segments" := array_remove(string_to_array(lower(translate("token", '/', ':') COLLATE "C"), ':'), '*');
    IF "segments"[1] <> '' THEN
      "keys" := "keys" || hashtext("segments"[1] || ':' || "segments"[2]);
    END IF;
    FOR "depth" IN 2 .. least(cardinality("segments"), 16) LOOP
      "keys" := "keys" || hashtext(regexp_replace("segments"["depth"], '\.[a-z][a-z0-9]{0,4}$', ''));
    END LOOP;
  END LOOP;
  RETURN "keys";
END $$;

-- One index serves every combination of filters. A call only appends to its pending list, which is kept short
-- because every search reads it.
CREATE INDEX "actions_by_keys" ON "actions"
  USING gin ("action_keys"("root_principal_id", "chain_id", "decision", "tool", "scope", "external_id", "would_refuse" IS NOT NULL))
  WITH (gin_pending_list_limit = 64);

CREATE TABLE "evidence" (
    "action_position" BIGINT NOT NULL,
    "tuple_id" UUID NOT NULL,
    "key_id" INTEGER NOT NULL,
    "digest" BYTEA NOT NULL,
    "settled" JSON,
    "shortfalls" TEXT[],

    CONSTRAINT "evidence_pkey" PRIMARY KEY ("action_position")
);

CREATE TABLE "evidence_keys" (
    "id" SERIAL NOT NULL,
    "x" TEXT NOT NULL,

    CONSTRAINT "evidence_keys_pkey" PRIMARY KEY ("id")
);

CREATE UNIQUE INDEX "evidence_keys_x_key" ON "evidence_keys" ("x");

CREATE FUNCTION "evidence_key_id"("wanted" TEXT) RETURNS INTEGER LANGUAGE plpgsql AS $$
DECLARE
  "known" INTEGER;
BEGIN
  SELECT "id" INTO "known" FROM "evidence_keys" WHERE "x" = "wanted";
  IF NOT FOUND THEN
    INSERT INTO "evidence_keys" ("x") VALUES ("wanted") ON CONFLICT DO NOTHING;
    SELECT "id" INTO STRICT "known" FROM "evidence_keys" WHERE "x" = "wanted";
  END IF;
  RETURN "known";
END $$;

CREATE TABLE "data_flows" (
    "gated_at" TIMESTAMPTZ(3) NOT NULL,
    "position" BIGINT NOT NULL,
    "action_id" UUID NOT NULL,
    "root_principal_id" UUID NOT NULL,
    "agent_id" UUID NOT NULL,
    "external" BOOLEAN NOT NULL,
    "scope" TEXT NOT NULL,
    "inputs" BYTEA NOT NULL,
    "outputs" BYTEA NOT NULL,

    CONSTRAINT "data_flows_pkey" PRIMARY KEY ("gated_at", "position")
);

CREATE INDEX "data_flows_root_principal_id_gated_at_idx" ON "data_flows" ("root_principal_id", "gated_at");

CREATE TABLE "unexamined_flows" (
    "gated_at" TIMESTAMPTZ(3) NOT NULL,
    "position" BIGINT NOT NULL,

    CONSTRAINT "unexamined_flows_pkey" PRIMARY KEY ("gated_at", "position")
);

ALTER TABLE "agents" ADD COLUMN "quarantine" BOOLEAN NOT NULL DEFAULT false;

CREATE TABLE "marks" (
    "holder_id" UUID NOT NULL,
    "name" TEXT NOT NULL,
    "below" BOOLEAN NOT NULL,
    "action_id" UUID NOT NULL,
    "position" BIGINT NOT NULL,

    CONSTRAINT "marks_pkey" PRIMARY KEY ("holder_id", "name", "below")
);

CREATE TABLE "marked_outputs" (
    "root_principal_id" UUID NOT NULL,
    "hash" UUID NOT NULL,
    "marked_by" JSONB NOT NULL,
    "chain_id" UUID NOT NULL,

    CONSTRAINT "marked_outputs_pkey" PRIMARY KEY ("root_principal_id", "hash")
);

CREATE INDEX "marked_outputs_chain_id_idx" ON "marked_outputs" ("chain_id");

-- A migration that leaves rows to convert adds a row here. The service does the rest before it serves.
CREATE TABLE "upgrade_steps" (
    "name" TEXT NOT NULL,
    "position" TEXT,
    "converted" BIGINT NOT NULL DEFAULT 0,

    CONSTRAINT "upgrade_steps_pkey" PRIMARY KEY ("name")
);

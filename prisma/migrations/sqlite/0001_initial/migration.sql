-- CreateTable
CREATE TABLE "Thread" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "tenant" TEXT NOT NULL,
    "ownerId" TEXT,
    "externalKey" TEXT,
    "activeAt" BIGINT NOT NULL,
    "revision" INTEGER NOT NULL,
    "lastSequence" INTEGER NOT NULL,
    "prunedThrough" INTEGER NOT NULL,
    "details" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Session" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "tenant" TEXT NOT NULL,
    "threadId" TEXT NOT NULL,
    "ownerId" TEXT,
    "status" TEXT NOT NULL,
    "details" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Run" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "tenant" TEXT NOT NULL,
    "threadId" TEXT NOT NULL,
    "ownerId" TEXT,
    "sessionId" TEXT,
    "parentId" TEXT,
    "kind" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "phase" TEXT NOT NULL,
    "agentName" TEXT NOT NULL,
    "taskName" TEXT,
    "modelId" TEXT,
    "errorCode" TEXT,
    "hidden" BOOLEAN NOT NULL,
    "dueAt" BIGINT,
    "createdAt" BIGINT NOT NULL,
    "startedAt" BIGINT,
    "completedAt" BIGINT,
    "settledAt" BIGINT,
    "details" TEXT NOT NULL,
    "content" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Charge" (
    "runId" TEXT NOT NULL,
    "position" INTEGER NOT NULL,
    "tenant" TEXT NOT NULL,
    "rootId" TEXT NOT NULL,
    "agentName" TEXT NOT NULL,
    "modelId" TEXT,
    "source" TEXT NOT NULL,
    "complete" BOOLEAN NOT NULL,
    "usdNanos" BIGINT,
    "usdAttos" BIGINT,
    "inputTokens" BIGINT,
    "outputTokens" BIGINT,
    "cacheReadTokens" BIGINT,
    "cacheWriteTokens" BIGINT,
    "reasoningTokens" BIGINT,
    "createdAt" BIGINT NOT NULL,

    PRIMARY KEY ("rootId", "runId", "position")
);

-- CreateTable
CREATE TABLE "Message" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "tenant" TEXT NOT NULL,
    "threadId" TEXT NOT NULL,
    "runId" TEXT,
    "position" INTEGER,
    "sequence" INTEGER NOT NULL,
    "hidden" BOOLEAN NOT NULL,
    "details" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "ToolCall" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "tenant" TEXT NOT NULL,
    "threadId" TEXT NOT NULL,
    "ownerId" TEXT,
    "messageId" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "hidden" BOOLEAN NOT NULL,
    "details" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Event" (
    "threadId" TEXT NOT NULL,
    "sequence" INTEGER NOT NULL,
    "tenant" TEXT NOT NULL,
    "runId" TEXT,
    "type" TEXT NOT NULL,
    "createdAt" BIGINT NOT NULL,
    "details" TEXT NOT NULL,

    PRIMARY KEY ("threadId", "sequence")
);

-- CreateTable
CREATE TABLE "Checkpoint" (
    "threadId" TEXT NOT NULL,
    "stateVersion" INTEGER NOT NULL,
    "tenant" TEXT NOT NULL,
    "details" TEXT NOT NULL,

    PRIMARY KEY ("threadId", "stateVersion")
);

-- CreateTable
CREATE TABLE "StateEntry" (
    "threadId" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "until" INTEGER NOT NULL,
    "bytes" INTEGER NOT NULL,
    "tenant" TEXT NOT NULL,
    "details" TEXT NOT NULL,

    PRIMARY KEY ("threadId", "key", "version")
);

-- CreateTable
CREATE TABLE "Receipt" (
    "tenant" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "threadId" TEXT NOT NULL,
    "details" TEXT NOT NULL,

    PRIMARY KEY ("tenant", "key")
);

-- CreateTable
CREATE TABLE "Token" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "tenant" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "scope" TEXT NOT NULL,
    "ownerId" TEXT,
    "threadId" TEXT,
    "name" TEXT,
    "createdAt" BIGINT NOT NULL,
    "expiresAt" BIGINT,
    "revokedAt" BIGINT
);

-- CreateTable
CREATE TABLE "LastCommit" (
    "writerId" TEXT NOT NULL PRIMARY KEY,
    "number" BIGINT NOT NULL,
    "writtenAt" BIGINT NOT NULL
);

-- CreateIndex
CREATE INDEX "Thread_tenant_id_idx" ON "Thread"("tenant", "id");

-- CreateIndex
CREATE INDEX "Thread_tenant_activeAt_id_idx" ON "Thread"("tenant", "activeAt", "id");

-- CreateIndex
CREATE INDEX "Thread_tenant_ownerId_id_idx" ON "Thread"("tenant", "ownerId", "id") WHERE "ownerId" IS NOT NULL;

-- CreateIndex
CREATE UNIQUE INDEX "Thread_externalKey_key" ON "Thread"("externalKey") WHERE "externalKey" IS NOT NULL;

-- CreateIndex
CREATE INDEX "Session_threadId_idx" ON "Session"("threadId");

-- CreateIndex
CREATE INDEX "Session_tenant_id_idx" ON "Session"("tenant", "id");

-- CreateIndex
CREATE INDEX "Session_tenant_ownerId_id_idx" ON "Session"("tenant", "ownerId", "id") WHERE "ownerId" IS NOT NULL;

-- CreateIndex
CREATE INDEX "Run_tenant_createdAt_id_idx" ON "Run"("tenant", "createdAt", "id");

-- CreateIndex
CREATE INDEX "Run_threadId_tenant_createdAt_id_idx" ON "Run"("threadId", "tenant", "createdAt", "id");

-- CreateIndex
CREATE INDEX "Run_tenant_agentName_createdAt_id_idx" ON "Run"("tenant", "agentName", "createdAt", "id");

-- CreateIndex
CREATE INDEX "Run_tenant_ownerId_createdAt_id_idx" ON "Run"("tenant", "ownerId", "createdAt", "id") WHERE "ownerId" IS NOT NULL;

-- CreateIndex
CREATE INDEX "Run_tenant_modelId_createdAt_id_idx" ON "Run"("tenant", "modelId", "createdAt", "id") WHERE "modelId" IS NOT NULL;

-- CreateIndex
CREATE INDEX "Run_tenant_kind_createdAt_id_idx" ON "Run"("tenant", "kind", "createdAt", "id") WHERE kind <> 'TURN';

-- CreateIndex
CREATE INDEX "Run_tenant_status_createdAt_id_idx" ON "Run"("tenant", "status", "createdAt", "id") WHERE status <> 'COMPLETED';

-- CreateIndex
CREATE INDEX "Run_tenant_settledAt_id_idx" ON "Run"("tenant", "settledAt", "id") WHERE "settledAt" IS NOT NULL;

-- CreateIndex
CREATE INDEX "Run_parentId_idx" ON "Run"("parentId") WHERE "parentId" IS NOT NULL;

-- CreateIndex
CREATE INDEX "Run_dueAt_idx" ON "Run"("dueAt") WHERE "dueAt" IS NOT NULL;

-- CreateIndex
CREATE INDEX "Run_unfinished_idx" ON "Run"("threadId") WHERE "settledAt" IS NULL;

-- CreateIndex
CREATE INDEX "Charge_tenant_createdAt_idx" ON "Charge"("tenant", "createdAt");

-- CreateIndex
CREATE INDEX "Message_threadId_position_idx" ON "Message"("threadId", "position");

-- CreateIndex
CREATE INDEX "Message_runId_sequence_idx" ON "Message"("runId", "sequence");

-- CreateIndex
CREATE INDEX "ToolCall_threadId_messageId_idx" ON "ToolCall"("threadId", "messageId");

-- CreateIndex
CREATE INDEX "ToolCall_tenant_status_id_idx" ON "ToolCall"("tenant", "status", "id");

-- CreateIndex
CREATE INDEX "StateEntry_threadId_until_idx" ON "StateEntry"("threadId", "until");

-- CreateIndex
CREATE INDEX "Receipt_threadId_idx" ON "Receipt"("threadId");

-- CreateIndex
CREATE UNIQUE INDEX "Token_hash_key" ON "Token"("hash");

-- CreateIndex
CREATE INDEX "Token_revokedAt_idx" ON "Token"("revokedAt");

-- CreateIndex
CREATE INDEX "Token_tenant_id_idx" ON "Token"("tenant", "id");

-- Fixed estimates for the planner, so that a list of runs takes its narrowest index however the data has grown.
-- Each gives the index's rows, then the rows that share its first column, its first two, and so on.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('Run', 'sqlite_autoindex_Run_1', '1000000 1'),
    ('Run', 'Run_tenant_createdAt_id_idx', '1000000 100000 1 1'),
    ('Run', 'Run_tenant_settledAt_id_idx', '1000000 100000 1 1'),
    ('Run', 'Run_tenant_agentName_createdAt_id_idx', '1000000 200000 20000 1 1'),
    ('Run', 'Run_tenant_modelId_createdAt_id_idx', '1000000 200000 20000 1 1'),
    ('Run', 'Run_tenant_kind_createdAt_id_idx', '100000 10000 1000 1 1'),
    ('Run', 'Run_tenant_status_createdAt_id_idx', '10000 1000 200 1 1'),
    ('Run', 'Run_tenant_ownerId_createdAt_id_idx', '1000000 100000 100 1 1'),
    ('Run', 'Run_threadId_tenant_createdAt_id_idx', '1000000 10 10 1 1'),
    ('Run', 'Run_parentId_idx', '100000 3'),
    ('Run', 'Run_dueAt_idx', '100 1'),
    ('Run', 'Run_unfinished_idx', '100 1');
ANALYZE sqlite_schema;

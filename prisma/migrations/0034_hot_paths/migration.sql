-- Fails the transaction if a conditional write reached too few rows, so that its COMMIT can be sent with it.
CREATE FUNCTION "require_rows"("reached" BIGINT, "wanted" BIGINT) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF "reached" < "wanted" THEN
    RAISE serialization_failure USING MESSAGE = 'Another write came first.';
  END IF;
END $$;

-- Every decision asks for these. With no statistics, the planner would as soon read the events of all the
-- principal's agents through another index. No other index has this expression.
CREATE INDEX "events_on_principal_alone" ON "events" ((CASE WHEN "agent_id" IS NULL THEN "principal_id" END), "position");

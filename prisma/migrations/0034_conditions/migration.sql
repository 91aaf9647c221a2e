-- Fails the transaction if a conditional write reached too few rows, so that its COMMIT can be sent with it.
CREATE FUNCTION "require_rows"("reached" BIGINT, "wanted" BIGINT) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF "reached" < "wanted" THEN
    RAISE serialization_failure USING MESSAGE = 'Another write came first.';
  END IF;
END $$;

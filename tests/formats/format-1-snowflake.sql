CREATE VIEW "bank"."dbo"."job_scored" AS
SELECT
  *,
  CASE
    WHEN "owner" = TRUE
     AND "opened"::DATE <= '2026-01-31' AND "opened"::DATE <> '1900-01-01'
    THEN 'a'
    WHEN ("owner" = FALSE OR "owner" IS NULL)
     AND "seen" > '2026-01-31 12:00:00.500000'::TIMESTAMP_NTZ
    THEN 'R&D'
    WHEN "owner" IS NULL AND "seen" IS NULL AND "opened"::DATE <> '1900-01-01' THEN NULL
    WHEN COLLATE("job"::TEXT, 'utf8') = 'R&D' AND "account"::DOUBLE = 9007199254740992e0 THEN 'a'
    ELSE 'R&D'
  END AS "prediction",
  CASE
    WHEN "owner" = TRUE
     AND "opened"::DATE <= '2026-01-31' AND "opened"::DATE <> '1900-01-01'
    THEN 'R1'
    WHEN ("owner" = FALSE OR "owner" IS NULL)
     AND "seen" > '2026-01-31 12:00:00.500000'::TIMESTAMP_NTZ
    THEN 'R2'
    WHEN "owner" IS NULL AND "seen" IS NULL AND "opened"::DATE <> '1900-01-01' THEN 'R3'
    WHEN COLLATE("job"::TEXT, 'utf8') = 'R&D' AND "account"::DOUBLE = 9007199254740992e0 THEN 'R4'
    ELSE 'ELSE'
  END AS "rule",
  CASE
    WHEN "owner" = TRUE
     AND "opened"::DATE <= '2026-01-31' AND "opened"::DATE <> '1900-01-01'
    THEN '<% \u0024{x}'
    WHEN ("owner" = FALSE OR "owner" IS NULL)
     AND "seen" > '2026-01-31 12:00:00.500000'::TIMESTAMP_NTZ
    THEN NULL
    WHEN "owner" IS NULL AND "seen" IS NULL AND "opened"::DATE <> '1900-01-01' THEN NULL
    WHEN COLLATE("job"::TEXT, 'utf8') = 'R&D' AND "account"::DOUBLE = 9007199254740992e0 THEN NULL
    ELSE NULL
  END AS "reason"
FROM "bank"."dbo"."job"
/* rulegen {"dialect":"snowflake","format":1,"target":"y","task":"classification","classes":["a","R\u0026D"],"inputs":[{"name":"owner","kind":"boolean"},{"name":"opened","kind":"date","missing":[["1900-01-01"]]},{"name":"seen","kind":"timestamp"},{"name":"job","kind":"category"},{"name":"account","kind":"number"}],"alias":"prediction","rules":[
{"name":"R1","logic":"3cec1d","reason":"<\u0025 \u0024\u007bx}"},
{"name":"R2","logic":"9de5fd"},
{"name":"R3","logic":"f84767"},
{"name":"R4","logic":"b74b10"},
{"name":"ELSE","logic":"bff209"}]} */;

CREATE VIEW `bank`.`dbo`.`job_scored` AS
SELECT
  *,
  CASE
    WHEN lower(`owner`) IN ('true', '1', '1.0')
     AND date(`opened`) <= '2026-01-31' AND date(`opened`) <> '1900-01-01'
    THEN 'a'
    WHEN (lower(`owner`) IN ('false', '0', '0.0')
           OR CASE WHEN lower(`owner`) IN ('true', '1', '1.0') THEN 1 WHEN lower(`owner`) IN ('false', '0', '0.0') THEN 0 END IS NULL)
     AND coalesce(datetime(substr(`seen`, 1, 19) || ltrim(substr(`seen`, 20), '.0123456789')), datetime(substr(`seen`, 1, 19) || substr(`seen`, -3) || ':00'), datetime(substr(`seen`, 1, 19) || substr(`seen`, -5, 3) || ':' || substr(`seen`, -2))) || substr(printf('%.6f', '0' || substr(`seen`, 20, 7)), 2) > '2026-01-31 12:00:00.500000'
    THEN 'R&D'
    WHEN CASE WHEN lower(`owner`) IN ('true', '1', '1.0') THEN 1 WHEN lower(`owner`) IN ('false', '0', '0.0') THEN 0 END IS NULL
     AND coalesce(datetime(substr(`seen`, 1, 19) || ltrim(substr(`seen`, 20), '.0123456789')), datetime(substr(`seen`, 1, 19) || substr(`seen`, -3) || ':00'), datetime(substr(`seen`, 1, 19) || substr(`seen`, -5, 3) || ':' || substr(`seen`, -2))) || substr(printf('%.6f', '0' || substr(`seen`, 20, 7)), 2) IS NULL
     AND date(`opened`) <> '1900-01-01'
    THEN NULL
    WHEN `job` COLLATE BINARY = 'R&D' AND CAST(`account` AS REAL) = 9007199254740992e0 THEN 'a'
    ELSE 'R&D'
  END AS `prediction`,
  CASE
    WHEN lower(`owner`) IN ('true', '1', '1.0')
     AND date(`opened`) <= '2026-01-31' AND date(`opened`) <> '1900-01-01'
    THEN 'R1'
    WHEN (lower(`owner`) IN ('false', '0', '0.0')
           OR CASE WHEN lower(`owner`) IN ('true', '1', '1.0') THEN 1 WHEN lower(`owner`) IN ('false', '0', '0.0') THEN 0 END IS NULL)
     AND coalesce(datetime(substr(`seen`, 1, 19) || ltrim(substr(`seen`, 20), '.0123456789')), datetime(substr(`seen`, 1, 19) || substr(`seen`, -3) || ':00'), datetime(substr(`seen`, 1, 19) || substr(`seen`, -5, 3) || ':' || substr(`seen`, -2))) || substr(printf('%.6f', '0' || substr(`seen`, 20, 7)), 2) > '2026-01-31 12:00:00.500000'
    THEN 'R2'
    WHEN CASE WHEN lower(`owner`) IN ('true', '1', '1.0') THEN 1 WHEN lower(`owner`) IN ('false', '0', '0.0') THEN 0 END IS NULL
     AND coalesce(datetime(substr(`seen`, 1, 19) || ltrim(substr(`seen`, 20), '.0123456789')), datetime(substr(`seen`, 1, 19) || substr(`seen`, -3) || ':00'), datetime(substr(`seen`, 1, 19) || substr(`seen`, -5, 3) || ':' || substr(`seen`, -2))) || substr(printf('%.6f', '0' || substr(`seen`, 20, 7)), 2) IS NULL
     AND date(`opened`) <> '1900-01-01'
    THEN 'R3'
    WHEN `job` COLLATE BINARY = 'R&D' AND CAST(`account` AS REAL) = 9007199254740992e0 THEN 'R4'
    ELSE 'ELSE'
  END AS `rule`,
  CASE
    WHEN lower(`owner`) IN ('true', '1', '1.0')
     AND date(`opened`) <= '2026-01-31' AND date(`opened`) <> '1900-01-01'
    THEN '<% ${x}'
    WHEN (lower(`owner`) IN ('false', '0', '0.0')
           OR CASE WHEN lower(`owner`) IN ('true', '1', '1.0') THEN 1 WHEN lower(`owner`) IN ('false', '0', '0.0') THEN 0 END IS NULL)
     AND coalesce(datetime(substr(`seen`, 1, 19) || ltrim(substr(`seen`, 20), '.0123456789')), datetime(substr(`seen`, 1, 19) || substr(`seen`, -3) || ':00'), datetime(substr(`seen`, 1, 19) || substr(`seen`, -5, 3) || ':' || substr(`seen`, -2))) || substr(printf('%.6f', '0' || substr(`seen`, 20, 7)), 2) > '2026-01-31 12:00:00.500000'
    THEN NULL
    WHEN CASE WHEN lower(`owner`) IN ('true', '1', '1.0') THEN 1 WHEN lower(`owner`) IN ('false', '0', '0.0') THEN 0 END IS NULL
     AND coalesce(datetime(substr(`seen`, 1, 19) || ltrim(substr(`seen`, 20), '.0123456789')), datetime(substr(`seen`, 1, 19) || substr(`seen`, -3) || ':00'), datetime(substr(`seen`, 1, 19) || substr(`seen`, -5, 3) || ':' || substr(`seen`, -2))) || substr(printf('%.6f', '0' || substr(`seen`, 20, 7)), 2) IS NULL
     AND date(`opened`) <> '1900-01-01'
    THEN NULL
    WHEN `job` COLLATE BINARY = 'R&D' AND CAST(`account` AS REAL) = 9007199254740992e0 THEN NULL
    ELSE NULL
  END AS `reason`
FROM `bank`.`dbo`.`job`
/* rulegen {"dialect":"sqlite","format":1,"target":"y","task":"classification","classes":["a","R\u0026D"],"inputs":[{"name":"owner","kind":"boolean"},{"name":"opened","kind":"date","missing":[["1900-01-01"]]},{"name":"seen","kind":"timestamp"},{"name":"job","kind":"category"},{"name":"account","kind":"number"}],"alias":"prediction","rules":[
{"name":"R1","logic":"3cec1d","reason":"<\u0025 \u0024\u007bx}"},
{"name":"R2","logic":"9de5fd"},
{"name":"R3","logic":"f84767"},
{"name":"R4","logic":"b74b10"},
{"name":"ELSE","logic":"bff209"}]} */;

CREATE VIEW [bank].[dbo].[job_scored] AS
SELECT
  *,
  CASE
    WHEN [owner] = 1
     AND CAST([opened] AS DATE) <= '2026-01-31' AND CAST([opened] AS DATE) <> '1900-01-01'
    THEN N'a'
    WHEN ([owner] = 0 OR [owner] IS NULL)
     AND CAST([seen] AS DATETIMEOFFSET) > '2026-01-31 12:00:00.500000+00:00'
    THEN N'R&D'
    WHEN [owner] IS NULL AND [seen] IS NULL AND CAST([opened] AS DATE) <> '1900-01-01' THEN NULL
    WHEN CAST([job] AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2 + N'|' = N'R&D|'
     AND CAST([account] AS FLOAT) = 9007199254740992e0
    THEN N'a'
    ELSE N'R&D'
  END AS [prediction],
  CASE
    WHEN [owner] = 1
     AND CAST([opened] AS DATE) <= '2026-01-31' AND CAST([opened] AS DATE) <> '1900-01-01'
    THEN N'R1'
    WHEN ([owner] = 0 OR [owner] IS NULL)
     AND CAST([seen] AS DATETIMEOFFSET) > '2026-01-31 12:00:00.500000+00:00'
    THEN N'R2'
    WHEN [owner] IS NULL AND [seen] IS NULL AND CAST([opened] AS DATE) <> '1900-01-01' THEN N'R3'
    WHEN CAST([job] AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2 + N'|' = N'R&D|'
     AND CAST([account] AS FLOAT) = 9007199254740992e0
    THEN N'R4'
    ELSE N'ELSE'
  END AS [rule],
  CASE
    WHEN [owner] = 1
     AND CAST([opened] AS DATE) <= '2026-01-31' AND CAST([opened] AS DATE) <> '1900-01-01'
    THEN N'<% ${x}'
    WHEN ([owner] = 0 OR [owner] IS NULL)
     AND CAST([seen] AS DATETIMEOFFSET) > '2026-01-31 12:00:00.500000+00:00'
    THEN NULL
    WHEN [owner] IS NULL AND [seen] IS NULL AND CAST([opened] AS DATE) <> '1900-01-01' THEN NULL
    WHEN CAST([job] AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2 + N'|' = N'R&D|'
     AND CAST([account] AS FLOAT) = 9007199254740992e0
    THEN NULL
    ELSE NULL
  END AS [reason]
FROM [bank].[dbo].[job]
/* rulegen {"dialect":"sqlserver","format":1,"target":"y","task":"classification","classes":["a","R\u0026D"],"inputs":[{"name":"owner","kind":"boolean"},{"name":"opened","kind":"date","missing":[["1900-01-01"]]},{"name":"seen","kind":"timestamp"},{"name":"job","kind":"category"},{"name":"account","kind":"number"}],"alias":"prediction","rules":[
{"name":"R1","logic":"3cec1d","reason":"<\u0025 \u0024\u007bx}"},
{"name":"R2","logic":"9de5fd"},
{"name":"R3","logic":"f84767"},
{"name":"R4","logic":"b74b10"},
{"name":"ELSE","logic":"bff209"}]} */;

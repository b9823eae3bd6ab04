SELECT
  *,
  CASE
    WHEN (CAST(`late` AS REAL) > 2.5 OR `late` > '' AND ltrim(`late`, ' +') LIKE 'inf%') THEN 'good'
    ELSE 'good'
  END AS `prediction`,
  CASE
    WHEN (CAST(`late` AS REAL) > 2.5 OR `late` > '' AND ltrim(`late`, ' +') LIKE 'inf%') THEN 'R1'
    ELSE 'ELSE'
  END AS `rule`,
  CASE
    WHEN (CAST(`late` AS REAL) > 2.5 OR `late` > '' AND ltrim(`late`, ' +') LIKE 'inf%') THEN 0.634
    ELSE 0.963
  END AS `probability`
FROM `loans`
/* rulegen {"dialect":"sqlite","format":1,"origin":{"rulegen":"0.1.0","data":"a9c31f7fbafbb910","options":{"objective":"risk"}},"target":"y","task":"classification","classes":["bad","good"],"inputs":[{"name":"late","kind":"number"}],"alias":"prediction","rules":[
{"name":"R1","logic":"33f720","rows":322,"counts":[118,204],"p":[0.366,0.634],"fingerprint":"1ac887"},
{"name":"ELSE","logic":"a9aee6","rows":278,"counts":[10,268],"p":[0.037,0.963],"fingerprint":"80e237"}]} */;

CASE
  WHEN "income"::DOUBLE <= 60050 AND NULLIF("debt_ratio"::DOUBLE, 'NaN') > 0.505 THEN 'decline'
  WHEN "score"::DOUBLE < 580 THEN 'decline'
  WHEN NULLIF("late_payments"::DOUBLE, 'NaN') >= 3
   AND "housing"::TEXT COLLATE "C" NOT IN ('own', '')
  THEN 'decline'
  WHEN NULLIF("score"::DOUBLE, 'NaN') IS NULL
   AND "purpose"::TEXT COLLATE "C" IN ('business', 'holiday')
  THEN 'decline'
  ELSE 'approve'
END
/* rulegen {"dialect":"duckdb","format":1,"origin":{"rulegen":"0.1.0","data":"af7eb738bdf9ba67","inputs":"af8cff"},"target":"decision","task":"classification","classes":["approve","decline"],"inputs":[{"name":"income","kind":"number"},{"name":"debt_ratio","kind":"number"},{"name":"score","kind":"number"},{"name":"late_payments","kind":"number"},{"name":"housing","kind":"category","categories":["mortgage","own","rent"]},{"name":"purpose","kind":"category","categories":["business","car","education","holiday","home"]}],"rules":[
{"name":"R1","logic":"5e36cc","rows":304,"counts":[9,295],"p":[0.034,0.966],"fingerprint":"e44ef7"},
{"name":"R2","logic":"13e96a","rows":199,"counts":[3,196],"p":[0.022,0.978],"fingerprint":"e946d6"},
{"name":"R3","logic":"70eead","rows":226,"counts":[7,219],"p":[0.037,0.963],"fingerprint":"c65450"},
{"name":"R4","logic":"1e3b43","rows":82,"counts":[1,81],"p":[0.029,0.971],"fingerprint":"fded9b"},
{"name":"ELSE","logic":"9ee136","rows":2189,"counts":[2106,83],"p":[0.962,0.038],"fingerprint":"b52f26"}]} */

CASE
  WHEN "score"::DOUBLE < 580 THEN 'decline'
  WHEN "income"::DOUBLE <= 60050 AND NULLIF("debt_ratio"::DOUBLE, 'NaN') > 0.505 THEN 'decline'
  WHEN NULLIF("score"::DOUBLE, 'NaN') IS NULL
   AND "purpose"::TEXT COLLATE "C" IN ('business', 'holiday')
  THEN 'decline'
  WHEN NULLIF("late_payments"::DOUBLE, 'NaN') >= 3
   AND "housing"::TEXT COLLATE "C" NOT IN ('own', '')
  THEN 'decline'
  ELSE 'approve'
END
/* rulegen {"dialect":"duckdb","format":1,"origin":{"rulegen":"0.1.0","data":"af7eb738bdf9ba67","inputs":"af8cff"},"target":"decision","task":"classification","classes":["approve","decline"],"inputs":[{"name":"income","kind":"number"},{"name":"debt_ratio","kind":"number"},{"name":"score","kind":"number"},{"name":"late_payments","kind":"number"},{"name":"housing","kind":"category","categories":["mortgage","own","rent"]},{"name":"purpose","kind":"category","categories":["business","car","education","holiday","home"]}],"rules":[
{"name":"R1","logic":"13e96a","rows":220,"counts":[4,216],"p":[0.024,0.976],"fingerprint":"b96d98"},
{"name":"R2","logic":"5e36cc","rows":283,"counts":[8,275],"p":[0.033,0.967],"fingerprint":"1c5523"},
{"name":"R3","logic":"1e3b43","rows":90,"counts":[1,89],"p":[0.026,0.974],"fingerprint":"d954fd"},
{"name":"R4","logic":"70eead","rows":218,"counts":[7,211],"p":[0.038,0.962],"fingerprint":"2ef9aa"},
{"name":"ELSE","logic":"9ee136","rows":2189,"counts":[2106,83],"p":[0.962,0.038],"fingerprint":"894331"}]} */

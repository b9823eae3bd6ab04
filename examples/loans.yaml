# rulegen learn --config examples/loans.yaml
data: examples/loans.csv
target: decision
time: applied
ignore: [region]
max_rules: 5
cost_matrix:
  decline: {approve: 4}

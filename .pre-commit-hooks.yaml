- id: rulegen-check
  name: rulegen check
  description: Find dead rules, needless conditions and misspelt values in rule files.
  entry: rulegen check
  language: python
  files: \.rules$

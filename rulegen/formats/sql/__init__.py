"""Rules as a SQL CASE expression, and CASE expressions as rules.

Writing starts at `writer`. One `reader` takes emitted and hand-written SQL alike, by what it means:

1. Find: `tokens`, `statements` and `scopes` choose the expression, and say what its names mean.
2. Parse: `opaque` makes one token of a subquery or the like, and `syntax` a tree of the rest.
   In a long CASE, `shapes` lets one test stand for all that differ from it only in constants.
3. Rewrite: `definitions`, `rewrites`, `patterns` and `constants` follow aliases, work out
   constants and undo the dialect's spellings.
4. Infer: `inference` gives each column and expression its kind.
5. Convert: `conversion`, `conjunctions`, `predicates`, `operands`, `arithmetic` and `collations`
   make rules. A part that raises `Refusal` becomes an input, which `inputs` names.
6. Restore: rules that are the same SQL have one `normal_form`. The comment keeps any other of their
   `spellings`, for as long as the SQL means the same.
"""

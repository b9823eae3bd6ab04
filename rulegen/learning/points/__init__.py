"""The scorecard learner: rules whose points add up. Start at `learner.py`.

This is stepwise regression in which each term is a rule. Like the list search, it lowers loss +
price * conditions. Each tuned number is at the top of the file that uses it.

1. Prepare: `cuts` chooses each column's round cuts, `space` holds the tests on bins and their
   prices, and `matcher` gives a rule's rows as a bitset.
2. Propose: `candidates` changes the chosen rules and grows a small tree, with `splits` read from
   `histograms`.
3. Improve: at one price, `search` and `stepwise` add, drop and exchange rules on a quadratic model
   of the loss, from `likelihood` and `kernels`.
4. Choose: `price_path` lowers the price in steps, and picks one on held-out rows.
5. Finish: on all rows, `cut_placement` and `fitted_rules` place the cuts, fit and prune.
   `whole_points` rounds, orders and words the rules, and `scorecard` adds the scale and decision.

A loss is in nats, the unit of the log loss with natural logarithms. A price is the loss that one
condition must save. A charge is a further loss, in nats, for what a rule could gain by luck alone.
"""

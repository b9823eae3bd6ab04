"""The scorecard learner: rules whose points add up. Start at `learner.py`.

A loss is in nats, the unit of the log loss with natural logarithms. A price is the loss that one
condition must save. A charge is a further loss, in nats, for what a rule could gain by luck alone.
"""

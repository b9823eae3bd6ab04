"""The methods of the textbooks: a rule for each leaf, rule post-pruning, candidate elimination.

The default learner uses none of them. ID3, C4.5 and CART are presets of the one tree learner.
"""

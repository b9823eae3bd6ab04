"""From examples to rules: a short list, a scorecard, or the methods of the textbooks."""

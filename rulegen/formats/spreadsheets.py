"""Patterns of the text that a spreadsheet takes for a formula when it opens a CSV file."""

# What could make it call a function or a program. A label such as "+" or "-ve" cannot.
FORMULA = r"(?s)^\s*(=.|[-+@].*[(|])"
# What it would show as something else, such as #NAME? for "-ve".
NOT_SHOWN_AS_TEXT = r"(?s)^\s*[-=+@].*[^\d.,\s]|^\s*=."
# What it would run or work out, such as "-2+3" or "+A1".
CALCULATED = rf"{FORMULA}|^\s*[-+@](.*[-+*/^&!=<>]|\$?[A-Za-z]{{1,3}}\$?\d)"
# What the last two match, but is only a number.
EXPONENT_FORM = r"^\s*[-+][\d.,]+[eE][-+]?\d+\s*$"

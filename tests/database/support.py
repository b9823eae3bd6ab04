"""A small rule base with every kind of input, and rows for it."""

import random
from datetime import date, datetime, timedelta

import rulegen
from rulegen.model import Input, Kind

TEXT = """
PREDICT risk CLASSES ("low", "high", "50% :odd")
INPUT amount NUMBER MISSING (-999)
INPUT job CATEGORY
INPUT owner BOOLEAN
INPUT opened DATE
INPUT seen TIMESTAMP
R1: IF amount > 700.5 AND job IN ("cook", "O'Neil") THEN "high" BECAUSE "large"
R2: IF owner = TRUE AND opened <= 2024-01-20 THEN "low"
R3: IF amount IS MISSING THEN "50% :odd"
R4: IF seen > 2024-01-25T12:00:00 THEN "high"
ELSE "low"
"""
RULES = rulegen.parse(TEXT)
REGRESSION = rulegen.parse("""
PREDICT price NUMBER
INPUT amount NUMBER MISSING (-999)
INPUT job CATEGORY
R1: IF amount > 500 THEN 1000000000 + 0.1 * amount
R2: IF job = "cook" THEN NULL
ELSE 1000000020.5
""")
COLUMNS = (*RULES.inputs, Input("risk", Kind.CATEGORY), Input("price", Kind.NUMBER))


def some_rows(count=200):
    chance, rows = random.Random(1), []
    for _ in range(count):
        amount = chance.choice(
            [None, -999.0, *(round(chance.uniform(0, 1000), 2) for _ in "123456")]
        )
        risky = (amount or 0) > 600 or chance.random() < 0.05
        rows.append(
            {
                "amount": amount,
                "job": chance.choice(["cook", "Cook", "O'Neil", "pilot", "", None]),
                "owner": chance.choice([True, False, None]),
                "opened": date(2024, 1, chance.randint(1, 31)),
                "seen": datetime(2024, 1, 20) + timedelta(hours=chance.randrange(200)),
                "risk": chance.choice(["high" if risky else "low"] * 20 + ["High", "", None]),
                "price": chance.choice([None, *(1e9 + chance.uniform(0, 90) for _ in "123456")]),
            }
        )
    return rows

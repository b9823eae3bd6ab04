"""Write a made-up table of loan decisions: python examples/make_loans.py OUT.csv [ROWS [debt]]

A four-rule policy decides each loan, and then one decision in twenty-five is reversed, so no
model can expect an accuracy above 0.96. With `debt`, the amount stands in for the ratio.
"""

import csv
import random
import sys
from datetime import date, timedelta


def application(number: int, dice: random.Random) -> dict[str, object]:
    has_score = dice.random() > 0.08
    return {
        "loan_id": f"L{number:06d}",
        "applied": date(2025, 1, 1) + timedelta(days=dice.randrange(540)),
        "income": 100 * round(dice.lognormvariate(6.2, 0.45)),
        "debt_ratio": round(dice.betavariate(2.5, 5), 2),
        "score": round(dice.gauss(670, 65)) if has_score else None,
        "late_payments": dice.choices(range(6), [52, 24, 12, 6, 4, 2])[0],
        "housing": dice.choices(["own", "mortgage", "rent"], [2, 4, 4])[0],
        "purpose": dice.choice(["business", "car", "education", "holiday", "home"]),
        "region": dice.choice(["east", "north", "south", "west"]),
    }


def policy_declines(loan: dict) -> bool:
    if loan["debt_ratio"] > 0.5 and loan["income"] <= 60_000:
        return True
    if loan["late_payments"] >= 3 and loan["housing"] != "own":
        return True
    if loan["score"] is None:
        return loan["purpose"] in ("business", "holiday")
    return loan["score"] < 580


def main(path: str, rows: str = "3000", owed: str = "debt_ratio") -> None:
    dice = random.Random(1)
    loans = [application(number + 1, dice) for number in range(int(rows))]
    for loan in loans:
        reversed_by_hand = dice.random() < 0.04
        loan["decision"] = "decline" if policy_declines(loan) != reversed_by_hand else "approve"
        if owed == "debt":
            loan["debt"] = round(loan.pop("debt_ratio") * loan["income"])
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(loans[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(loans)


if __name__ == "__main__":
    main(*sys.argv[1:])

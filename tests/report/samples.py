"""Rule files of each kind, rows for them, and a way to read a page."""

import re
from html import unescape

import numpy as np

import rulegen

HEAD = """PREDICT loan CLASSES ("bad", "good") POSITIVE "bad"
INPUT age NUMBER INPUT late NUMBER INPUT job CATEGORY ("clerk", "managerial", "partime")
"""
TIERS = (
    HEAD
    + """R1: IF late >= 4 THEN "bad"  R2: IF job = "partime" THEN "good"
R3: IF age < 30 THEN "good"  ELSE "good" """
)
ACTIONS = HEAD + 'R1: IF late >= 4 THEN "decline" R2: IF job = "partime" THEN "refer" ELSE "accept"'
SCORECARD = (
    HEAD
    + """LET score = POINTS 600 ODDS 0.1 AT 600 HALVE EVERY 20
    IF late >= 4 THEN -100  IF job = "partime" THEN -45  IF age >= 30 THEN +15 END
R1: IF score < 540 THEN "bad" ELSE "good" """
)
CHAINED = """PREDICT loan
INPUT age NUMBER UNIT "years" INPUT late NUMBER INPUT job CATEGORY
LET pace = late / age
LET record = IF pace > 0.1 THEN "poor"  IF job STARTS WITH "part" THEN "thin"  ELSE "clean"
R1: IF record = "poor" OR late >= 4 THEN "bad"  R2: IF job = "managerial" THEN "good"  ELSE "good"
TEST "young and late": age = 20, late = 3 EXPECT loan = "bad", record = "poor"
TEST "mistaken": age = 50, late = 0 EXPECT loan = "bad"
"""


def applicants(seed=0, size=2000):
    random = np.random.default_rng(seed)
    age, late = random.integers(18, 70, size), random.integers(0, 5, size)
    job = random.choice(["clerk", "managerial", "partime"], size)
    risk = np.select([late >= 4, job == "partime", age < 30], [0.8, 0.35, 0.15], 0.03)
    loan = np.where(random.random(size) < risk, "bad", "good")
    return {"age": age, "late": late, "job": job, "loan": loan}


def counted(text):
    return rulegen.parse(rulegen.emit(rulegen.refit(rulegen.parse(text), applicants())))


def words_of(page, section):
    """The text of the element with an id, up to the end of its section or rule."""
    end = "tbody" if section.startswith("rule-") else "(?:section|header)"
    inside = re.search(rf'id="{section}".*?>(.*?)</{end}>', page, re.DOTALL)
    text = re.sub("<[^>]*>", " ", re.sub("</?[ab]( [^>]*)?>", "", inside.group(1)))
    return " ".join(unescape(text).split())

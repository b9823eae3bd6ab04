"""The worked values of the classic methods."""

import pytest

import rulegen
from tests.trees.tables import spelled


def close(expected):
    return pytest.approx(expected, abs=1e-6)


def by_column(node, figure="gain"):
    return {each.column: getattr(each, figure) for each in node.columns}


def test_weather_gains_and_gain_ratios(textbook):
    root = textbook("weather", preset="id3").trace()[0]
    assert root.impurity == close(0.940286)
    assert list(by_column(root)) == ["outlook", "temperature", "humidity", "windy"]
    assert list(by_column(root).values()) == close([0.246750, 0.029223, 0.151836, 0.048127])
    ratios = list(by_column(root, "gain_ratio").values())
    assert ratios == close([0.156428, 0.018773, 0.151836, 0.048849])


def test_weather_gains_when_sunny(textbook):
    trace = textbook("weather", preset="id3").trace()
    (sunny,) = (node for node in trace if node.path and node.path[0].values == ("sunny",))
    expected = {"temperature": 0.570951, "humidity": 0.970951, "windy": 0.019973}
    assert by_column(sunny) == close(expected)


@pytest.mark.parametrize("preset", ["id3", "c4.5"])
def test_weather_gives_the_five_known_rules(textbook, preset):
    study = textbook("weather", preset=preset)
    assert sorted(spelled(study.rules)) == [
        'IF outlook = "overcast" THEN "yes"',
        'IF outlook = "rainy" AND windy = FALSE THEN "yes"',
        'IF outlook = "rainy" AND windy = TRUE THEN "no"',
        'IF outlook = "sunny" AND humidity = "high" THEN "no"',
        'IF outlook = "sunny" AND humidity = "normal" THEN "yes"',
    ]
    day = [{"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": True}]
    assert list(study.predict(day)) == list(rulegen.predict(study.rules, day)) == ["no"]


@pytest.fixture
def weather_with_id(examples, tmp_path):
    lines = (examples / "textbook" / "weather.csv").read_text().splitlines()
    names = ["day", *(f"D{number}" for number in range(1, len(lines)))]
    path = tmp_path / "weather.csv"
    path.write_text("\n".join(map(",".join, zip(names, lines, strict=True))))
    return path


def test_plain_gain_ratio_picks_a_row_id(weather_with_id):
    options = {"preset": "id3", "criterion": "gain_ratio", "include": "day"}
    root = rulegen.tree(weather_with_id, "play", **options).trace()[0]
    day = root.columns[0]
    assert [day.gain, day.split_information, day.gain_ratio] == close(
        [0.940286, 3.807355, 0.246966]
    )
    assert root.chosen == ("day",)


@pytest.mark.parametrize(
    "options",
    [{}, {"preset": "id3"}, {"preset": "c4.5", "include": "day"}, {"include": "day"}],
    ids=str,
)
def test_defaults_guard_against_a_row_id(weather_with_id, options):
    assert "day" not in rulegen.tree(weather_with_id, "play", **options).trace()[0].chosen


def test_a_missing_outlook_scales_the_gain_and_is_shared_out(textbook):
    study = textbook("weather-missing", preset="id3", missing="?", missing_method="fractional")
    gain = by_column(study.trace()[0])["outlook"]
    assert (gain, gain * 14 / 13) == close((0.260095, 0.280102))
    children = [study.tree.nodes[child] for child in study.tree.nodes[0].children]
    rows = {child.condition.values[0]: child.rows for child in children}
    assert rows == close({"sunny": 5 + 5 / 13, "overcast": 4 + 4 / 13, "rainy": 4 + 4 / 13})


def test_a_tree_blends_a_missing_value_where_its_rules_take_the_heaviest_branch(textbook):
    study = textbook(
        "weather-missing", preset="id3", missing="?", max_depth=1, missing_method="fractional"
    )
    day = [{"outlook": None}]
    assert list(study.predict_proba(day)[0]) == close([5 / 14, 9 / 14])
    assert (study.predict(day)[0], rulegen.predict(study.rules, day)[0]) == ("yes", "no")


def test_the_most_common_value_takes_a_gap(textbook):
    study = textbook("weather-missing", preset="id3", missing="?", max_depth=1, ignore="humidity")
    assert 'outlook = "sunny" or missing: "no" (6 rows, 50.0%)' in str(study)


def test_temperature_has_seven_candidates(textbook):
    study = textbook("temperature", preset="id3")
    cuts = dict(study.trace()[0].columns[0].cuts)
    assert list(cuts) == [64.5, 66.5, 70.5, 73.5, 77.5, 80.5, 84]
    assert (cuts[70.5], cuts[84]) == close((0.090276, 0.092651))
    assert max(cuts, key=cuts.get) == 84
    assert str(study).splitlines()[-1] == 'temperature > 84: "no" (1 row)'


def test_people(textbook):
    study = textbook("people", preset="id3")
    root = study.trace()[0]
    assert root.impurity == close(0.954434)
    assert by_column(root) == close({"height": 0.003229, "hair": 0.454434, "eyes": 0.347590})
    assert {rule for rule in spelled(study.rules) if rule.endswith('"+"')} == {
        'IF hair = "red" THEN "+"',
        'IF hair = "blond" AND eyes = "blue" THEN "+"',
    }


def test_animals(textbook):
    study = textbook("animals", preset="id3")
    expected = {"food": 0.061278, "medium": 0.393156, "type": 0.143156, "group": 0.405639}
    assert by_column(study.trace()[0]) == close(expected)
    with pytest.raises(rulegen.RulegenError, match="no single conjunction fits"):
        study.version_space()


def test_both_methods_find_the_ball(textbook):
    study = textbook("shapes", preset="id3")
    assert [rule for rule in spelled(study.rules) if "+" in rule] == ['IF shape = "ball" THEN "+"']
    assert str(study.version_space()).splitlines() == [
        'S: IF shape = "ball" THEN "+"',
        'G1: IF shape = "ball" THEN "+"',
        "S and G meet: one conjunction fits.",
    ]


@pytest.mark.parametrize("preset", [None, "id3", "c4.5", "cart"])
@pytest.mark.parametrize("values", [("f", "t"), (0.5, 1.5), (False, True)], ids=str)
def test_exclusive_or_is_learned_though_no_column_gains(preset, values):
    pairs = [(a, b) for a in values for b in values] * (10 if preset in ("c4.5", "cart") else 1)
    rows = [{"a": a, "b": b, "y": "same" if a == b else "odd"} for a, b in pairs]
    study = rulegen.tree(rows, "y", preset=preset)
    assert by_column(study.trace()[0]) == close({"a": 0, "b": 0})
    assert len(study.rules.rules) == 4
    assert list(rulegen.predict(study.rules, rows)) == [row["y"] for row in rows]


@pytest.mark.parametrize(("preset", "wage"), [(None, 22000), ("id3", 21500)])
def test_two_numeric_tests_separate_the_loans(textbook, preset, wage):
    accepted = [rule for rule in spelled(textbook("loan", preset=preset).rules) if "accept" in rule]
    assert accepted == [f'IF wage > {wage} AND dependents <= 6 THEN "accept"']


def test_an_empty_branch_takes_its_parents_majority():
    rows = [("p", "u", "no"), ("p", "u", "no"), ("p", "v", "yes"), ("q", "w", "yes")]
    rows += [("q", "u", "yes")] * 3
    study = rulegen.tree([dict(zip("aby", row, strict=True)) for row in rows], "y", preset="id3")
    assert '|   b = "w": "no" (0 rows)' in str(study).splitlines()


def test_the_regression_tree_of_age_and_job():
    rows = [
        {"age": age, "years": years, "job": job, "y": mean}
        for age in (30, 38, 39, 50)
        for years in (1, 2, 3, 4)
        for job, young in zip("ABC", (0.4, 0.3, 0.2), strict=True)
        for mean in [young if age < 39 else 0.8 if years > 2 else 0.6]
    ]
    rules = rulegen.tree(rows, "y", task="regression", category_tests="multiway").rules
    assert spelled(rules) == [
        'IF age <= 38.5 AND job = "A" THEN 0.4',
        'IF age <= 38.5 AND job = "B" THEN 0.3',
        'IF age <= 38.5 AND job = "C" THEN 0.2',
        "IF age > 38.5 AND years <= 2.5 THEN 0.6",
        "IF age > 38.5 AND years > 2.5 THEN 0.8",
    ]
    for form in ("dsl", "python", "sql"):
        again = rulegen.parse(rulegen.emit(rules, form), form)
        assert list(rulegen.predict(again, rows)) == [row["y"] for row in rows]


@pytest.mark.parametrize(
    ("options", "cost", "chosen"),
    [
        # Outlook keeps the root while its cost is under (0.24675 / 0.151836) ** 2 = 2.641.
        ({"cost_formula": "tan"}, 2.6, "outlook"),
        ({"cost_formula": "tan"}, 2.7, "humidity"),
        # The same for 2 * (2 ** 0.24675 - 1) / (2 ** 0.151836 - 1) - 1 = 2.362.
        ({"cost_formula": "nunez"}, 2.3, "outlook"),
        ({"cost_formula": "nunez"}, 2.4, "humidity"),
        ({"cost_weight": 0.5}, 4.6, "outlook"),
        ({"cost_weight": 0.5}, 4.7, "humidity"),
        ({"cost_weight": 0}, 1000, "outlook"),
    ],
)
def test_cost_formulas(textbook, options, cost, chosen):
    study = textbook("weather", preset="id3", input_costs={"outlook": cost}, **options)
    assert study.trace()[0].chosen == (chosen,)

"""The report in headless Chromium."""

import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import given, settings

import rulegen
from rulegen.formats.dsl import label_text, outcome_text
from rulegen.model import Formula, Kind, Task
from rulegen.render.report.form import caption
from tests.backends import python_module
from tests.report.samples import CHAINED, SCORECARD, TIERS, applicants, counted
from tests.strategies import programs_with_rows, rule_bases_with_rows

RULES = rulegen.parse("""PREDICT risk INPUT age NUMBER INPUT job CATEGORY INPUT since DATE
    R1: IF age < 25 AND job = "none" THEN "high" BECAUSE "Young, with no income"
    R2: IF since > 2026-01-31 THEN "refer"
    ELSE "low" """)

# Fills the form as a person would, for each row, and reads what the page then shows.
SCORE_ROWS = """rows => rows.map(entries => {
    const form = document.getElementById("try");
    form.querySelectorAll("input, select").forEach((control, at) => {
        const listed = [...control.options ?? []].find(each => each.textContent === entries[at]);
        control.value = control.options && entries[at] ? listed?.value ?? "other" : entries[at];
    });
    form.dispatchEvent(new Event("input"));
    const outcome = document.getElementById("outcome");
    return [document.getElementById("fired").textContent, outcome.title || outcome.textContent];
})"""


@pytest.fixture(scope="module")
def tab():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program or not find_spec("playwright"):
        give_up = pytest.fail if os.environ.get("RULEGEN_REQUIRE_ALL") else pytest.skip
        give_up("the report was not opened: install chromium and the package playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_page(viewport={"width": 1280, "height": 800})
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a report from a file. No test may end with a script error or a request for more."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_report(*arguments, **options):
        path = tmp_path / "report.html"
        path.write_bytes(rulegen.report(*arguments, **options).encode())
        tab.goto(path.as_uri())
        return tab

    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def entry(value, declared):
    if value is None or (value == "" and not declared.keeps_blank):
        return ""
    return caption(value) if declared.kind in (Kind.CATEGORY, Kind.BOOLEAN) else str(value)


@settings(max_examples=30)
@given(rule_bases_with_rows())
def test_the_form_gives_the_answers_of_the_library(show, pair):
    rule_base, rows = pair
    entries = [[entry(row[each.name], each) for each in rule_base.used_inputs] for row in rows]
    shown = show(rule_base).evaluate(SCORE_ROWS, entries)
    fired_rule, by_name = (
        python_module(rule_base)["fired_rule"],
        {r.name: r for r in rule_base.all_rules},
    )
    spell = outcome_text if rule_base.task is Task.REGRESSION else label_text
    expected = rulegen.predict(rule_base, rows).tolist()
    for row, outcome, (fired, text) in zip(rows, expected, shown, strict=True):
        assert fired == f"by {fired_rule(row)}"
        if isinstance(by_name[fired_rule(row)].outcome, Formula):
            assert float(text) == outcome
        else:
            assert text == spell(outcome if outcome == outcome else None)


@settings(max_examples=10)
@given(programs_with_rows())
def test_the_form_fires_and_lights_up_the_rule_of_the_library_in_any_program(show, pair):
    rule_base, rows = pair
    page, fired_rule = show(rule_base), python_module(rule_base)["fired_rule"]
    is_picked = [
        each.evaluate("e => !!e.options") for each in page.locator("label > :nth-child(2)").all()
    ]
    for row in rows[:4]:
        texts = [row[each.name] for each in rule_base.used_inputs if each.kind is Kind.CATEGORY]
        if any(text is not None and not (text.strip() and text.isprintable()) for text in texts):
            continue  # A text box cannot hold it.
        entries = [
            entry(row[each.name], each) if picked or row[each.name] is None else str(row[each.name])
            for each, picked in zip(rule_base.used_inputs, is_picked, strict=True)
        ]
        assert page.evaluate(SCORE_ROWS, [entries])[0][0] == f"by {fired_rule(row)}"
        lit = page.locator("#decision .lit .name").all_text_contents()
        assert lit == [fired_rule(row)] * any(entries)


@pytest.mark.parametrize(
    ("kind", "value", "beside"),
    [
        ("TIMESTAMP", "9999-12-31 23:59:59.999999", "9999-12-31 23:59:59.999998"),
        ("TIMESTAMP", "0001-01-01 00:00:00.000001", "0001-01-01 00:00:00"),
        ("DATE", "9999-12-30", "9999-12-29 23:59:59.999999"),
        ("DATE", "0001-01-02", "0001-01-01 23:59:59.999999"),
    ],
)
def test_the_form_tells_far_microseconds_apart(show, kind, value, beside):
    page = show(rulegen.parse(f"PREDICT y INPUT t {kind} IF t = {value} THEN 1 ELSE 0"))
    shown = page.evaluate(SCORE_ROWS, [[value], [beside]])
    assert [text for _, text in shown] == ["1", "0"]


def test_typing_a_row_lights_up_its_rule(show):
    page = show(RULES)
    page.get_by_label("age").fill("19")
    assert page.locator(".lit .name").all_inner_texts() == ["ELSE"]
    assert page.locator(".failed code").all_inner_texts() == ['job = "none"', "since > 2026-01-31"]
    page.get_by_label("job").select_option(label="none")
    assert page.locator(".lit .name").all_inner_texts() == ["R1"]
    assert page.inner_text("#reason") == "Young, with no income"


@pytest.mark.parametrize(
    ("name", "typed"), [("age", "1,5"), ("age", "0x10"), ("since", "2026-02-30")]
)
def test_an_entry_of_the_wrong_kind_gets_no_answer(show, name, typed):
    page = show(RULES)
    page.get_by_label(name).fill(typed)
    assert page.inner_text("#answer").strip().startswith(f"{name} takes a")


def test_search_keeps_the_rules_that_hold_every_word(show):
    page = show(RULES)
    page.fill("#search", "AGE income")
    assert page.locator(".rule:visible .name").all_inner_texts() == ["R1"]
    assert page.inner_text("#matches") == "1 of 3 match"


def test_users_text_stays_text_and_the_code_is_exact(show):
    markup = "</script></pre></title><img src=x>&amp;<!--"
    rules = rulegen.parse(f"""# {markup}
        PREDICT `{markup}y` INPUT `{markup}` CATEGORY
        `{markup}`: IF `{markup}` IN ("{markup}", "a\\rb") THEN "{markup}" BECAUSE "{markup}"
        ELSE "b" """)
    page = show(rules, {markup: [markup], f"{markup}y": [markup]}, examples=1, title=markup)
    assert page.locator("img").count() == 0
    assert page.title() == page.inner_text("h1") == page.inner_text(".rule .reason") == markup
    exports = [rulegen.emit(rules, to) for to in ("sql", "python", "dsl")]
    assert page.locator("pre").all_text_contents() == exports
    page.locator(".copy").first.click()
    page.wait_for_selector(".copy:text-matches('Copied|Selected')")


def test_500_rules_fit_the_window_and_print_without_controls(show):
    lines = [f'IF x <= {n} AND c != "{"long " * 30}" THEN {n % 3}' for n in range(500)]
    rules = rulegen.parse(f"PREDICT y INPUT x NUMBER INPUT c CATEGORY {' '.join(lines)} ELSE 0")
    page = show(rules, {"x": list(range(600)), "c": ["a"] * 600, "y": [0, 1, 2] * 200})
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.emulate_media(media="print")
    visible = [page.locator(part).is_visible() for part in ("nav", "#try", "#rule-499")]
    page.emulate_media(media="screen")
    assert visible == [False, False, True]


def names(page, selector=".rule:visible"):
    return page.locator(f"{selector} .name").all_inner_texts()


def test_the_form_follows_a_chain_and_takes_any_text_that_a_rule_cuts_up(show):
    page = show(rulegen.parse(CHAINED))
    for label, typed in {"age in years": "30", "late": "1", "job": "part-time"}.items():
        page.locator("#try").get_by_label(label).fill(typed)
    assert page.locator("#values dd").all_inner_texts() == ["0.0333333333333", "thin"]
    assert names(page, ".lit") == ["2", "ELSE"]


def test_the_form_adds_up_points_and_says_where_each_figure_is_from(show):
    page = show(rulegen.parse(SCORECARD))
    page.get_by_label("late").fill("4")
    page.get_by_label("job").press_sequentially("pa")
    assert names(page, ".lit") == ["1", "2", "R1"]
    assert page.inner_text("#score") == "455 points: a risk of 93.8% by the scorecard's scale."
    page = show(counted(TIERS), applicants(seed=1))
    assert page.inner_text("#measured").startswith("In this report's table, ELSE takes")
    assert page.inner_text("#probabilities").startswith("The rule file's chances, from the")


def test_the_form_is_a_few_tabs_away_however_many_rules_there_are(show):
    page = show(counted(TIERS), applicants(), examples=1)
    page.locator("#search").focus()
    for _ in range(4):
        page.keyboard.press("Tab")
    assert page.locator("#try input:focus").count() == 1


def test_an_input_links_to_the_rules_that_read_it_and_matches_are_marked(show):
    page = show(rulegen.parse(CHAINED))
    page.locator("#inputs").get_by_role("link", name="age").click()
    assert names(page) == ["1", "R1"]
    assert page.locator("mark").all_inner_texts() == ["age", "pace", "record"]
    page.fill("#search", "manag")
    assert (names(page), page.locator("mark").all_inner_texts()) == (["R2"], ["manag"])
    page.fill("#search", "ageria")
    assert names(page) == []


def test_rules_sort_and_paper_has_them_all_in_their_order(show):
    page = show(counted(TIERS))
    for expected in (["R1", "R2", "R3", "ELSE"], ["ELSE", "R3", "R2", "R1"]):
        page.get_by_role("button", name="Risk").click()
        assert names(page) == expected
    page.fill("#search", "late")
    page.pdf()
    page.emulate_media(media="print")
    printed = names(page)
    page.emulate_media(media="screen")
    assert printed == ["R1", "R2", "R3", "ELSE"]


# The texts that stick out of the window or are under 8 points, and the narrowest conditions.
MISFITS = """scrolls => {
    const shown = [...document.querySelectorAll("nav input, main :is(td, th, p, li, code, .chip)")]
        .filter(each => each.checkVisibility() && !each.closest(scrolls));
    const isBad = each => each.getBoundingClientRect().right > innerWidth + 1
        || parseFloat(getComputedStyle(each).fontSize) < 10.6;
    const widths = shown.filter(each => each.matches("td.tests")).map(each => each.clientWidth);
    return [shown.filter(isBad).map(each => each.textContent), Math.min(...widths)];
}"""


@pytest.mark.parametrize(
    ("media", "width", "scrolls"),
    [("screen", 390, ".matrix"), ("print", 703, "nav"), ("print", 725, "nav")],
    ids=["phone", "A4", "Letter"],
)
def test_nothing_is_cut_off_or_squeezed(show, tab, media, width, scrolls):
    labels = [f"leaf-spot-of-kind-{n}" for n in range(19)]
    inputs = [f"measurement_{n}" for n in range(19)]
    text = "PREDICT y " + " ".join(f"INPUT {name} NUMBER" for name in inputs)
    text += "".join(f' IF {x} > 0 THEN "{y}"' for x, y in zip(inputs, labels, strict=True))
    rows = {name: [int(at == row % 20) for row in range(380)] for at, name in enumerate(inputs)}
    reports = [
        (rulegen.parse(f'{text} ELSE "{labels[0]}"'), rows | {"y": labels * 20}, {}),
        (counted(SCORECARD), applicants(), {"by": "job", "weights": "age"}),
    ]
    tab.set_viewport_size({"width": width, "height": 800})
    tab.emulate_media(media=media)
    try:
        for rules, table, options in reports:
            page = show(rules, table, examples=2, **options)
            page.evaluate("dispatchEvent(new Event('beforeprint'))")
            misfits, narrowest = page.evaluate(MISFITS, scrolls)
            assert misfits == [] and narrowest >= 200
    finally:
        tab.set_viewport_size({"width": 1280, "height": 800})
        tab.emulate_media(media="screen")

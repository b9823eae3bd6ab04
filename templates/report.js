"use strict";

// Scoring. A value is null when missing, text for a category, and otherwise a number: booleans
// are 0 and 1, dates are days and timestamps are `packed` microseconds since 1970.

const model = JSON.parse(document.getElementById("model").textContent);
const GAPS = ["", "?", "na", "n/a", "nan", "null"];
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const DAY = 86_400_000_000n;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d+))?)?(Z|[+-]\d\d:\d\d)?)?$/;
const FORMS = {
  number: "a number, such as 1250.5",
  date: "a date, such as 2026-01-31",
  timestamp: "a time in UTC, such as 2026-01-31 14:30",
};
const ANY_OTHER = Symbol("a category that no rule names");

function microseconds(text) {
  const [, day, clock = "00:00", seconds = "00", fraction = "", zone = "Z"] = MOMENT.exec(text) ?? [];
  // Left alone, Date reads 30 February as a day in March.
  if (!day || new Date(day).toJSON()?.slice(0, 10) !== day) return NaN;
  const whole = Date.parse(`${day}T${clock}:${seconds}${zone}`);
  if (Number.isNaN(whole)) return NaN;
  return BigInt(whole) * 1000n + BigInt(fraction.padEnd(6, "0").slice(0, 6));
}

/** Microseconds as the rules hold them: past 2^53, each one takes the next float. */
function packed(count) {
  const beyond = (count < 0n ? -count : count) - 2n ** 53n;
  if (beyond <= 0n) return Number(count);
  const float = Float64Array.of(2 ** 53);
  new BigInt64Array(float.buffer)[0] += beyond;
  return count < 0n ? -float[0] : float[0];
}

/** The value that an entry stands for, or NaN if it is not of the field's kind. */
function read(field, entry) {
  const text = entry.trim();
  if (!(field.kind in FORMS)) return text ? (field.choices[text] ?? ANY_OTHER) : null;
  if (GAPS.includes(text.toLowerCase()) || field.markers.includes(text)) return null;
  if (field.kind === "number") return NUMBER.test(text) ? Number(text) : NaN;
  const count = microseconds(text);
  if (Number.isNaN(count)) return NaN;
  if (field.kind !== "date") return packed(count);
  return Number(count / DAY) - (count % DAY < 0n ? 1 : 0);
}

function total(start, terms, row) {
  let sum = start;
  for (const [coefficient, input, fill] of terms) {
    const value = row[input] ?? fill;
    if (value === null) return null;
    sum += coefficient * value;
  }
  return sum;
}

function formulaValue({ intercept, terms, bounds: [low, high] }, row) {
  return Math.min(Math.max(total(intercept, terms, row), low ?? -Infinity), high ?? Infinity);
}

function passes(test, row) {
  const value = test.terms ? total(0, test.terms, row) : row[test.input];
  if (value === null) return test.orMissing;
  if (test.values) return test.values.includes(value) !== test.negated;
  const [low, lowClosed] = test.low;
  const [high, highClosed] = test.high;
  const isAbove = low === null || (lowClosed ? value >= low : value > low);
  return isAbove && (high === null || (highClosed ? value <= high : value < high));
}

// The page.

const byId = (id) => document.getElementById(id);
const form = byId("try");
const controls = [...form.querySelectorAll("input, select")];
const rules = [...document.querySelectorAll(".rule")];

function typedRow() {
  return model.fields.map((field, at) => {
    const value = read(field, controls[at].value);
    controls[at].setAttribute("aria-invalid", Number.isNaN(value));
    return field.markers.includes(value) ? null : value;
  });
}

function score() {
  const row = typedRow();
  for (const part of byId("answer").children) part.textContent = "";
  for (const marked of document.querySelectorAll(".lit, .failed")) {
    marked.classList.remove("lit", "failed");
  }
  const faulty = model.fields[row.findIndex(Number.isNaN)];
  if (faulty) {
    byId("problem").textContent = `${faulty.name} takes ${FORMS[faulty.kind]}.`;
    return;
  }
  const fired = model.rules.findIndex((rule) => rule.tests.every((test) => passes(test, row)));
  showAnswer(model.rules[fired], rules[fired], row);
  if (controls.some((control) => control.value)) lightUp(fired, row);
}

function showAnswer(rule, shown, row) {
  const text = (selector) => shown.querySelector(selector)?.textContent ?? "";
  const outcome = byId("outcome");
  outcome.textContent = rule.terms ? formulaValue(rule, row) : text(".outcome");
  outcome.style.setProperty("--colour", shown.style.getPropertyValue("--colour"));
  byId("fired").textContent = `by ${text(".name")}`;
  byId("fired").href = `#${shown.id}`;
  byId("reason").textContent = text(".reason");
  byId("probabilities").textContent = shown.dataset.probabilities;
}

/** Mark the rule that fired, and in each rule above it the tests that the row fails. */
function lightUp(fired, row) {
  rules[fired].classList.add("lit");
  model.rules.slice(0, fired).forEach((rule, at) => {
    const shown = rules[at].querySelectorAll(".test");
    rule.tests.forEach((test, place) => shown[place].classList.toggle("failed", !passes(test, row)));
  });
}

function search(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  for (const rule of rules) {
    const cells = [...rule.querySelectorAll(".words")];
    const text = cells.map((cell) => cell.textContent).join(" ").toLowerCase();
    rule.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rules.filter((rule) => !rule.hidden).length;
  byId("matches").textContent = words.length ? `${shown} of ${rules.length} match` : "";
}

async function copy(button) {
  const block = button.closest("details");
  const code = block.querySelector("pre");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    block.open = true;
    getSelection().selectAllChildren(code);
    button.textContent = "Selected; now copy";
  }
  setTimeout(() => (button.textContent = "Copy"), 2500);
}

form.addEventListener("input", score);
form.addEventListener("reset", () => setTimeout(score));
form.addEventListener("submit", (event) => event.preventDefault());
byId("search").addEventListener("input", (event) => {
  search(event.target.value);
  byId("rules").scrollIntoView();
});
document.addEventListener("click", (event) => {
  if (event.target.matches(".copy")) copy(event.target);
  if (event.target.closest('a[href^="#rule-"]')) search((byId("search").value = ""));
});
addEventListener("beforeprint", () => {
  for (const sample of document.querySelectorAll(".sample details")) sample.open = true;
});
score();

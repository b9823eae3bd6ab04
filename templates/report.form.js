// The form. `decide`, `trace` and `predictProba` come from the JavaScript export above this.

const FORMS = {
  number: "a number, such as 1250.5",
  date: "a date, such as 2026-01-31",
  timestamp: "a time in UTC, such as 2026-01-31 14:30",
};
const form = byId("try");
const controls = [...form.querySelectorAll("input, select")];
const mainRules = rules.slice(-model.rules.length);
const rulePlaces = new Map(model.rules.map((rule, at) => [rule.name, at]));

function typedValue(field, entry) {
  if (!entry.trim()) return null;
  if (field.is_picked) return field.choices[entry] ?? field.other;
  // The rule shows its percentages as bare numbers, so one typed here is no fraction.
  return field.unit === "%" && Number(entry) ? `${entry.trim()}%` : entry;
}

/** Twelve digits leave out the noise of binary arithmetic, as in 4708.850000000006. */
function shownValue(value, absent) {
  if (value == null || Number.isNaN(value)) return absent;
  if (typeof value === "boolean") return value ? "TRUE" : "FALSE";
  const isExact = typeof value !== "number" || Number.isInteger(value);
  return String(isExact ? value : Number(value.toPrecision(12)));
}

function score() {
  const entries = model.fields.map((field, at) => [field.name, typedValue(field, controls[at].value)]);
  const [row, values] = [new Map(entries), new Map()];
  for (const part of form.querySelectorAll("#answer > *, #values dd")) part.textContent = "";
  for (const control of controls) control.setAttribute("aria-invalid", false);
  for (const marked of document.querySelectorAll(".lit, .failed")) {
    marked.classList.remove("lit", "failed");
  }
  try {
    const [name, outcome] = decide(row, { values });
    showAnswer(rulePlaces.get(name), outcome);
    showValues(row, values);
    if (controls.some((control) => control.value)) lightUp(trace(row));
  } catch (error) {
    const at = model.fields.findIndex((field) => field.name === error.column);
    if (at < 0) throw error;
    controls[at].setAttribute("aria-invalid", true);
    byId("problem").textContent = `${error.column} takes ${FORMS[model.fields[at].kind]}.`;
  }
}

function showAnswer(at, computed) {
  const [rule, shown, outcome] = [model.rules[at], mainRules[at], byId("outcome")];
  const text = (selector) => shown.querySelector(selector)?.textContent ?? "";
  outcome.textContent = rule.computes ? shownValue(computed, "NULL") : text(".outcome");
  outcome.title = rule.computes ? (computed ?? "") : "";
  outcome.style.setProperty("--colour", shown.style.getPropertyValue("--colour"));
  byId("fired").textContent = `by ${rule.name}`;
  byId("fired").href = `#${shown.id}`;
  byId("reason").textContent = text(".reason");
  byId("measured").textContent = rule.measured;
  byId("probabilities").textContent = rule.stored;
}

function showValues(row, values) {
  for (const shown of form.querySelectorAll("#values dd")) {
    shown.textContent = shownValue(values.get(shown.dataset.let), "missing");
  }
  if (model.score === null) return;
  let text = `${values.get(model.score)} points`;
  if (model.positive !== null) {
    const risk = [...predictProba(row).values()][model.positive];
    text += `: a risk of ${Number((100 * risk).toPrecision(3))}% by the scorecard's scale`;
  }
  byId("score").textContent = `${text}.`;
}

/** Mark the rules that fire or add points, and in those that were tried the tests that fail. */
function lightUp(passes) {
  const used = new Set([...form.querySelectorAll("#values dd")].map((each) => each.dataset.let));
  const decided = new Set();
  rules.forEach((rule, at) => {
    const list = rule.closest(".list");
    if (decided.has(list) || ("let" in list.dataset && !used.has(list.dataset.let))) return;
    const tests = rule.querySelectorAll(".test");
    passes[at].forEach((holds, place) => tests[place].classList.toggle("failed", !holds));
    if (!passes[at].every(Boolean)) return;
    rule.classList.add("lit");
    if (!list.matches(".points-list")) decided.add(list);
  });
}

form.addEventListener("input", score);
form.addEventListener("reset", () => setTimeout(score));
form.addEventListener("submit", (event) => event.preventDefault());
document.querySelector('nav a[href="#try"]').addEventListener("click", () => {
  setTimeout(() => controls[0]?.focus({ preventScroll: true }));
});
score();

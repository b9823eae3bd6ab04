// The page. `decide` and `trace` come from the JavaScript export, which stands above this.

const model = JSON.parse(document.getElementById("model").textContent);
const FORMS = {
  number: "a number, such as 1250.5",
  date: "a date, such as 2026-01-31",
  timestamp: "a time in UTC, such as 2026-01-31 14:30",
};

const byId = (id) => document.getElementById(id);
const form = byId("try");
const controls = [...form.querySelectorAll("input, select")];
const rules = [...document.querySelectorAll(".rule")];

function typedValue(field, entry) {
  if (!entry.trim()) return null;
  if (!(field.kind in FORMS)) return field.choices[entry] ?? field.other;
  // The rule shows its percentages as bare numbers, so one typed here is no fraction.
  return field.unit === "%" && Number(entry) ? `${entry.trim()}%` : entry;
}

function score() {
  const entries = model.fields.map((field, at) => [field.name, typedValue(field, controls[at].value)]);
  const row = new Map(entries);
  for (const part of byId("answer").children) part.textContent = "";
  for (const control of controls) control.setAttribute("aria-invalid", false);
  for (const marked of document.querySelectorAll(".lit, .failed")) {
    marked.classList.remove("lit", "failed");
  }
  try {
    const [name, outcome] = decide(row);
    const fired = model.rules.indexOf(name);
    showAnswer(rules[fired], model.computes[fired] ? (outcome ?? "NULL") : null);
    if (controls.some((control) => control.value)) lightUp(fired, trace(row));
  } catch (error) {
    const at = model.fields.findIndex((field) => field.name === error.column);
    if (at < 0) throw error;
    controls[at].setAttribute("aria-invalid", true);
    byId("problem").textContent = `${error.column} takes ${FORMS[model.fields[at].kind]}.`;
  }
}

function showAnswer(shown, computed) {
  const text = (selector) => shown.querySelector(selector)?.textContent ?? "";
  const outcome = byId("outcome");
  outcome.textContent = computed ?? text(".outcome");
  outcome.style.setProperty("--colour", shown.style.getPropertyValue("--colour"));
  byId("fired").textContent = `by ${text(".name")}`;
  byId("fired").href = `#${shown.id}`;
  byId("reason").textContent = text(".reason");
  byId("probabilities").textContent = shown.dataset.probabilities;
}

/** Mark the rule that fired, and in each rule above it the tests that the row fails. */
function lightUp(fired, passes) {
  rules[fired].classList.add("lit");
  passes.slice(0, fired).forEach((tests, at) => {
    const shown = rules[at].querySelectorAll(".test");
    tests.forEach((holds, place) => shown[place].classList.toggle("failed", !holds));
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

// Searching, sorting, copying and printing.

const LETTER = String.raw`[\p{L}\p{N}]`;
const IN_NAME = String.raw`[\p{L}\p{N}_]`;
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** The name that a query spells, with each named value that is worked out from it; or none. */
function namesFor(query) {
  const name =
    model.names.find((each) => each === query) ??
    model.names.find((each) => each.toLowerCase() === query.trim().toLowerCase());
  const names = new Set(name === undefined ? [] : [name]);
  for (const [value, reads] of model.lets) {
    if (reads.some((each) => names.has(each))) names.add(value);
  }
  return names;
}

function textsIn(element) {
  const texts = [];
  for (const cell of element.querySelectorAll(".words")) {
    const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) texts.push(walker.currentNode);
  }
  return texts.filter((text) => !text.parentElement.hidden);
}

function markMatches(element, patterns) {
  const anyOf = new RegExp(patterns.join("|"), "giu");
  for (const text of textsIn(element)) {
    for (const match of [...text.data.matchAll(anyOf)].reverse()) {
      const [mark, own] = [document.createElement("mark"), text.splitText(match.index)];
      own.splitText(match[0].length);
      own.replaceWith(mark);
      mark.append(own);
    }
  }
}

/** A name finds the rules that read it. Other words must each start a word of the rule. */
function search(query) {
  for (const mark of document.querySelectorAll("mark")) {
    const parent = mark.parentNode;
    mark.replaceWith(mark.textContent);
    parent.normalize();
  }
  const [names, words] = [namesFor(query), query.split(/\s+/).filter(Boolean)];
  const patterns = names.size
    ? [...names].map((name) => `(?<!${IN_NAME})${literally(name)}(?!${IN_NAME})`)
    : words.map((word) => `(?:(?<!${LETTER})|(?!${LETTER}))${literally(word)}`);
  const wanted = names.size ? [] : patterns.map((pattern) => new RegExp(pattern, "iu"));
  const show = (element, reads) => {
    const text = wanted.length ? textsIn(element).map((each) => each.data).join(" ") : "";
    const matches = names.size
      ? reads.some((name) => names.has(name))
      : wanted.every((pattern) => pattern.test(text));
    element.classList.toggle("unmatched", !matches);
    if (matches && patterns.length) markMatches(element, patterns);
    return matches;
  };
  const found = rules.filter((rule, at) => show(rule, model.reads[at])).length;
  document.querySelectorAll(".list").forEach((list, at) => {
    if (list.matches(".formula-list")) show(list, model.lets[at].flat());
    else list.classList.toggle("unmatched", !list.querySelector(".rule:not(.unmatched)"));
  });
  const [name, ...through] = names;
  const how = names.size ? `read ${name}${through.length ? " or a value made from it" : ""}` : "match";
  byId("matches").textContent = patterns.length ? `${found} of ${rules.length} ${how}` : "";
}

/** Figures go from the highest first, and a second click turns the order round. */
function sortBy(heading, sign) {
  const [table, column] = [heading.closest("table"), heading.cellIndex];
  sign ??= { ascending: -1, descending: 1 }[heading.getAttribute("aria-sort")] ?? (column ? -1 : 1);
  const lines = rules
    .filter((rule) => rule.parentNode === table)
    .map((rule) => {
      const cell = rule.rows[0].cells[column];
      return { rule, key: parseFloat(cell.dataset.value), text: cell.textContent };
    });
  lines.sort(
    (a, b) =>
      isNaN(a.key) - isNaN(b.key) ||
      sign * (isNaN(a.key) ? a.text.localeCompare(b.text) : a.key - b.key),
  );
  for (const { rule } of lines) table.append(rule);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  table.closest(".list").querySelector(".sorted").hidden = column === 0 && sign > 0;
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

byId("search").addEventListener("input", (event) => {
  search(event.target.value);
  byId("rules").scrollIntoView();
});
document.addEventListener("click", ({ target }) => {
  const name = target.closest("[data-name]")?.dataset.name;
  if (name !== undefined) search((byId("search").value = name));
  if (target.closest('a[href^="#rule-"], a[href="#decision"]')) search((byId("search").value = ""));
  if (target.matches(".rules thead button")) sortBy(target.parentNode);
  if (target.matches(".copy")) copy(target);
});
// Paper has every rule, in the order that decides.
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll(".examples details, details.examples")) {
    details.open = true;
  }
  for (const note of document.querySelectorAll(".sorted:not([hidden])")) {
    sortBy(note.parentNode.querySelector("thead th"), 1);
  }
});

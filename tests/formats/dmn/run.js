// For each line of {xml, rows}, prints each row's decisions. dmn-moddle reads the document, and
// feelin evaluates every expression and cell; only the hit policies are applied here.
import { createInterface } from "node:readline";
import { DmnModdle } from "dmn-moddle";
import { evaluate, unaryTest } from "feelin";

const valueOf = (text, context) => evaluate(text, context).value;

function decided(logic, context) {
  if (logic.$type === "dmn:LiteralExpression") return valueOf(logic.text, context);
  const values = logic.get("input").map((input) => valueOf(input.inputExpression.text, context));
  const passes = (cell, at) => unaryTest(cell.text, { ...context, "?": values[at] }).value === true;
  const hits = logic.rule
    .filter((rule) => rule.get("inputEntry").every(passes))
    .map((rule) => rule.outputEntry.map((entry) => valueOf(entry.text, context)));
  if (logic.aggregation === "SUM") return hits.reduce((sum, [points]) => sum + points, 0);
  if (logic.output.length === 1) return hits[0][0];
  return Object.fromEntries(logic.output.map(({ name }, at) => [name, hits[0][at]]));
}

for await (const line of createInterface({ input: process.stdin })) {
  const { xml, rows } = JSON.parse(line);
  const { rootElement, elementsById } = await new DmnModdle().fromXML(xml);
  const answers = rows.map((row) => {
    // A decision sees only what it says that it requires.
    const found = (node) => {
      if (!node.decisionLogic) return valueOf(row[node.label], {});
      const needs = node.get("informationRequirement").map((need) => {
        const needed = elementsById[(need.requiredInput ?? need.requiredDecision).href.slice(1)];
        return [needed.name, found(needed)];
      });
      return decided(node.decisionLogic, Object.fromEntries(needs));
    };
    const decisions = rootElement.drgElement.filter((node) => node.decisionLogic);
    return decisions.map(found);
  });
  console.log(JSON.stringify(answers));
}

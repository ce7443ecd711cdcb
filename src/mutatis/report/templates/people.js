"use strict";
const { kind, groups, persons, features, entries, pairs } = JSON.parse(
  document.getElementById("data").textContent,
);
const [search, filter, groupChoice, count, matches, more, detail] = [
  "search", "filter", "group", "count", "matches", "more", "person",
].map((id) => document.getElementById(id));
const names = detail.dataset;
const PAGE = 50;
const UNCHANGED = -1;
const everyEntry = entries.person.map((_, entry) => entry);
const situation = entries.situation;
const similar = new Map();
pairs.refused.forEach((person, pair) => {
  similar.set(`${person} ${persons.group[pairs.favored[pair]]}`, pairs.favored[pair]);
});
let found = [];

// Text only ever enters the page as text nodes.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== null));
  return node;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const textAt = (column, index) => column.texts[column.codes[index]];
const groupOf = (person) => groups[persons.group[person]];
const nameOf = (person) => (persons.id ? persons.id[person] : `Row ${persons.row[person]}`);
const similarTo = (entry) => similar.get(`${entries.person[entry]} ${entries.versus[entry]}`);

function outcomeOf(person) {
  const value = persons.outcome[person];
  return kind === "decision" ? ["unfavorable", "favorable"][value] : String(value);
}

function estimateOf(entry) {
  const value = entries.outcome[entry];
  if (kind !== "decision") return String(value);
  const chance = value > 0.99 ? "over 99%" : value < 0.01 ? "under 1%" : percent(value);
  const certain = entries.flip[entry] !== null && Number.isInteger(value);
  return certain ? ["unfavorable", "favorable"][value] : `${chance} chance of favorable`;
}

function verdict(entry) {
  const reason = textAt(entries.withheld, entry);
  if (reason) return `gets no verdict (${reason})`;
  const flips = {
    1: "would gain the favorable outcome",
    0: "would get the same decision",
    "-1": "would lose the favorable outcome",
  };
  return flips[entries.flip[entry]] ?? `would get ${estimateOf(entry)}`;
}

function sideBySide(head, rows) {
  const lines = rows.map(([name, left, right]) =>
    element("tr", left === right ? "" : "differs",
      element("th", "", name), element("td", "", left), element("td", "", right)));
  const top = element("tr", "", ...["", ...head].map((text) => element("th", "", text)));
  return element("table", "words", element("thead", "", top), element("tbody", "", ...lines));
}

function heldRows(left, right) {
  if (!persons.held) return [];
  return [[`${names.held} (held)`, textAt(persons.held, left), textAt(persons.held, right)]];
}

function cautions(entry) {
  const lines = [];
  if (entries.agrees[entry] === 0) {
    lines.push("The row below, taken alone, does not give this verdict. The verdict weighs more " +
      "evidence than one row, so treat this person as a close call.");
  }
  if (!entries.comparable[entry]) {
    lines.push("Nobody in the other group has similar features, so this is an extrapolation.");
  }
  return lines.map((line) => element("p", "caution", element("strong", "", "Caution. "), line));
}

function counterfactualPart(entry) {
  const person = entries.person[entry];
  if (entries.outcome[entry] === null) return [];
  const rows = features.map((feature) => {
    const own = textAt(feature, person);
    const moved = feature.moved[entry];
    return [feature.name, own, moved === UNCHANGED ? own : feature.texts[moved]];
  });
  const partner = entries.counterpart[entry];
  return [
    ...cautions(entry),
    sideBySide(["As recorded", "Counterfactual (estimate)"], [
      [names.group, groupOf(person), groups[entries.versus[entry]]],
      [names.outcome, outcomeOf(person), estimateOf(entry)],
      ...heldRows(person, person),
      ...rows,
    ]),
    element("p", "note", "Bold rows differ. The counterfactual is not a real person.",
      partner < 0 ? null : ` The real counterpart, of like rank in the other group, is row ${partner}.`),
  ];
}

function situationPart(entry) {
  if (!situation || situation.finding[entry] === null) return [];
  const [low, high] = [situation.low, situation.high].map((end) => Math.round(100 * end[entry]));
  const finding = {
    1: "That is evidence of a disadvantage",
    0: "That is no evidence of a difference",
    "-1": "That is evidence of an advantage",
  }[situation.finding[entry]];
  return [
    element("h3", "", "Situation testing"),
    element("p", "",
      `${percent(situation.own_refusal_rate[entry])} of the people most like this person got the ` +
      `unfavorable outcome, against ${percent(situation.other_refusal_rate[entry])} of those most ` +
      `like the counterfactual (95% interval of the difference: ${low} to ${high} points). ` +
      `${finding}, allowing for the number of people tested.`),
  ];
}

function similarPart(entry) {
  const [person, other] = [entries.person[entry], similarTo(entry)];
  if (other === undefined) return [];
  return [
    element("h3", "", "A near-identical real file"),
    element("p", "note", "This is not the counterfactual. It is a real person with nearly the " +
      "same features, in the other group, who got the favorable outcome."),
    sideBySide([nameOf(person), nameOf(other)], [
      [names.group, groupOf(person), groupOf(other)],
      [names.outcome, outcomeOf(person), outcomeOf(other)],
      ...heldRows(person, other),
      ...features.map((feature) => [feature.name, textAt(feature, person), textAt(feature, other)]),
    ]),
  ];
}

function showPerson(entry, button) {
  matches.querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.setAttribute("aria-current", "true");
  const person = entries.person[entry];
  detail.replaceChildren(
    element("h2", "", nameOf(person), persons.id ? ` (row ${persons.row[person]})` : null),
    element("p", "callout", `As "${groups[entries.versus[entry]]}", this person `,
      element("strong", "", verdict(entry)), "."),
    ...counterfactualPart(entry), ...situationPart(entry), ...similarPart(entry),
  );
}

function listMore() {
  const start = matches.children.length;
  for (const entry of found.slice(start, start + PAGE)) {
    const person = entries.person[entry];
    const about = `${groupOf(person)} → ${groups[entries.versus[entry]]}: ${verdict(entry)}`;
    const button = element("button", "", nameOf(person), element("small", "", about));
    button.addEventListener("click", () => showPerson(entry, button));
    matches.append(element("li", "", button));
  }
  more.hidden = matches.children.length >= found.length;
}

const filters = [
  ["Everyone, most affected first", () => true],
  ["Would gain", (entry) => entries.flip[entry] === 1],
  ["Would lose", (entry) => entries.flip[entry] === -1],
  ["Disadvantaged in the situation test", (entry) => situation?.finding[entry] === 1],
  ["With a near-identical file", (entry) => similarTo(entry) !== undefined],
  ["Row and verdict disagree", (entry) => entries.agrees[entry] === 0],
].filter(([, test]) => everyEntry.some(test));

function refresh() {
  const query = search.value.trim().toLowerCase();
  const idOf = (entry) => persons.id?.[entries.person[entry]].toLowerCase();
  const isRow = (entry) => String(persons.row[entries.person[entry]]) === query;
  const group = groupChoice.selectedIndex - 1;
  found = everyEntry.filter(filters[filter.selectedIndex][1])
    .filter((entry) => group < 0 || persons.group[entries.person[entry]] === group);
  if (query) {
    // An exact identifier comes before a row of that number, and both before partial matches.
    const rank = (entry) => (idOf(entry) === query ? 0 : isRow(entry) ? 1 : 2);
    found = found.filter((entry) => isRow(entry) || idOf(entry)?.includes(query))
      .sort((a, b) => rank(a) - rank(b));
  }
  count.textContent = `${found.length.toLocaleString("en")} ${found.length === 1 ? "match" : "matches"}`;
  matches.replaceChildren();
  detail.replaceChildren();
  listMore();
  matches.querySelector("button")?.click();
}

filter.append(...filters.map(([name]) => new Option(name)));
groupChoice.append(...["Any", ...groups].map((name) => new Option(name)));
for (const control of [search, filter, groupChoice]) control.addEventListener("input", refresh);
more.addEventListener("click", listMore);
refresh();

// The confusion matrix. Classes that have no room in it are shown together.

const BACKGROUND = ALL;
const OTHERS = -1;
const MOST_CONFUSED = 20;
const MOST_PARTNERS = 8; // of the chosen class

const sideName = (label) =>
  label === BACKGROUND ? "(background)" : label === OTHERS ? "(others)" : className(label);

function currentCells() {
  const { truth, predicted, first, end, count } = currentModel().confusion;
  const stop = currentStop();
  const cells = [];
  for (let run = 0; run < count.length; run++) {
    if (first[run] <= stop && stop < end[run])
      cells.push({ truth: truth[run], predicted: predicted[run], count: count[run] });
  }
  return cells;
}

/** The most confused classes, or the chosen one and those that it is confused with. */
function confusedClasses(cells) {
  const weights = data.classes.map(() => 0);
  for (const { truth, predicted, count } of cells) {
    if (state.label !== ALL && truth !== state.label && predicted !== state.label) continue;
    const isBetween = truth !== predicted && truth !== BACKGROUND && predicted !== BACKGROUND;
    for (const label of [truth, predicted])
      if (label !== BACKGROUND) weights[label] += isBetween ? count : count * 1e-6;
  }
  const ranked = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
  if (state.label === ALL)
    return ranked.slice(0, ALL > MOST_CONFUSED + 1 ? MOST_CONFUSED : ALL).sort((a, b) => a - b);
  return [
    state.label,
    ...ranked.filter((label) => weights[label] && label !== state.label).slice(0, MOST_PARTNERS),
  ];
}

function confusionCell(truth, predicted, count, rowTotal) {
  if (!count) return cell();
  const shade = Math.sqrt(count / rowTotal);
  const attributes = { class: shade > 0.7 && "strong", style: `--shade:${shade}` };
  if (truth === OTHERS || predicted === OTHERS) return html("td", attributes, whole(count));
  const isOpen = state.cell?.truth === truth && state.cell.predicted === predicted;
  const title = `${counted(count, "object")} labelled ${sideName(truth)} and detected as ${sideName(predicted)}`;
  function open() {
    update({ cell: isOpen ? null : { truth, predicted }, examplePage: 0 });
    byId("cell-examples").scrollIntoView({ block: "nearest" });
  }
  const opener = button(
    `cell ${truth} ${predicted}`,
    open,
    { title, "aria-label": title, "aria-pressed": `${isOpen}` },
    whole(count),
  );
  return html("td", attributes, opener);
}

view("confusion", ["stop", "cell"], () => {
  const cells = currentCells();
  const shown = confusedClasses(cells);
  const sides = [...shown, ...(shown.length < ALL ? [OTHERS] : []), BACKGROUND];
  const places = new Map(sides.map((label, place) => [label, place]));
  const placeOf = (label) => places.get(label) ?? places.get(OTHERS);
  const matrix = sides.map(() => sides.map(() => 0));
  for (const { truth, predicted, count } of cells)
    matrix[placeOf(truth)][placeOf(predicted)] += count;
  const rows = matrix.map((counts, row) => {
    const total = counts.reduce((sum, count) => sum + count);
    return html(
      "tr",
      {},
      rowHead(sideName(sides[row])),
      counts.map((count, n) => confusionCell(sides[row], sides[n], count, total)),
    );
  });
  const corner = html("span", { class: "corner" }, "detected as →", html("br"), "labelled as ↓");
  fill(
    byId("confusion-table"),
    table([corner, ...sides.map((label) => html("span", {}, sideName(label)))], rows),
  );
  const which =
    state.label === ALL
      ? `the ${shown.length} most confused classes`
      : `${className()} and the classes most confused with it`;
  byId("confusion-note").textContent =
    shown.length < ALL
      ? `It names ${which}, and pools the ${counted(ALL - shown.length, "other")}.`
      : "";
});

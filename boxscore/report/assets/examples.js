// Crops of single objects: false alarms, misses, and the members of a cell of the confusion matrix.

const EXAMPLES_A_PAGE = 12;

function examplesOf(status, isWanted) {
  const [marks, stop] = [data.marks[state.model], currentStop()];
  const found = [];
  for (let place = 0; place < marks.examples.length; place++) {
    const mark = marks.examples[place];
    if (statusOf(marks, mark, stop) === status && isWanted(marks, mark)) found.push(mark);
  }
  return found;
}

/** The truths around it are drawn too, since they show whether a label is wrong. */
function drawExample(mark, examples) {
  const marks = data.marks[state.model];
  const picture = marks.picture[mark];
  const around = marksOn(marks, picture).filter((other) => other !== mark && isTruth(marks, other));
  const scene = drawScene(picture, marks, [mark], windowAround(marks, mark));
  scene.firstChild.after(drawMarks(marks, around, "around"));
  const caption = html(
    "figcaption",
    {},
    html("b", {}, labelOf(marks, mark)),
    reasonOf(marks, mark),
  );
  const open = () =>
    openViewer(
      examples.map((subject) => ({ picture: marks.picture[subject], subject })),
      examples.indexOf(mark),
    );
  return html(
    "figure",
    {},
    button(`example ${mark}`, open, { title: data.pictures[picture].name }, scene),
    caption,
  );
}

function drawExamples(host, title, examples, total, pageKey) {
  const { shown, pager } = paged(examples, EXAMPLES_A_PAGE, pageKey);
  const note =
    examples.length < total
      ? `${whole(examples.length)} of the ${whole(total)} can be shown. ${data.otherPicturesNote}`
      : "";
  fill(
    host,
    html(
      "div",
      { class: "heading" },
      html("h3", {}, title),
      html("div", { class: "pager" }, pager),
    ),
    html(
      "div",
      { class: "crops" },
      shown.map((mark) => drawExample(mark, examples)),
    ),
    html("p", { class: "hint" }, total ? note : "There are none at this threshold."),
  );
}

view("examples", ["stop", "falsePage", "missPage"], () => {
  const { fp, fn } = currentRow().at;
  drawExamples(
    byId("false-examples"),
    "False alarms, most confident first",
    examplesOf("false", isChosen),
    fp[currentStop()],
    "falsePage",
  );
  drawExamples(
    byId("miss-examples"),
    "Misses, those never found first",
    examplesOf("miss", isChosen),
    fn[currentStop()],
    "missPage",
  );
});

view("confusion", ["stop", "cell", "examplePage"], () => {
  const host = byId("cell-examples");
  host.hidden = !state.cell;
  if (!state.cell) return;
  const { truth, predicted } = state.cell;
  const title = `Labelled ${sideName(truth)}, detected as ${sideName(predicted)}`;
  if (!data.pictures.length)
    return fill(
      host,
      html("h3", {}, title),
      html("p", { class: "hint" }, "Examples need pictures. Give their folder with --images."),
    );
  const [status, own, other] =
    predicted === BACKGROUND
      ? ["miss", truth, predicted]
      : [truth === predicted ? "hit" : "false", predicted, truth];
  const isMember = (marks, mark) =>
    marks.label[mark] === own && (status === "hit" || confusedWith(marks, mark) === other);
  const total =
    currentCells().find((one) => one.truth === truth && one.predicted === predicted)?.count ?? 0;
  drawExamples(host, title, examplesOf(status, isMember), total, "examplePage");
});

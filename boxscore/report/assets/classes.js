// The table of classes: sorted, searched, and the place to choose one.

const CLASSES_A_PAGE = 25;
const [classSearch, leastTruths] = [byId("class-search"), byId("least-truths")];

/** Groups of columns under a title that says at which score they were taken. */
function columnGroups() {
  const column = (name, value, show = (row) => fraction(value(row))) => ({ name, value, show });
  const count = (name, value) => column(name, value, (row) => whole(value(row)));
  const at = (key) => (row) => row.at[key][currentStop()];
  const headline = (row) => (words.isMissRate ? mr2Text(row) : fraction(row.headline));
  const change = (row) => changeText(row.change);
  const scores = [
    count("Truths", (row) => row.truths),
    count("Detections", (row) => row.detections),
    { ...column(words.classHeadline, (row) => row.headline, headline), hasBar: true },
    (words.hasSeveralIous || words.isMissRate) && column(words.ap, (row) => row.ap),
    !words.isMissRate && words.missRateProtocol && column("MR⁻²", (row) => row.mr2, mr2Text),
    column("AUC", (row) => row.auc),
  ];
  const changes = [
    column("Change", (row) => row.change.change, change),
    column(
      "95% interval",
      (row) => row.change.low,
      (row) => intervalText(row.change),
    ),
  ];
  const counts = [
    ...["TP", "FP", "FN"].map((name) => count(name, at(name.toLowerCase()))),
    column("Precision", at("precision")),
    column("Recall", at("recall")),
    column(words.f, at("f")),
  ];
  const best = [
    column(`Best ${words.f}`, (row) => row.bestF),
    column(
      "at score",
      (row) => row.bestThreshold,
      (row) => `${row.bestThreshold ?? "–"}`,
    ),
  ];
  return [
    { title: "Over all scores", columns: scores.filter(Boolean) },
    state.model > 0 && {
      title: `${words.classHeadline} against ${data.models[0].name}`,
      columns: changes,
    },
    { title: `At ${currentScore()}`, columns: counts },
    { title: "At its own peak", columns: best },
  ].filter(Boolean);
}

function listedClasses(columns) {
  const { rows } = currentModel();
  const sign = state.isRising ? 1 : -1;
  const labels = (state.sortBy === "Class" ? labelsByName : [...data.classes.keys()]).filter(
    (label) => matches(className(label), state.search) && rows[label].truths >= state.leastTruths,
  );
  if (state.sortBy === "Class") return state.isRising ? labels : labels.reverse();
  const column = columns.find(({ name }) => name === state.sortBy);
  // Unsorted, they keep the data set's order, but those without truths go last.
  const values = rows.map((row) => (column ? column.value(row) : row.truths ? 0 : null));
  // Undefined values go last in either direction.
  return labels.sort(
    (a, b) => (values[a] === null) - (values[b] === null) || (values[a] - values[b]) * sign,
  );
}

function sortingHead(name, isFirstOfGroup) {
  const isSorted = state.sortBy === name;
  const sort = () =>
    update({ sortBy: name, isRising: !(isSorted && state.isRising), classPage: 0 });
  const direction = isSorted && (state.isRising ? "ascending" : "descending");
  const attributes = { scope: "col", "aria-sort": direction, class: isFirstOfGroup && "group" };
  // Buttons go missing from a head that is repeated on further sheets.
  return html(
    "th",
    attributes,
    state.isPrinting ? name : button(`sort ${name}`, sort, { class: "plain" }, name),
  );
}

function classRow(label, groups) {
  const row = currentModel().rows[label];
  const choose = () => chooseClass(label === state.label ? DEFAULTS.label : label);
  const cells = ({ columns }) =>
    columns.map(({ name, value, show, hasBar }, place) => {
      const kind = `${place ? "" : "group"} ${hasBar ? "share" : ""}`;
      return html(
        "td",
        { class: kind, "data-name": name, style: hasBar && `--share:${value(row) ?? 0}` },
        show(row),
      );
    });
  return html(
    "tr",
    { "aria-current": label === state.label && label !== ALL, onclick: choose },
    rowHead(
      button(`class ${label}`, null, { class: "plain" }, className(label)),
      row.hasFewTruths && html("span", { class: "few" }, "\u00a0*"),
    ),
    groups.map(cells),
  );
}

function filterText(count) {
  const filters = [
    state.search.trim() && `“${state.search.trim()}” in the name`,
    state.leastTruths > 0 && `at least ${counted(state.leastTruths, "truth")}`,
  ].filter(Boolean);
  if (!filters.length) return "";
  return `Showing ${whole(count)} of ${counted(ALL, "class", "classes")}: those with ${filters.join(" and ")}. The last row still covers them all.`;
}

view(
  "classes",
  ["stop", "search", "leastTruths", "sortBy", "isRising", "classPage", "isPrinting"],
  () => {
    const groups = columnGroups();
    const labels = listedClasses(groups.flatMap(({ columns }) => columns));
    const { shown, pager } = state.isPrinting
      ? { shown: labels }
      : paged(labels, CLASSES_A_PAGE, "classPage");
    const titles = groups.map(({ title, columns }) =>
      html("th", { colspan: columns.length, class: "group" }, title),
    );
    const heads = groups.map(({ columns }) =>
      columns.map(({ name }, place) => sortingHead(name, !place)),
    );
    fill(
      byId("class-table"),
      html(
        "thead",
        {},
        html("tr", { class: "titles" }, html("td"), titles),
        html("tr", {}, sortingHead("Class"), heads),
      ),
      html(
        "tbody",
        {},
        shown.map((label) => classRow(label, groups)),
      ),
      ALL > 1 && html("tfoot", {}, classRow(ALL, groups)),
    );
    fill(byId("class-pager"), pager);
    byId("class-filter").textContent = filterText(labels.length);
    byId("few-note").hidden = !currentModel().rows.some((row) => row.hasFewTruths);
    byId("collapse-note").hidden = !currentModel().rows[ALL].mr2Collapses;
    classSearch.value = state.search;
    if (Number(leastTruths.value) !== state.leastTruths) leastTruths.value = state.leastTruths;
  },
);

classSearch.addEventListener("input", () => update({ search: classSearch.value, classPage: 0 }));
leastTruths.addEventListener("input", () =>
  update({ leastTruths: Number(leastTruths.value), classPage: 0 }),
);
classSearch.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  const labels = listedClasses(columnGroups().flatMap(({ columns }) => columns));
  const exact = labels.find(
    (label) => className(label).toLowerCase() === state.search.trim().toLowerCase(),
  );
  if (labels.length) chooseClass(exact ?? labels[0]);
});

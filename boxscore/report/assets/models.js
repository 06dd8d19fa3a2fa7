// Several models, each against the first.

view("models", ["stop"], () => {
  const changes = data.models.slice(1).map((model) => currentRow(model).change);
  const rows = data.models.map((model, place) => {
    const row = currentRow(model);
    return html(
      "tr",
      { "aria-current": place === state.model },
      rowHead(button(`model ${place}`, () => chooseModel(place), { class: "plain" }, model.name)),
      cell(html("b", {}, fraction(row.headline))),
      changeCells(row.change, rangeOfChanges(changes)),
      cell(
        fraction(row.bestF),
        html("span", { class: "quiet" }, ` at ${row.bestThreshold ?? "–"}`),
      ),
      ["f", "precision", "recall"].map((key) => cell(fraction(row.at[key][currentStop()]))),
    );
  });
  const atScore = (name) => [name, html("small", {}, currentScore())];
  const heads = [
    "Model",
    headlineName(),
    ...CHANGE_HEADS,
    `Best ${words.f}`,
    ...[words.f, "Precision", "Recall"].map(atScore),
  ];
  fill(byId("model-table"), table(heads, rows));
});

// The cards at the top: scores over all thresholds, and counts at the chosen one.

function card(name, value, detail, attributes = {}) {
  return html(
    "div",
    { "data-name": name, ...attributes },
    html("dt", {}, name),
    html("dd", { class: "value" }, value),
    html("dd", { class: "detail" }, detail),
  );
}

const mr2Text = (row) =>
  (row.mr2Collapses && row.mr2 === null ? "" : fraction(row.mr2)) + (row.mr2Collapses ? "†" : "");

function scoreCards(row) {
  const [voc07] = currentLadder().rows[state.label];
  const direction = words.isMissRate ? "; lower is better" : "";
  const headline = words.isMissRate ? mr2Text(row) : fraction(row.headline);
  return [
    card(headlineName(), headline, `${words.protocol}, ${words.atIous}${direction}`, {
      class: "lead",
    }),
    (words.hasSeveralIous || words.isMissRate) &&
      card(words.ap, fraction(row.ap), `${words.protocol}, ${words.atIou}`),
    voc07 &&
      words.protocol !== "voc07" &&
      card("VOC07 mAP", fraction(voc07[0]), `voc07, ${words.overlap}\u00a00.5`),
    !words.isMissRate &&
      row.mr2 !== null &&
      card("MR⁻²", mr2Text(row), `mr2, ${words.atIou}; lower is better`),
  ];
}

view("scores", [], () => {
  const row = currentRow();
  fill(byId("score-cards"), scoreCards(row));
  const basis = `${counted(row.truths, "truth")} and ${counted(row.detections, "detection")}`;
  fill(
    byId("score-basis"),
    state.label === ALL
      ? `Means over the classes that have truths, from ${basis}.`
      : `From ${basis}.`,
    row.hasFewTruths &&
      html("strong", {}, ` Fewer than ${data.fewTruths} truths are too few to trust.`),
    words.isMissRate &&
      row.mr2Collapses &&
      " † A miss rate of 0 pulls this towards 0: see the classes.",
  );
  byId("metrics").hidden = words.metrics.length < 2;
  fill(
    byId("metric-cards"),
    words.metrics.map(({ name, meaning }, n) => card(name, fraction(row.metrics[n]), meaning)),
  );
});

view("scores", ["stop"], () => {
  const at = (key) => currentRow().at[key][currentStop()];
  const [tp, fp, fn] = ["tp", "fp", "fn"].map(at);
  fill(
    byId("count-cards"),
    card(words.f, fraction(at("f")), counted(tp, "hit")),
    card("Precision", fraction(at("precision")), counted(fp, "false alarm")),
    card("Recall", fraction(at("recall")), counted(fn, "miss", "misses")),
    card("FPPI", fraction(at("fppi")), "false alarms per image"),
  );
  byId("count-basis").textContent =
    `${words.protocol}, ${words.atIou}${state.label === ALL ? ", pooled over the classes" : ""}`;
});

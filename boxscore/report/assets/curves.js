// The curves, with a point at each stop: of the chosen class, or of several classes or models.

const UNIT = [0, 1];
const COLLAPSE = " † A miss rate of 0 pulls it towards 0: see the classes.";
const seriesColour = (place) => `var(--series-${place % 7})`;

const countsText = ({ at }, n) =>
  `precision ${fraction(at.precision[n])}, recall ${fraction(at.recall[n])}, ${words.f} ${fraction(at.f[n])}`;

// `figure` is the legend's number. If `isOfMean`, that of all classes belongs to the mean curve.
const CURVES = {
  "precision-recall": {
    points: ({ at }) => [at.recall, at.precision],
    figure: (row) => fraction(row.ap),
    describe: countsText,
    isOfMean: true,
  },
  "f-score": {
    points: (row) => row.truths > 0 && [stops, row.at.f],
    figure: (row) => `${fraction(row.bestF)} at ${row.bestThreshold ?? "–"}`,
    describe: countsText,
    xAxis: { range: [Math.min(0, stops.at(-1)), Math.max(1, stops[0])] },
  },
  "miss-rate": {
    points: ({ at }) => [at.missFppi, at.missRate],
    figure: mr2Text,
    describe: ({ at }, n) =>
      `miss rate ${fraction(at.missRate[n])}, FPPI ${fraction(at.missFppi[n], 4)}, by ${words.missRateProtocol} rules`,
    isOfMean: true,
    xAxis: { range: data.fppiRange, isLog: true, shaded: [0.01, 1] },
    yAxis(lines) {
      const rates = lines.flatMap(({ x, y }) =>
        y.filter((rate, n) => rate !== null && x[n] <= data.fppiRange[1]),
      );
      return { range: [Math.max(Math.min(0.25, ...rates) * 0.8, 0.001), 1], isLog: true };
    },
  },
  roc: {
    points: ({ at, auc }) =>
      at.fpr &&
      auc !== null && [
        [...at.fpr, 1],
        [...at.tpr, 1],
      ],
    figure: (row) => fraction(row.auc),
    describe: ({ at }, n) => `TPR ${fraction(at.tpr[n])}, FPR ${fraction(at.fpr[n])}`,
    isOfMean: true,
    hasDiagonal: true,
  },
};

function lineAtStops(curve, row, look) {
  const [x, y] = curve.points(row) || [[], []];
  return {
    x,
    y,
    figure: curve.figure(row),
    marked: currentStop(),
    describe: (n) =>
      n in stops
        ? `at ${scoreText(stops[n])}: ${curve.describe(row, n)}`
        : "with every image called positive",
    choose: (n) => n in stops && chooseStop(n),
    ...look,
  };
}

/** The pooled curve, which the threshold's counts lie on, and the mean, which the score is of. */
function linesOfAll(key, model, colour, prefix = "") {
  const [curve, row, text] = [CURVES[key], model.rows[ALL], words.figures[key]];
  const pooled = lineAtStops(curve, row, { name: prefix + words.pooled, colour, kind: "bold" });
  if (!curve.isOfMean) return [pooled];
  const [x, y] = model.means[key] ?? [[], []];
  const describe = (n) =>
    `${text.y_label} ${fraction(y[n])} at ${text.x_label} ${fraction(x[n])}; it has no one score`;
  return [
    { ...pooled, figure: "" },
    { x, y, name: prefix + words.mean, figure: pooled.figure, colour, kind: "dashed", describe },
  ];
}

function linesOf(key) {
  const [curve, model] = [CURVES[key], currentModel()];
  if (hasSeveralModels) {
    const places = [
      state.model,
      ...[...data.models.keys()].filter((place) => place !== state.model),
    ];
    return places.flatMap((place) => {
      const [other, colour] = [data.models[place], seriesColour(place)];
      if (state.label === ALL) return linesOfAll(key, other, colour, `${other.name}: `);
      return lineAtStops(curve, currentRow(other), { name: other.name, colour, kind: "bold" });
    });
  }
  if (state.label !== ALL)
    return [
      lineAtStops(curve, currentRow(), {
        name: className(),
        colour: seriesColour(0),
        kind: "bold",
      }),
    ];
  const ofClass = (label, place) =>
    lineAtStops(curve, model.rows[label], {
      name: className(label),
      colour: seriesColour(place),
      kind: "thin",
    });
  return [...linesOfAll(key, model, "var(--ink)"), ...model.drawn.map(ofClass)];
}

view("curves", [], () => {
  const { drawnNote } = currentModel();
  const isSample = drawnNote && state.label === ALL && !hasSeveralModels;
  byId("drawn-note").textContent = isSample
    ? `The thin lines are ${drawnNote}; choose any class for its own.`
    : "";
});

for (const [key, text] of Object.entries(words.figures)) {
  view(key, ["stop", "width", "isPrinting"], () => {
    const [curve, lines] = [CURVES[key], linesOf(key)];
    drawChart(byId(key), {
      ...text,
      caption: text.caption + (lines.some(({ figure }) => figure.endsWith("†")) ? COLLAPSE : ""),
      lines,
      hasDiagonal: curve.hasDiagonal,
      xAxis: { label: text.x_label, range: UNIT, ...curve.xAxis },
      yAxis: { label: text.y_label, range: UNIT, ...curve.yAxis?.(lines) },
    });
  });
}

view("calibration", ["width", "isPrinting"], () => {
  const { score, precision, count, error } = currentRow().calibration;
  const describe = (n) =>
    `${counted(count[n], "detection")} with a mean score of ${fraction(score[n])}: precision ${fraction(precision[n])}`;
  drawChart(byId("calibration"), {
    title: "Calibration",
    caption: "Above the diagonal the scores are too modest, and below it too confident.",
    legend: "expected error",
    hasDiagonal: true,
    xAxis: { label: "mean score in a bin", range: UNIT },
    yAxis: { label: "share that is correct", range: UNIT },
    lines: [
      {
        name: className(),
        figure: fraction(error),
        colour: seriesColour(0),
        kind: "dots",
        x: score,
        y: precision,
        describe,
      },
    ],
  });
});

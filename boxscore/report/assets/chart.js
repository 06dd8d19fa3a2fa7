// A chart of lines that can be read with the pointer or the keyboard.
//
// A line is { name, figure, colour, kind, x, y, describe, marked, choose }. `describe(n)` words its
// point n, `marked` is the point that has a dot, and `choose(n)` acts on a click or on Enter.

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const [NARROWEST, PRINTED_WIDTH] = [200, 380];
const LEAP = 10; // points, with Shift

function drawChart(host, { title, caption, legend, xAxis, yAxis, lines, hasDiagonal }) {
  const width = chartWidth(host);
  const height = Math.round(Math.min(Math.max(width * 0.58, 240), 340));
  const { x, y, drawing } = axesOf(xAxis, yAxis, width, height);
  const traces = lines
    .map((line) => traceOf(line, x, y, xAxis))
    .filter(({ points }) => points.length);
  const readout = html("p", { class: "readout", "aria-live": "polite" });
  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      tabindex: 0,
      role: "application",
      "aria-label": title,
      "data-key": host.id,
    },
    drawing,
    hasDiagonal && svg("path", { class: "line dotted", d: `M${x(0)} ${y(0)}L${x(1)} ${y(1)}` }),
    traces.toReversed().map(drawTrace),
    !traces.length &&
      svg(
        "text",
        { x: width / 2, y: height / 2, "text-anchor": "middle" },
        "undefined for this data",
      ),
  );
  fill(
    host,
    html("h3", {}, title),
    plot,
    readout,
    traces.length > 0 && drawLegend(legend, traces),
    html("figcaption", {}, caption),
  );
  if (traces.length) followReader(plot, readout, traces);
}

const chartWidths = new Map();

/** Measuring lays the page out, so it is done once for each width of the window. */
function chartWidth(host) {
  if (state.isPrinting) return PRINTED_WIDTH;
  const key = `${host.id} ${state.width}`;
  if (!chartWidths.has(key)) {
    const { paddingLeft, paddingRight } = getComputedStyle(host);
    chartWidths.set(key, host.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight));
  }
  return Math.max(Math.round(chartWidths.get(key)), NARROWEST);
}

function traceOf(line, x, y, xAxis) {
  const isDrawn = (n) => line.x[n] !== null && line.y[n] !== null && line.x[n] <= xAxis.range[1];
  return {
    ...line,
    points: [...line.x.keys()]
      .filter(isDrawn)
      .map((n) => ({ n, x: x(line.x[n]), y: y(line.y[n]) })),
  };
}

const tenths = (pixels) => Math.round(pixels * 10) / 10;

function drawTrace({ points, colour, kind, marked }) {
  const dots = points.filter(({ n }) => n === marked || kind === "dots");
  return svg(
    "g",
    { style: `color:${colour}` },
    svg("path", {
      class: `line ${kind}`,
      d: `M${points.map(({ x, y }) => `${tenths(x)} ${tenths(y)}`).join(" ")}`,
    }),
    dots.map(({ x, y }) =>
      svg("circle", { class: "point", cx: x, cy: y, r: kind === "thin" ? 3 : 4.5 }),
    ),
  );
}

function drawLegend(title, traces) {
  const entry = ({ name, figure, colour, kind }) =>
    html(
      "li",
      {},
      html("i", { class: kind, style: `color:${colour}` }),
      html("span", {}, name),
      html("b", {}, figure),
    );
  return html(
    "div",
    { class: "legend" },
    html("p", {}, `Beside each line: ${title}`),
    html("ul", {}, traces.map(entry)),
  );
}

function followReader(plot, readout, traces) {
  const cursor = plot.appendChild(svg("circle", { class: "cursor", r: 7 }));
  const home = [
    0,
    Math.max(
      traces[0].points.findIndex(({ n }) => n === traces[0].marked),
      0,
    ),
  ];
  let [line, place] = home;

  function show([newLine, newPlace], isPointedAt = true) {
    line = (newLine + traces.length) % traces.length;
    const { name, points, describe, colour, marked } = traces[line];
    place = Math.min(Math.max(newPlace, 0), points.length - 1);
    const { n, x, y } = points[place];
    withContent(
      cursor,
      { cx: x, cy: y, style: `color:${colour}`, visibility: isPointedAt ? "visible" : "hidden" },
      [],
    );
    const hint = html("span", { class: "quiet on-screen" }, "Point at a line to read it.");
    fill(readout, isPointedAt || n === marked ? [html("b", {}, name), ` ${describe(n)}`] : hint);
  }

  function nearest(event) {
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      plot.getScreenCTM().inverse(),
    );
    const gaps = traces.map(({ points }) =>
      points.map(({ x, y }) => Math.hypot(x - pointer.x, y - pointer.y)),
    );
    const least = Math.min(...gaps.flat());
    const found = gaps.findIndex((ofLine) => ofLine.includes(least));
    return [found, gaps[found].indexOf(least)];
  }

  const choose = () => traces[line].choose?.(traces[line].points[place].n);
  plot.addEventListener("pointermove", (event) => show(nearest(event)));
  plot.addEventListener(
    "pointerleave",
    (event) => event.pointerType === "mouse" && show(home, false),
  );
  plot.addEventListener("click", (event) => {
    show(nearest(event));
    choose();
  });
  plot.addEventListener("keydown", (event) => {
    if (event.key === "Enter") choose();
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [down, along] = ARROWS[event.key];
    const { points } = traces[line];
    const rightward = points.at(-1).x >= points[0].x ? 1 : -1;
    show([line + down, place + along * rightward * (event.shiftKey ? LEAP : 1)]);
  });
  show(home, false);
}

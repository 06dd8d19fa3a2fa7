// A chart's axes. An axis is { label, range, isLog }.

const MARGIN = { left: 50, right: 14, top: 10, bottom: 42 };

function ticksOf({ range: [low, high], isLog }) {
  const tidy = (value) => Number(value.toPrecision(10));
  if (isLog) {
    const steps = high / low > 300 ? [1] : high / low > 12 ? [1, 2, 5] : [1, 2, 3, 5, 7];
    const ticks = [1e-3, 0.01, 0.1, 1, 10].flatMap((power) =>
      steps.map((step) => tidy(step * power)),
    );
    return ticks.filter((tick) => tick >= low && tick <= high);
  }
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= 6);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(tidy(high / step)) - first + 1 }, (_, n) =>
    tidy((first + n) * step),
  );
}

/** From values to pixels. What lies outside the range, such as 0 on a log axis, goes to its edge. */
function scaleOf({ range: [low, high], isLog }, start, end) {
  const warp = isLog ? Math.log : (value) => value;
  const within = (value) => Math.min(Math.max(value, low), high);
  return (value) =>
    start + ((end - start) * (warp(within(value)) - warp(low))) / (warp(high) - warp(low));
}

function axesOf(xAxis, yAxis, width, height) {
  const [left, right, top, bottom] = [
    MARGIN.left,
    width - MARGIN.right,
    MARGIN.top,
    height - MARGIN.bottom,
  ];
  const [x, y] = [scaleOf(xAxis, left, right), scaleOf(yAxis, bottom, top)];
  const text = (content, attributes) =>
    svg("text", { "text-anchor": "middle", ...attributes }, `${content}`);
  const drawing = svg(
    "g",
    { class: "axes" },
    xAxis.shaded &&
      svg("path", {
        class: "shaded",
        d: `M${x(xAxis.shaded[0])} ${top}H${x(xAxis.shaded[1])}V${bottom}H${x(xAxis.shaded[0])}`,
      }),
    ticksOf(xAxis).map((tick) => [
      svg("path", { d: `M${x(tick)} ${top}V${bottom}` }),
      text(tick, { x: x(tick), y: bottom + 17 }),
    ]),
    ticksOf(yAxis).map((tick) => [
      svg("path", { d: `M${left} ${y(tick)}H${right}` }),
      text(tick, { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }),
    ]),
    text(xAxis.label, { x: (left + right) / 2, y: height - 6 }),
    text(yAxis.label, { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }),
  );
  return { x, y, drawing };
}

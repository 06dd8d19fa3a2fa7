// Bars inside table cells, which stay legible at any width.

/** The range that holds 0 and all these values. */
function rangeOf(values) {
  const defined = values.filter((value) => value !== null);
  const [low, high] = [Math.min(0, ...defined), Math.max(0, ...defined)];
  return [low, high > low ? high : 1];
}

function span(from, to, [low, high], kind) {
  const percent = (length) => `${(100 * length) / (high - low)}%`;
  const style = `left:${percent(Math.min(from, to) - low)};width:${percent(Math.abs(to - from))}`;
  return from !== null && to !== null && html("span", { class: kind, style });
}

const track = (...spans) =>
  html("td", { class: "track" }, html("div", { "aria-hidden": true }, spans));
const bar = (from, to, range, kind = "") => track(span(from, to, range, `bar ${kind}`));

/** A change as a dot on its interval, beside a line at 0. */
function intervalBar(change, range) {
  return track(
    span(0, 0, range, "zero"),
    span(change.low, change.high, range, `whisker ${change.verdict}`),
    span(change.change, change.change, range, `dot ${change.verdict}`),
  );
}

const rangeOfChanges = (changes) =>
  rangeOf(changes.flatMap(({ low, change, high }) => [low, change, high]));

function table(heads, rows) {
  return [
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        heads.map((head) => columnHead(head)),
      ),
    ),
    html("tbody", {}, rows),
  ];
}

const changeText = ({ change, verdict }) =>
  change === null ? "–" : [signed(change), " ", html("span", { class: `tag ${verdict}` }, verdict)];

/** A change in the headline number as `diff` gives it, under `CHANGE_HEADS`. */
function changeCells(change, range) {
  if (!change) return CHANGE_HEADS.map(() => cell());
  return [cell(changeText(change)), cell(intervalText(change)), intervalBar(change, range)];
}

const CHANGE_HEADS = ["Change", "95% interval", ""];

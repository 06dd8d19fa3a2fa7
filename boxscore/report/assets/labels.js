// Naming the marks of a large picture: labels of one size at any zoom, and the mark pointed at.

const LABEL_HEIGHT = 18;
const MOST_LABELS = 150;
const REACH = 10; // how far from an outline the pointer may be, in pixels of the screen
const LABEL_ORDER = ["false", "miss", "hit", "ignored"]; // a found truth has its hit's label

const ruler = document.createElement("canvas").getContext("2d");

/** Each label takes the first free place beside its mark, and is left out if there is none. */
function drawLabels(marks, some, toScreen, [roomAcross, roomDown]) {
  ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  const rank = (mark) => LABEL_ORDER.indexOf(statusOf(marks, mark));
  const ranked = some
    .filter((mark) => rank(mark) >= 0)
    .sort((a, b) => rank(a) - rank(b) || marks.score[b] - marks.score[a]);
  const taken = [];
  const isFree = ({ x, y, width }) =>
    taken.every(
      (other) =>
        Math.abs(other.y - y) >= LABEL_HEIGHT || x >= other.x + other.width || other.x >= x + width,
    );
  for (const mark of ranked) {
    if (taken.length === MOST_LABELS) break;
    const points = strokesOf(marks, mark)
      .flat()
      .map(toScreen)
      .sort((a, b) => a[1] - b[1] || a[0] - b[0]);
    const [top, bottom] = [points[0], points.find(([, y]) => y === points.at(-1)[1])];
    const isInSight =
      top &&
      top[1] < roomDown &&
      bottom[1] > 0 &&
      points.some(([x]) => x > 0) &&
      points.some(([x]) => x < roomAcross);
    if (!isInSight) continue;
    const width = ruler.measureText(labelOf(marks, mark)).width + 8;
    const within = ([x, y]) => ({
      mark,
      width,
      x: clamp(x - 1, 0, roomAcross - width),
      y: clamp(y, 0, roomDown - LABEL_HEIGHT),
    });
    const place = [[top[0], top[1] - LABEL_HEIGHT], top, bottom].map(within).find(isFree);
    if (place) taken.push(place);
  }
  return taken.map(({ mark, x, y }) =>
    html(
      "span",
      { class: statusOf(marks, mark), style: `left:${x}px;top:${y}px` },
      labelOf(marks, mark),
    ),
  );
}

const clamp = (value, low, high) => Math.max(Math.min(value, high), low);

function gapToStroke([x, y], points) {
  const gaps = points.map(([toX, toY], n) => {
    const [fromX, fromY] = points[Math.max(n - 1, 0)];
    const [across, down] = [toX - fromX, toY - fromY];
    const along = clamp(
      ((x - fromX) * across + (y - fromY) * down) / (across ** 2 + down ** 2 || 1),
      0,
      1,
    );
    return Math.hypot(fromX + along * across - x, fromY + along * down - y);
  });
  return Math.min(...gaps);
}

/** Those whose outline is nearest, or else the smallest one that holds the point. */
function marksAt(point, marks, some, pixelsPerUnit) {
  const gaps = some.map(
    (mark) =>
      Math.min(...strokesOf(marks, mark).map((stroke) => gapToStroke(point, stroke))) *
      pixelsPerUnit,
  );
  const least = Math.min(...gaps);
  if (least <= REACH) return some.filter((_, n) => gaps[n] <= least + 1);
  const area = (mark) => boxOf(marks, mark)[2] * boxOf(marks, mark)[3];
  const holds = ([x, y, width, height]) =>
    x <= point[0] && point[0] <= x + width && y <= point[1] && point[1] <= y + height;
  return some
    .filter((mark) => holds(boxOf(marks, mark)))
    .sort((a, b) => area(a) - area(b))
    .slice(0, 1);
}

// The marks on the pictures: truths and detections, as columns sorted by picture.

const STATUS_NAMES = {
  truth: "found truth",
  hit: "hit",
  false: "false alarm",
  miss: "miss",
  ignored: "ignored",
};

for (const marks of data.marks) {
  marks.examples = exampleOrder(marks);
  marks.starts = new Array(data.pictures.length + 1).fill(0);
  for (const picture of marks.picture) marks.starts[picture + 1]++;
  for (let picture = 0; picture < data.pictures.length; picture++)
    marks.starts[picture + 1] += marks.starts[picture];
}

/** Those that may stand as examples: the never found by falling size, then all by falling score. */
function exampleOrder({ isListed, score, box }) {
  const area = (mark) => box[4 * mark + 2] * box[4 * mark + 3];
  const listed = [...isListed.keys()].filter((mark) => isListed[mark]);
  const neverFound = listed
    .filter((mark) => score[mark] === null)
    .sort((a, b) => area(b) - area(a));
  return neverFound.concat(
    listed.filter((mark) => score[mark] !== null).sort((a, b) => score[b] - score[a]),
  );
}

const kindOf = (marks, mark) => words.kinds[marks.kind[mark]];
const isTruth = (marks, mark) => kindOf(marks, mark).endsWith("truth");
const boxOf = (marks, mark) => marks.box.slice(4 * mark, 4 * mark + 4);
const isChosen = (marks, mark) => state.label === ALL || marks.label[mark] === state.label;

// For each kind of mark, its status below the threshold and above it. Null is not drawn.
const STATUSES = words.kinds.map(
  (kind) =>
    ({
      truth: ["miss", "truth"],
      "ignored truth": ["ignored", "ignored"],
      correct: [null, "hit"],
      ignored: [null, "ignored"],
    })[kind] ?? [null, "false"],
);

const statusOf = (marks, mark, stop = currentStop()) =>
  STATUSES[marks.kind[mark]][marks.firstStop[mark] <= stop ? 1 : 0];

function marksOn(marks, picture) {
  const start = marks.starts[picture];
  return Array.from({ length: marks.starts[picture + 1] - start }, (_, n) => start + n);
}

/** How many marks of the chosen class have each status on a picture. */
function tally(marks, picture) {
  const stop = currentStop();
  let [hits, falseAlarms, misses] = [0, 0, 0];
  for (let mark = marks.starts[picture]; mark < marks.starts[picture + 1]; mark++) {
    if (!isChosen(marks, mark)) continue;
    const status = statusOf(marks, mark, stop);
    if (status === "hit") hits++;
    else if (status === "false") falseAlarms++;
    else if (status === "miss") misses++;
  }
  return { hit: hits, false: falseAlarms, miss: misses };
}

const tallyText = (counts) =>
  `${counted(counts.hit, "hit")}, ${counted(counts.false, "false alarm")}, ${counted(counts.miss, "miss", "misses")}`;

/** The class that a mark shares a cell of the confusion matrix with, or the background. */
function confusedWith(marks, mark) {
  const stop = currentStop();
  return marks.mixups[mark]?.find(([first, end]) => first <= stop && stop < end)?.[2] ?? BACKGROUND;
}

function labelOf(marks, mark) {
  const name = className(marks.label[mark]);
  return isTruth(marks, mark) ? name : `${name} ${fraction(marks.score[mark])}`;
}

function reasonOf(marks, mark) {
  const [status, other, overlap] = [
    statusOf(marks, mark),
    confusedWith(marks, mark),
    marks.overlap[mark],
  ];
  if (other !== BACKGROUND)
    return `${status === "miss" ? "detected as" : "labelled"} ${className(other)}`;
  if (status === "miss")
    return marks.score[mark] === null
      ? "not found at any score"
      : `found at ${fraction(marks.score[mark])}`;
  const isOnOther = overlap !== null && marks.about[mark] !== marks.label[mark];
  const closeness =
    overlap !== null &&
    `${words.overlap} ${fraction(overlap)}${isOnOther ? ` with ${className(marks.about[mark])}` : ""}`;
  return [status === "false" && kindOf(marks, mark), closeness].filter(Boolean).join(", ");
}

function describeMark(marks, mark) {
  const reason = reasonOf(marks, mark);
  const standIn = marks.lacksOutlines && !marks.outlines[mark] ? ", drawn as its box" : "";
  return `${labelOf(marks, mark)}: ${STATUS_NAMES[statusOf(marks, mark)]}${reason && ` (${reason})`}${standIn}`;
}

/** SVG paths: the lines of its shape or else of its box, and its keypoints. */
function outlineOf(marks, mark) {
  const [x, y, width, height] = boxOf(marks, mark);
  return (
    marks.outlines[mark] ?? [
      `M${[x, y, x + width, y, x + width, y + height, x, y + height].join(" ")}Z`,
      "",
    ]
  );
}

/** Its outline as lists of points. A closed one ends on its first. */
function strokesOf(marks, mark) {
  return outlineOf(marks, mark)
    .join("")
    .split("M")
    .slice(1)
    .map((stroke) => {
      const numbers = stroke.split(" ").map(parseFloat);
      const points = numbers.flatMap((x, n) => (n % 2 ? [] : [[x, numbers[n + 1]]]));
      return stroke.endsWith("Z") ? [...points, points[0]] : points;
    });
}

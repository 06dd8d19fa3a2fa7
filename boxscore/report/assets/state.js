// What the reader has chosen, and what follows from it. The address records the choices.

const { words, stops } = data;
const ALL = data.classes.length; // the row of all the classes together
const hasSeveralModels = data.models.length > 1;

const DEFAULTS = {
  model: data.models.length - 1,
  label: data.classes.length === 1 ? 0 : ALL,
  stop: null, // until it is moved, each model has its own
  search: "",
  leastTruths: 0,
  sortBy: "",
  isRising: true,
};
const state = {
  ...DEFAULTS,
  classPage: 0,
  picturePage: 0,
  falsePage: 0,
  missPage: 0,
  examplePage: 0,
  pictureSearch: "",
  pictureOrder: "mistakes",
  cell: null, // of the confusion matrix: the truth's class and the predicted one
  hidden: [], // the kinds of mark that are switched off
  answer: "", // to what was last asked of the threshold
  isPrinting: false,
  width: 0,
};

const currentModel = () => data.models[state.model];
const currentRow = (model = currentModel()) => model.rows[state.label];
const currentLadder = () => data.ladders[state.model];
const currentStop = () => state.stop ?? currentModel().firstStop;
const currentScore = () => scoreText(stops[currentStop()]);
const headlineName = () => (state.label === ALL ? words.headline : words.classHeadline);
const className = (label = state.label) => data.classes[label] ?? "all classes";

function update(changes) {
  const changed = Object.keys(changes).filter((part) => state[part] !== changes[part]);
  Object.assign(state, changes);
  redraw(changed);
  if (changed.some((part) => part in DEFAULTS)) remember(changed.includes("label"));
}

const AFRESH = {
  picturePage: 0,
  falsePage: 0,
  missPage: 0,
  examplePage: 0,
  cell: null,
  answer: "",
};
const chooseClass = (label) => update({ ...AFRESH, label });
const chooseModel = (model) => update({ ...AFRESH, model });
const chooseStop = (stop, answer = "") => update({ stop, answer });

let remembering;

/** Choosing a class is a step that Back undoes. Browsers limit how often an address may change. */
function remember(isStep) {
  const chosen = { ...state, label: data.classes[state.label], stop: stops[state.stop] };
  const parts = Object.keys(DEFAULTS).filter((part) => state[part] !== DEFAULTS[part]);
  const address = `#${new URLSearchParams(parts.map((part) => [part, chosen[part]]))}`;
  clearTimeout(remembering);
  if (isStep) history.pushState(null, "", address);
  else remembering = setTimeout(() => history.replaceState(null, "", address), 150);
}

function recall() {
  const given = new URLSearchParams(location.hash.slice(1));
  const place = (list, value, part) =>
    list.includes(value) ? list.indexOf(value) : DEFAULTS[part];
  const number = (part) => parseFloat(given.get(part));
  clearTimeout(remembering);
  Object.assign(state, AFRESH, {
    model: place([...data.models.keys()], number("model"), "model"),
    label: place(data.classes, given.get("label"), "label"),
    stop: place(stops, number("stop"), "stop"),
    search: given.get("search") ?? "",
    leastTruths: number("leastTruths") || 0,
    sortBy: given.get("sortBy") ?? "",
    isRising: given.get("isRising") !== "false",
  });
  draw(views);
}

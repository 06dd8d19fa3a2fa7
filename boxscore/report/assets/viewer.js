// One picture at full size, once for each model, with one zoom for them all.

const viewer = byId("viewer");
const MOST_ZOOM = 40;
const ZOOM_STEP = 1.5;
const PAN_STEP = 60; // pixels of the screen

// A sight is { picture, subject }, where the subject is a mark of the current model, or undefined.
const viewing = { sights: [], place: 0, zoom: 1, middle: [0, 0], panels: [] };
const currentSight = () => viewing.sights[viewing.place];
const viewedWindow = () => data.pictures[currentSight().picture].window;

function openViewer(sights, place) {
  Object.assign(viewing, { sights, place: (place + sights.length) % sights.length });
  const { subject } = currentSight();
  const [x, y, width, height] =
    subject === undefined ? viewedWindow() : windowAround(data.marks[state.model], subject);
  const closeness = Math.min(viewedWindow()[2] / width, viewedWindow()[3] / height);
  Object.assign(viewing, {
    middle: [x + width / 2, y + height / 2],
    zoom: clamp(closeness / 2, 1, MOST_ZOOM),
  });
  if (!viewer.open) viewer.showModal();
  drawViewer();
}

function drawViewer() {
  const { picture } = currentSight();
  const { name, isWhole } = data.pictures[picture];
  byId("viewer-name").textContent = name;
  byId("viewer-place").textContent =
    `${whole(viewing.place + 1)} of ${whole(viewing.sights.length)}`;
  byId("viewer-note").textContent = isWhole ? "" : `This is a crop. ${data.otherPicturesNote}`;
  const extras = [
    drawSwitch("labels", "labels", "viewer"),
    state.label !== DEFAULTS.label && drawSwitch("others", "other classes", "viewer"),
  ];
  fill(byId("viewer-switches"), drawSwitches("viewer"), extras);
  viewing.panels = data.models.map((_, model) => drawPanel(model));
  fill(
    byId("viewer-panels"),
    viewing.panels.map(({ figure }) => figure),
  );
  moveView(viewing.zoom, viewing.middle);
}

function drawPanel(model) {
  const { picture, subject } = currentSight();
  const marks = data.marks[model];
  const isWanted = (mark) => isChosen(marks, mark) || !state.hidden.includes("others");
  const some = marksOn(marks, picture).filter(
    (mark) => isWanted(mark) && isSwitchedOn(marks, mark),
  );
  const scene = drawScene(picture, marks, some);
  const [pointed, labels, readout] = [
    svg("g"),
    html("div", { class: "labels" }),
    html("p", { class: "readout" }),
  ];
  const stage = html("div", { class: "stage" }, scene, labels);
  scene.append(pointed);

  function point(at) {
    fill(
      pointed,
      at.map((mark) => drawMarks(marks, [mark], `${statusOf(marks, mark)} pointed`)),
    );
    fill(
      readout,
      at.map((mark) => describeMark(marks, mark)).join("; ") ||
        "Point at an outline to see what it is.",
    );
  }

  const pointAt = (event) => point(marksAt(imagePoint(scene, event), marks, some, pixelsPerUnit()));
  stage.addEventListener("pointermove", (event) => event.buttons || pointAt(event));
  stage.addEventListener("pointerdown", pointAt);
  followGestures(stage, scene);
  point(model === state.model && some.includes(subject) ? [subject] : []);
  const counts =
    data.pictures[picture].isWhole && ` ${className()}: ${tallyText(tally(marks, picture))}`;
  const caption = html(
    "figcaption",
    {},
    hasSeveralModels && html("b", {}, data.models[model].name),
    counts,
  );
  return { figure: html("figure", {}, caption, stage, readout), stage, scene, labels, marks, some };
}

const stageSize = () => [viewing.panels[0].stage.clientWidth, viewing.panels[0].stage.clientHeight];
const pixelsPerUnit = () =>
  Math.min(...stageSize().map((side, axis) => side / viewedWindow()[axis + 2])) * viewing.zoom;

function imagePoint(scene, { clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(scene.getScreenCTM().inverse());
  return [x, y];
}

/** The view stays on the picture. */
function moveView(zoom, middle) {
  viewing.zoom = clamp(zoom, 1, MOST_ZOOM);
  const [scale, size, window] = [pixelsPerUnit(), stageSize(), viewedWindow()];
  const reach = size.map((side) => side / scale);
  viewing.middle = middle.map((value, axis) => {
    const inset = Math.min(reach[axis], window[axis + 2]) / 2;
    return clamp(value, window[axis] + inset, window[axis] + window[axis + 2] - inset);
  });
  const corner = viewing.middle.map((value, axis) => value - reach[axis] / 2);
  const toScreen = (point) => point.map((value, axis) => (value - corner[axis]) * scale);
  for (const { scene, labels, marks, some } of viewing.panels) {
    scene.setAttribute("viewBox", [...corner, ...reach].join(" "));
    fill(labels, !state.hidden.includes("labels") && drawLabels(marks, some, toScreen, size));
  }
}

/** `fixed` is the point of the image that stays where it is. */
function zoomBy(factor, fixed = viewing.middle) {
  const zoom = clamp(viewing.zoom * factor, 1, MOST_ZOOM);
  moveView(
    zoom,
    viewing.middle.map(
      (value, axis) => fixed[axis] + ((value - fixed[axis]) * viewing.zoom) / zoom,
    ),
  );
}

const panBy = (pixels) =>
  moveView(
    viewing.zoom,
    viewing.middle.map((value, axis) => value + pixels[axis] / pixelsPerUnit()),
  );

/** The wheel and two fingers zoom, and dragging pans. */
function followGestures(stage, scene) {
  const fingers = new Map();
  const gap = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomBy(ZOOM_STEP ** clamp(-event.deltaY / 100, -1, 1), imagePoint(scene, event));
  });
  stage.addEventListener("pointerdown", (event) => {
    stage.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, event);
  });
  stage.addEventListener("lostpointercapture", (event) => fingers.delete(event.pointerId));
  stage.addEventListener("pointermove", (event) => {
    const before = fingers.get(event.pointerId);
    if (!before) return;
    const other = [...fingers.values()].find((finger) => finger !== before);
    if (other) zoomBy(gap(event, other) / (gap(before, other) || 1), imagePoint(scene, other));
    else panBy([before.clientX - event.clientX, before.clientY - event.clientY]);
    fingers.set(event.pointerId, event);
  });
}

const VIEWER_ACTIONS = {
  previous: () => openViewer(viewing.sights, viewing.place - 1),
  next: () => openViewer(viewing.sights, viewing.place + 1),
  closer: () => zoomBy(ZOOM_STEP),
  further: () => zoomBy(1 / ZOOM_STEP),
  fit: () => zoomBy(0),
  close: () => viewer.close(),
};
const VIEWER_KEYS = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  "+": "closer",
  "=": "closer",
  "-": "further",
  0: "fit",
};

for (const control of viewer.querySelectorAll("[data-action]")) {
  control.addEventListener("click", VIEWER_ACTIONS[control.dataset.action]);
}
viewer.addEventListener("keydown", (event) => {
  if (event.target.type === "range" || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.shiftKey && event.key in ARROWS)
    panBy(ARROWS[event.key].toReversed().map((way) => way * PAN_STEP));
  else VIEWER_ACTIONS[VIEWER_KEYS[event.key]]?.();
});

view("viewer", ["stop", "hidden", "width"], () => viewer.open && drawViewer());

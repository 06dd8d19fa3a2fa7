// The parts of the page that follow the state. Those in sight are drawn first, so that a click is
// answered at once.

const views = [];
const stale = new Set();
const inSight = new Set();
const PAUSE = 60; // milliseconds without a change, after which the others are drawn
let waiting;

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries)
    inSight[isIntersecting ? "add" : "delete"](target);
  drawInSight();
});

/** If the page has that `id`, `render` follows the model, the class and these parts of the state. */
function view(id, parts, render) {
  const host = byId(id);
  if (!host) return;
  views.push({ host, parts: ["model", "label", ...parts], render });
  watcher.observe(host);
}

function redraw(changed) {
  for (const one of views) if (one.parts.some((part) => changed.includes(part))) stale.add(one);
  drawInSight();
}

const drawInSight = () =>
  draw([...stale].filter(({ host }) => inSight.has(host) || state.isPrinting));

function draw(some, pause = PAUSE) {
  const focused = document.activeElement?.dataset.key;
  for (const one of some) {
    stale.delete(one);
    one.render();
  }
  if (focused)
    document.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  document.body.ariaBusy = stale.size > 0;
  clearTimeout(waiting);
  if (stale.size) waiting = setTimeout(() => draw([...stale].slice(0, 1), 0), pause);
}

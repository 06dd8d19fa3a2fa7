// A picture with marks on it, and the switches that say which marks.

const addresses = byId("addresses").textContent.split(" ");
const loadedAddresses = new Map();

/** A browser decodes an embedded picture anew for each element, unless it has a short address. */
function addressOf(picture) {
  const address = addresses[picture];
  if (!address.startsWith("data:")) return address;
  if (!loadedAddresses.has(picture)) {
    const bytes = bytesOf(address.slice(address.indexOf(",") + 1));
    loadedAddresses.set(picture, URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" })));
  }
  return loadedAddresses.get(picture);
}

function isSwitchedOn(marks, mark) {
  const status = statusOf(marks, mark);
  return status !== null && !state.hidden.includes(status);
}

/** Marks of one status as one path, on a dark edge that sets it off from any picture. */
function drawMarks(marks, some, status) {
  const outlines = some.map((mark) => outlineOf(marks, mark));
  const [lines, joints] = [0, 1].map((part) => outlines.map((outline) => outline[part]).join(""));
  return svg(
    "g",
    { class: `marks ${status}`, "data-count": some.length },
    svg("path", { class: "edge", d: lines }),
    svg("path", { class: "lines", d: lines }),
    joints && [
      svg("path", { class: "edge joints", d: joints }),
      svg("path", { class: "joints", d: joints }),
    ],
  );
}

/** `window` is the part of the image to show, as x, y, width and height. */
function drawScene(picture, marks, some, window = data.pictures[picture].window) {
  const {
    name,
    window: [x, y, width, height],
  } = data.pictures[picture];
  const onerror = (event) => event.target.closest("figure")?.classList.add("unreadable");
  const layers = ["ignored", "truth", "hit", "miss", "false"].map((status) => {
    const own = some.filter((mark) => statusOf(marks, mark) === status);
    return own.length > 0 && drawMarks(marks, own, status);
  });
  return svg(
    "svg",
    { class: "scene", viewBox: window.join(" "), role: "img", "aria-label": name },
    svg("image", {
      href: addressOf(picture),
      x,
      y,
      width,
      height,
      preserveAspectRatio: "none",
      onerror,
    }),
    layers,
  );
}

/** A square round a mark, with some of its surroundings, as far as the picture reaches. */
function windowAround(marks, mark) {
  const { isWhole, window } = data.pictures[marks.picture[mark]];
  if (!isWhole) return window;
  const [x, y, width, height] = boxOf(marks, mark);
  const side = Math.max(Math.max(width, height) * data.crop.margin, data.crop.smallest);
  const along = (middle, room) => [
    Math.max(Math.min(middle - side / 2, room - side), 0),
    Math.min(side, room),
  ];
  const [[left, across], [top, down]] = [
    along(x + width / 2, window[2]),
    along(y + height / 2, window[3]),
  ];
  return [left, top, across, down];
}

function drawSwitch(key, text, place) {
  const isOn = !state.hidden.includes(key);
  const onchange = () =>
    update({
      hidden: isOn ? [...state.hidden, key] : state.hidden.filter((other) => other !== key),
    });
  const box = html("input", {
    type: "checkbox",
    checked: isOn,
    onchange,
    "data-key": `switch ${place} ${key}`,
  });
  return html("label", { class: `switch ${key}` }, box, key in STATUS_NAMES && html("i"), text);
}

function drawSwitches(place) {
  const names = {
    hit: "hits",
    false: "false alarms",
    miss: "misses",
    truth: "found truths",
    ignored: "ignored",
  };
  return Object.entries(names).map(([status, text]) => drawSwitch(status, text, place));
}

// Making elements. Strings become text nodes, so a class's or a file's name is never markup.

const byId = (id) => document.getElementById(id);

function withContent(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false)
      element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened, and null, false and "" are left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function html(tag, attributes = {}, ...children) {
  return withContent(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return withContent(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

/** A button that keeps the keyboard's focus when it is drawn anew under the same `key`. */
function button(key, onclick, attributes, ...children) {
  return html("button", { type: "button", "data-key": key, onclick, ...attributes }, children);
}

const rowHead = (...children) => html("th", { scope: "row" }, children);
const columnHead = (...children) => html("th", { scope: "col" }, children);
const cell = (...children) => html("td", {}, children);

/** One page of `items`, and the buttons that lead to the others. */
function paged(items, size, stateKey) {
  const last = Math.max(Math.ceil(items.length / size) - 1, 0);
  const page = Math.min(state[stateKey], last);
  const shown = items.slice(page * size, (page + 1) * size);
  const turn = (text, to) => {
    const isThere = to >= 0 && to <= last;
    return button(
      stateKey + text,
      () => isThere && update({ [stateKey]: to }),
      { "aria-disabled": !isThere },
      text,
    );
  };
  const place = `${whole(page * size + 1)} to ${whole(page * size + shown.length)} of ${whole(items.length)}`;
  return {
    shown,
    pager: last > 0 && [
      turn("Previous", page - 1),
      html("span", {}, place),
      turn("Next", page + 1),
    ],
  };
}

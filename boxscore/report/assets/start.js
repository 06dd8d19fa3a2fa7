// Draw everything, and follow the window.

addEventListener("popstate", () => {
  viewer.close();
  recall();
});
addEventListener("resize", () => update({ width: innerWidth }));
addEventListener("beforeprint", () => update({ isPrinting: true }));
addEventListener("afterprint", () => update({ isPrinting: false }));

document.body.classList.add("ready");
state.width = innerWidth;
recall();

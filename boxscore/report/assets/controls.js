// The bar that chooses the model and the class, and says what is chosen.

const classChoice = byId("class-choice");
const labelsByName = [...data.classes.keys()].sort((a, b) =>
  compareNames(className(a), className(b)),
);

fill(
  classChoice,
  data.classes.length !== 1 && html("option", { value: ALL }, "All classes"),
  labelsByName.map((label) => html("option", { value: label }, className(label))),
);
classChoice.addEventListener("change", () => chooseClass(Number(classChoice.value)));
byId("all-classes").addEventListener("click", () => chooseClass(ALL));

const modelChoice = byId("model-choice");
fill(
  modelChoice,
  data.models.map((model, value) => html("option", { value }, model.name)),
);
modelChoice.addEventListener("change", () => chooseModel(Number(modelChoice.value)));

view("controls", [], () => {
  classChoice.value = state.label;
  modelChoice.value = state.model;
  byId("all-classes").hidden = state.label === DEFAULTS.label;
  const scope = hasSeveralModels ? `${currentModel().name}, ${className()}` : className();
  for (const element of document.querySelectorAll(".scope")) element.textContent = scope;
  for (const element of document.querySelectorAll(".class-scope"))
    element.textContent = className();
});

for (const link of document.querySelectorAll("[data-section]")) {
  link.addEventListener("click", () => byId(link.dataset.section).scrollIntoView());
}

byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme
    ? root.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
});

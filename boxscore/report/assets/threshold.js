// Moving the score threshold. It rests only on stops, for which Python has counted.

const DEMAND_WORDS = { precision: "precision ≥", recall: "recall ≥", fppi: "FPPI ≤" };
const sliders = document.querySelectorAll(".slider");
const typedThreshold = byId("threshold");
const [demandKey, demandBound] = [byId("demand-key"), byId("demand-bound")];

for (const slider of sliders) {
  slider.max = stops.length - 1;
  slider.addEventListener("input", () => chooseStop(slider.max - slider.value));
}

typedThreshold.addEventListener("change", () => {
  const typed = typedThreshold.valueAsNumber;
  const gaps = stops.map((threshold) => Math.abs(threshold - typed));
  const stop = Number.isNaN(typed) ? currentStop() : gaps.indexOf(Math.min(...gaps));
  typedThreshold.value = stops[stop];
  const isMoved = Math.min(...gaps) > 0;
  chooseStop(
    stop,
    isMoved ? `${stops[stop]} is the nearest threshold to ${typed} that this page holds.` : "",
  );
});

byId("best-threshold").addEventListener("click", () => {
  const { bestStop, bestThreshold } = currentRow();
  if (bestStop === null) return update({ answer: `${words.f} has no peak for ${className()}.` });
  const among = stops[bestStop] === bestThreshold ? "" : " among this page's thresholds";
  chooseStop(bestStop, `${words.f} of ${className()} is highest at ${stops[bestStop]}${among}.`);
});

byId("demand").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = demandKey.value;
  const bounds = data.demands[key];
  const typed = demandBound.valueAsNumber;
  // Between two bounds, the stricter one is taken.
  const place =
    key === "fppi" ? bounds.findLastIndex((b) => b <= typed) : bounds.findIndex((b) => b >= typed);
  if (place < 0) return update({ answer: `Give a value from ${bounds[0]} to ${bounds.at(-1)}.` });
  const stop = currentRow().stopsUnder[key][place];
  const demand = `${DEMAND_WORDS[key]} ${bounds[place]} for ${className()}`;
  if (stop < 0) update({ answer: `None of this page's thresholds gives ${demand}.` });
  else chooseStop(stop, `Of this page's thresholds, ${stops[stop]} is the best with ${demand}.`);
});

demandKey.addEventListener(
  "change",
  () => (demandBound.value = demandKey.value === "fppi" ? 0.1 : 0.9),
);

view("controls", ["stop", "answer"], () => {
  const threshold = stops[currentStop()];
  for (const slider of sliders) {
    slider.value = slider.max - currentStop();
    slider.setAttribute("aria-valuetext", threshold);
  }
  typedThreshold.value = threshold;
  for (const element of document.querySelectorAll(".at-score"))
    element.textContent = currentScore();
  const isAtPeak = state.stop === null && threshold === currentModel().rows[ALL].bestThreshold;
  const peak = `The threshold starts where ${words.f} of all classes together is highest.`;
  byId("answer").textContent = state.answer || (isAtPeak ? peak : "");
});

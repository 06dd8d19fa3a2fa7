// Whole pictures, the worst for the chosen class first.

const PICTURES_A_PAGE = 12;
const wholePictures = [...data.pictures.keys()].filter((picture) => data.pictures[picture].isWhole);
const mistakesIn = (counts) => counts.false + counts.miss;

function listedPictures() {
  const entries = wholePictures
    .filter((picture) => matches(data.pictures[picture].name, state.pictureSearch))
    .map((picture) => ({ picture, counts: tally(data.marks[state.model], picture) }))
    .filter(({ counts }) => state.label === DEFAULTS.label || Object.values(counts).some(Boolean));
  if (state.pictureOrder === "name") {
    return entries.sort((a, b) =>
      compareNames(data.pictures[a.picture].name, data.pictures[b.picture].name),
    );
  }
  for (const entry of entries) {
    const ofModels = () => data.marks.map((marks) => mistakesIn(tally(marks, entry.picture)));
    entry.weight =
      state.pictureOrder === "mistakes"
        ? mistakesIn(entry.counts)
        : Math.max(...ofModels()) - Math.min(...ofModels());
  }
  return entries.sort((a, b) => b.weight - a.weight);
}

function coverageText(entries) {
  const sum = (status) => entries.reduce((total, { counts }) => total + counts[status], 0);
  const [fp, fn] = ["fp", "fn"].map((key) => currentRow().at[key][currentStop()]);
  const named = state.pictureSearch.trim() && ` with “${state.pictureSearch.trim()}” in the name`;
  return (
    `Listed: ${whole(entries.length)} of the ${counted(data.imageCount, "image")}${named}, with ` +
    `${whole(sum("false"))} of the ${counted(fp, "false alarm")} and ${whole(sum("miss"))} of the ` +
    `${counted(fn, "miss", "misses")} of ${className()} at ${currentScore()}. ` +
    data.otherPicturesNote
  );
}

view("gallery", ["stop", "hidden", "picturePage", "pictureSearch", "pictureOrder"], () => {
  const marks = data.marks[state.model];
  const entries = listedPictures();
  const { shown, pager } = paged(entries, PICTURES_A_PAGE, "picturePage");
  const cards = shown.map((entry) => {
    const { picture, counts } = entry;
    const some = marksOn(marks, picture).filter(
      (mark) => isChosen(marks, mark) && isSwitchedOn(marks, mark),
    );
    const opener = button(
      `picture ${picture}`,
      () => openViewer(entries, entries.indexOf(entry)),
      {},
      drawScene(picture, marks, some),
    );
    return html(
      "figure",
      {},
      opener,
      html(
        "figcaption",
        {},
        html("b", {}, data.pictures[picture].name),
        html("span", {}, tallyText(counts)),
      ),
    );
  });
  fill(byId("picture-cards"), cards);
  fill(byId("picture-pager"), pager);
  fill(byId("picture-switches"), drawSwitches("gallery"));
  byId("coverage").textContent = coverageText(entries);
});

byId("picture-search")?.addEventListener("input", (event) =>
  update({ pictureSearch: event.target.value, picturePage: 0 }),
);
byId("picture-order")?.addEventListener("change", (event) =>
  update({ pictureOrder: event.target.value, picturePage: 0 }),
);

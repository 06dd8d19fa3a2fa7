// The score taken apart: by kind of error, by rule, and by slice.

const explained = (name, meaning) => rowHead(name, html("small", {}, meaning));

view("errors", [], () => {
  const { count, cost } = currentRow().errors;
  const rows = words.errors.map(([kind, meaning], n) =>
    html(
      "tr",
      {},
      explained(kind, meaning),
      cell(whole(count[n])),
      cell(signed(cost[n])),
      bar(0, cost[n], rangeOf(cost), "worse"),
    ),
  );
  fill(byId("error-table"), table(["Kind", "Count", `${words.ap} gained if mended`, ""], rows));
});

view("errors", [], () => {
  const { steps, note, summary } = currentLadder();
  const ladder = currentLadder().rows[state.label];
  const range = rangeOf(ladder.map(([value]) => value));
  const rows = steps.map(([step, meaning], n) => {
    const [value, change] = ladder[n];
    const drawn = n
      ? bar(
          ladder[n - 1][0],
          value,
          range,
          change > 0 ? "better" : change < 0 ? "worse" : "unclear",
        )
      : bar(0, value, range);
    return html(
      "tr",
      {},
      explained(step, meaning),
      cell(fraction(value)),
      cell(n > 0 && signed(change)),
      drawn,
    );
  });
  fill(byId("ladder-table"), rows.length > 0 && table(["Step", "AP", "Change", ""], rows));
  byId("ladder-note").textContent = (state.label === ALL && summary) || note;
});

view("slices", [], () => {
  const { slices, headline, truths } = currentRow();
  const changes = slices.map(({ change }) => change).filter(Boolean);
  const range = rangeOf([headline, ...slices.map((slice) => slice.headline)]);
  const sliceRow = (name, images, slice, kind) =>
    html(
      "tr",
      {},
      rowHead(name, slice.truths < data.fewTruths && html("span", { class: "few" }, "\u00a0*")),
      cell(whole(images)),
      cell(whole(slice.truths)),
      cell(html("b", {}, fraction(slice.headline))),
      track(span(0, slice.headline, range, `bar ${kind}`), span(headline, headline, range, "zero")),
      changes.length > 0 &&
        changeCells(slice.change, rangeOfChanges([...changes, currentRow().change])),
    );
  const rows = data.slices.map(({ name, images }, n) => sliceRow(name, images, slices[n], ""));
  fill(
    byId("slice-table"),
    table(
      ["Slice", "Images", "Truths", headlineName(), "", ...(changes.length ? CHANGE_HEADS : [])],
      rows,
    ),
    html(
      "tfoot",
      {},
      sliceRow(
        "all",
        data.imageCount,
        { truths, headline, change: currentRow().change },
        "unclear",
      ),
    ),
  );
});

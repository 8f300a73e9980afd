// The tables that compare samples: all of them, those that stand out, their ages and their populations.

function listSamples() {
  const table = new DataTable({
    columns: data.samples.columns.filter(({ listed }) => listed),
    rows: samples,
    label: "Samples",
    cells: { sample: sampleLink, f_low: intervalOfF },
    sortBy: data.isSmall ? null : "f_realised",
    isChosen: (sample) => sample === sheet?.sample,
  });
  byId("sample-table").append(table.element);
  byId("search").addEventListener("input", ({ target }) => table.list(searchSamples(target.value)));
  byId("search").addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && table.rows.length) goTo({ ...sampleFields(table.rows[0]), show: "sample" });
  });
  for (const [id, step] of [
    ["previous-sample", -1],
    ["next-sample", 1],
  ]) {
    byId(id).addEventListener("click", () => {
      const { rows } = table;
      const place = rows.indexOf(readAddress().sample);
      const next = place < 0 ? rows[0] : rows.at((place + step) % rows.length);
      if (next) goTo({ ...sampleFields(next), show: "sample" }).then(() => byId(id).focus({ preventScroll: true }));
    });
  }
  return table;
}

// The samples that have each of the typed words at the start of a word of their own, so that "affected" does not find
// "unaffected". If none has, those whose name holds the text anywhere.
function searchSamples(text) {
  const keys = data.samples.columns.filter(({ kind }) => kind === "text").map(({ key }) => key);
  const sought = text.trim().toLowerCase();
  const words = sought.split(/\s+/);
  const found = samples.filter((sample) => {
    const own = keys
      .map((key) => sample[key] ?? "")
      .join("\t")
      .toLowerCase();
    return words.every((word) => beginsWordIn(own, word));
  });
  return found.length ? found : samples.filter((sample) => sample.sample.toLowerCase().includes(sought));
}

function beginsWordIn(text, word) {
  const letter = /\p{L}/u;
  if (!letter.test(word.charAt(0))) return text.includes(word);
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
    if (!letter.test(text.charAt(at - 1))) return true;
  }
  return false;
}

function reasonsOf(sample) {
  return data.secondLook.flatMap(({ rows, reasons }) => reasons.filter((_, index) => rows[index] === sample.row));
}

// A table for each kind of reason, so that a common kind cannot bury a rare one.
function listSecondLook() {
  for (const { title, rows, reasons } of data.secondLook) {
    const table = new DataTable({
      columns: [
        { key: "sample", heading: "Sample", kind: "text", meaning: "" },
        { key: "reason", heading: "Why", kind: "text", meaning: "" },
      ],
      rows: rows.map((row, index) => ({ ...samples[row], reason: reasons[index] })),
      label: title,
      cells: { sample: sampleLink },
      pageSize: 5,
    });
    byId("second-look").append(html("h4", {}, `${title} (${format(rows.length)})`), table.element);
  }
}

// Every sample's shares by age. A cell is shaded by its share, on one scale for all.
function listAges() {
  const { columns, values } = data.shares.find(({ name }) => name === "ages");
  const rows = toRows(values).map((shares, row) => ({ ...samples[row], ...shares }));
  const highest = columns.reduce(
    (most, { key }) => values[key].reduce((one, other) => Math.max(one, other), most),
    0.001,
  );
  const cells = { sample: sampleLink };
  for (const { key, kind } of columns) {
    cells[key] = (row) =>
      html("span", { class: "shaded", style: `--share: ${row[key] / highest}` }, format(row[key], kind));
  }
  const first = data.samples.columns.filter(({ key }) => ["sample", "population", "f_realised"].includes(key));
  const table = new DataTable({
    columns: [...first, ...columns],
    rows,
    label: "HBD by age",
    cells,
    sortBy: "f_realised",
    pageSize: 20,
  });
  byId("age-table").append(table.element);
}

function listPopulations() {
  const { columns, values } = data.populations;
  const cells = {};
  for (const { key, kind } of columns.filter((column) => `${column.key}_sd` in values)) {
    cells[key] = (row) =>
      row[`${key}_sd`] === null ? null : `${format(row[key], kind)} ± ${format(row[`${key}_sd`], kind)}`;
  }
  byId("population-table").append(
    new DataTable({ columns, rows: toRows(values), label: "Populations", cells, pageSize: 15 }).element,
  );
}

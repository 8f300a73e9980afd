// What `hbdseg disomy` found.

const disomies = data.trios ? toRows(data.trios.stretches.values) : [];
const trios = data.trios ? toRows(data.trios.families.values) : [];

function listTrios() {
  const child = (row) => (row.row < 0 ? null : sampleLink(samples[row.row])); // the fit may lack a child
  if (disomies.length) {
    const cells = { sample: child, place: (found) => positionElement(found, samples[found.row]) };
    byId("disomy-table").append(
      stretchTable(disomies, { columns: data.trios.stretches.columns, label: "Disomies", cells }).element,
    );
  }
  const table = new DataTable({
    columns: data.trios.families.columns,
    rows: trios,
    label: "Trios",
    cells: { sample: child },
    under: ({ note }) => (note === "." ? null : html("div", { class: "note" }, note)),
  });
  byId("trio-table").append(table.element);
}

// A lone sample's are already among the findings at the top.
function trioFindingsOf(sample) {
  if (samples.length === 1) return [];
  return trios.find(({ row }) => row === sample.row)?.findings ?? [];
}

function disomiesOf(sample) {
  return disomies.filter(({ row }) => row === sample.row);
}

// A track for each kind that the sample has in view.
function disomyTracks(scale, sample) {
  const byKind = groupBy(disomiesOf(sample), ({ finding }) => finding);
  return [...byKind].map(([title, found]) => stretchTrack(scale, "disomy", title, found));
}

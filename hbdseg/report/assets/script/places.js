// Stretches of the genome: reading and writing them, and listing their genes.

const NARROWEST_VIEW = 20_000; // base pairs

function wholeContig(contig) {
  return { contig, start: 0, end: contigs[contig].length };
}

function isSameStretch(one, other) {
  return one.contig === other.contig && one.start === other.start && one.end === other.end;
}

// The nearest stretch that can be drawn: inside its contig, and not too narrow.
function fitToContig({ contig, start, end }) {
  const { length } = contigs[contig];
  const width = Math.round(Math.min(Math.max(end - start, NARROWEST_VIEW), length));
  const first = Math.min(Math.max(Math.round((start + end - width) / 2), 0), length - width);
  return { contig, start: first, end: first + width };
}

// A stretch with enough on each side to judge its ends by.
function withMargins({ contig, start, end }) {
  const margin = Math.max((end - start) / 3, 250_000);
  return fitToContig({
    contig,
    start: Math.max(start - margin, 0),
    end: Math.min(end + margin, contigs[contig].length),
  });
}

// A range such as "1,001-2,000", or one position, as a stretch of a contig. Null if the text is neither.
function parseRange(contig, text) {
  const found = /^(\d+)(?:[-–](\d+))?$/.exec((text ?? "").replace(/[,\s]/g, ""));
  if (!found) return null;
  const start = Number(found[1]) - 1;
  const end = Number(found[2] ?? found[1]);
  return start < end && start < contigs[contig].length ? { contig, start, end } : null;
}

// The stretch that a reader typed: a contig, a position on one, or a gene. Null if there is none such.
function findPlace(text) {
  const plain = (name) => name.trim().toLowerCase().replace(/^chr/, "");
  const contigCalled = (name) => contigs.findIndex((contig) => plain(contig.name) === plain(name));
  if (contigCalled(text) >= 0) return wholeContig(contigCalled(text));
  const colon = text.lastIndexOf(":");
  const contig = colon > 0 ? contigCalled(text.slice(0, colon)) : -1;
  if (contig >= 0) return parseRange(contig, text.slice(colon + 1));
  return genesOn.flat().find((gene) => gene.name.toLowerCase() === text.trim().toLowerCase()) ?? null;
}

// As genome browsers take it: from the first base to the last, counting from 1.
function positionText({ contig, chrom, start, end }) {
  const last = end - start > 1 ? `-${format(end)}` : "";
  return `${chrom ?? contigs[contig].name}:${format(start + 1)}${last}`;
}

// A position as plain text that one click selects, with a button that copies it and a link that zooms to it.
function positionElement(stretch, sample = null) {
  const text = html("span", { class: "position" }, positionText(stretch));
  const copy = html("button", { type: "button", "aria-label": `Copy ${text.textContent}` }, "Copy");
  copy.addEventListener("click", () => {
    getSelection().selectAllChildren(text);
    // Unlike navigator.clipboard, this also works on a page that is served without https.
    if (document.execCommand("copy")) copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  let view = null;
  if (stretch.contig >= 0) {
    // a candidate may lie on a contig that the fit did not analyse, such as a male's X
    view = link("View", { ...(sample && sampleFields(sample)), ...zoomFields(stretch) });
    view.ariaLabel = `View ${text.textContent}`;
  }
  return html("span", { class: "place" }, text, html("span", { class: "actions screen-only" }, view, copy));
}

function genesIn(stretch) {
  return genesOn[stretch.contig].filter((gene) => overlaps(gene, stretch));
}

// All of these names, after any that are in the panel. A long list starts folded, except on paper.
function geneList(names, mostUnfolded = 12) {
  if (!names.length) return html("div", { class: "genes" }, "No genes");
  const inPanel = names.filter((name) => panel.has(name));
  const heading = [counted(names.length, "gene")];
  if (inPanel.length) heading.push("; in the gene list: ", html("mark", {}, inPanel.join(", ")));
  else if (panel.size) heading.push("; none in the gene list");
  const list = html("details", { class: "genes" }, html("summary", {}, ...heading), html("p", {}, names.join(", ")));
  list.open = names.length <= mostUnfolded;
  return list;
}

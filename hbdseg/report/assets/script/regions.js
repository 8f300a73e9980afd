// What `hbdseg map` found: its regions, each with its genes and candidates, and in a family the relatives stacked.

const UNFOLDED_REGIONS = 3;
const BEST_CANDIDATES = 5;
const CANDIDATES_BEFORE_APPENDIX = 25; // of each table, on paper

async function showMapping() {
  const regions = toRows(data.mapping.regions.values);
  const candidates = data.mapping.candidates ? toRows(data.mapping.candidates.values) : null;
  const relatives = data.mapping.relatives.map((row) => samples[row]);
  await Promise.all(relatives.map(unpackTracks));
  const parts = relatives.length ? familyMapping(regions, candidates, relatives) : plainMapping(regions, candidates);
  byId("mapping-body").append(...parts);
}

// For one patient or a cohort: a table of the candidates, and one of the regions with their genes.
function plainMapping(regions, candidates) {
  const parts = [];
  if (candidates?.length) parts.push(...headedCandidates("Candidate variants", candidates));
  if (regions.length)
    parts.push(
      html("h3", {}, "Regions"),
      regionTable(regions, ({ genes }) => genes && geneList(genes)),
    );
  return parts.length ? parts : [html("p", {}, "None.")];
}

// For a family: a card for each region. The best candidates come before them, unless the first card has them all.
// If the very first lies in no region, as an X-linked one does, all such come before the regions too.
function familyMapping(regions, candidates, relatives) {
  if (!regions.length) return plainMapping(regions, candidates);
  const best = candidates?.slice(0, BEST_CANDIDATES) ?? [];
  const outside = candidates?.filter(({ region }) => region === null) ?? [];
  const ofBest = best.some(({ region }) => region !== 1) ? headedCandidates("The first candidates", best) : [];
  const ofOutside = outside.length ? headedCandidates("Candidates outside the regions", outside) : [];
  const ofRegions = regions.map((region) => {
    const inside = candidates?.filter((candidate) => candidate.region === region.rank) ?? null;
    return regionCard(region, inside, relatives);
  });
  if (regions.length > 1) ofRegions.unshift(html("h3", {}, "Regions"), regionTable(regions, null));
  return best[0]?.region === null ? [...ofBest, ...ofOutside, ...ofRegions] : [...ofBest, ...ofRegions, ...ofOutside];
}

function regionTable(regions, under) {
  return stretchTable(regions, { columns: data.mapping.regions.columns, label: "Regions", under }).element;
}

function headedCandidates(heading, candidates) {
  return [html("h3", {}, heading), candidateTable(candidates, heading, data.mapping.candidates.columns)];
}

function candidateTable(candidates, label, columns) {
  if (!candidates.length) return html("p", {}, "None.");
  if (candidates.length > CANDIDATES_BEFORE_APPENDIX) byId("appendix-choice").hidden = false;
  const cells = { gene: candidateGenes };
  return stretchTable(candidates, { columns, label, cells, rowsBeforeAppendix: CANDIDATES_BEFORE_APPENDIX }).element;
}

function candidateGenes({ gene }) {
  if (gene === null) return "none";
  return html(gene.split(", ").some((name) => panel.has(name)) ? "mark" : "span", {}, gene);
}

// `candidates` is null if none were looked for.
function regionCard(region, candidates, relatives) {
  const { element, parts } = fromTemplate("region");
  const title = `Region ${region.rank}: ${region.bands ?? contigs[region.contig].title}, ${format((region.end - region.start) / 1e6, 1)} Mb`;
  element.open = region.rank <= UNFOLDED_REGIONS;
  parts.title.textContent = title + (candidates ? `, ${counted(candidates.length, "candidate")}` : "");
  parts.facts.append(fact("Position", positionElement(region)));
  const facts = data.mapping.regions.columns.filter(
    ({ key }) => !["rank", "place", "bands", "mb", "candidates"].includes(key),
  );
  parts.facts.append(
    ...facts.map(({ key, heading, kind, meaning }) => fact(heading, format(region[key], kind), meaning)),
  );
  parts.picture.append(picture((width) => stackRelatives(width, region, candidates ?? [], relatives)));
  trimKey(parts.picture);
  if (region.genes) parts.genes.append(geneList(region.genes, 300));
  parts.candidates.hidden = !candidates;
  if (candidates) {
    const columns = data.mapping.candidates.columns.filter(({ key }) => key !== "found_in");
    parts.candidates.append(candidateTable(candidates, `Candidates in region ${region.rank}`, columns));
  }
  return element;
}

function stackRelatives(width, region, candidates, relatives) {
  const tracks = (scale) => [
    bandTrack(scale),
    ...relatives.map((relative) => stripTrack(scale, relative, relativeTitle(relative, region))),
    stretchTrack(scale, "candidates", "Candidates", candidates),
    geneTrack(scale, genesIn(region), "Genes, listed below"),
  ];
  return stackTracks(width, withMargins(region), region, tracks).element;
}

// A filled or an empty symbol, as in a pedigree, then a link to the relative's evidence in this region.
function relativeTitle(relative, region) {
  const status = relative.phenotype ?? "unknown";
  return html(
    "span",
    { class: "relative" },
    html("i", { class: `swatch ${status} ${relative.sex ?? ""}` }),
    link(relative.sample, { ...sampleFields(relative), ...zoomFields(region) }),
    ` ${status}`,
  );
}

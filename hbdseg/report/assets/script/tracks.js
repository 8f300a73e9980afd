// Tracks: rows that are stacked along one stretch of a contig.
//
// Each function here takes a Scale, and returns {name, title, height, shapes}, or null if it has nothing to draw.

const TITLE_WIDTH = 150; // pixels beside the tracks
const NARROWEST_WITH_SIDE_TITLES = 600; // in a narrower picture, titles stand above their tracks
const TRACK_MARGINS = { left: 30, right: 14 };
const MOST_GENE_ROWS = 12;

// The picture of `view`. `makeTracks` takes its Scale and returns the tracks. `mark` is shaded through them all.
function stackTracks(width, view, mark, makeTracks) {
  const sideTitles = width >= NARROWEST_WITH_SIDE_TITLES;
  const trackWidth = sideTitles ? width - TITLE_WIDTH : width;
  const scale = new Scale(view, TRACK_MARGINS.left, trackWidth - TRACK_MARGINS.right);
  const ticks = roundPositions(view, 62 * scale.basesPerPixel);
  const tracks = [...makeTracks(scale), axisTrack(scale, ticks)].filter((track) => track !== null);
  const markEdges = mark
    ? [mark.start, mark.end].filter((end) => end >= view.start && end <= view.end).map((end) => scale.x(end))
    : [];
  const rows = tracks.map(({ name, title, height, shapes }) => {
    const behind =
      name === "axis"
        ? []
        : [
            fillBoxes("mark", scale.boxes(mark ? [mark] : [], 0, height)),
            ...ticks.map((tick) => line("grid", scale.x(tick), 0, scale.x(tick), height)),
          ];
    const inFront = name === "axis" ? [] : markEdges.map((x) => line("mark-edge", x, 0, x, height));
    const drawing = canvas(trackWidth, height, ...behind, ...shapes, ...inFront);
    return html("div", { class: "track", "data-track": name }, html("div", { class: "title" }, title), drawing);
  });
  const columns = sideTitles ? `${TITLE_WIDTH}fr ${trackWidth}fr` : "1fr";
  const element = html(
    "div",
    { class: sideTitles ? "tracks side-titles" : "tracks", style: `--columns: ${columns}` },
    ...rows,
  );
  return { element, scale };
}

function axisTrack(scale, ticks) {
  const shapes = [line("axis", scale.left, 0.5, scale.right, 0.5)];
  for (const tick of ticks) {
    shapes.push(line("axis", scale.x(tick), 0, scale.x(tick), 4), label(String(tick / 1e6), scale.x(tick), 13));
  }
  shapes.push(label(`Position on ${contigs[scale.stretch.contig].title} (Mb)`, (scale.left + scale.right) / 2, 29));
  return { name: "axis", title: "", height: 38, shapes };
}

// Faint lines across a track, each with its value on the left. `levels` are pairs of a text and a height.
function levelLines(scale, levels) {
  return levels.flatMap(([text, y]) => [
    line("level", scale.left, y, scale.right, y),
    label(text, scale.left - 4, y, "end"),
  ]);
}

function bandTrack(scale) {
  const shapes = [];
  for (const band of bandsOn[scale.stretch.contig]) {
    const [box] = scale.boxes([band], 3, 19);
    if (!box) continue;
    const shape = fillBoxes(`band ${band.stain}`, [box]);
    shape.append(svg("title", {}, band.name));
    shapes.push(shape);
    if (box.right - box.left > LETTER_WIDTH * band.name.length + 2) {
      shapes.push(label(band.name, (box.left + box.right) / 2, 11, "middle", `on-${band.stain}`));
    }
  }
  return shapes.length ? { name: "bands", title: "Bands", height: 22, shapes } : null;
}

// A sample's segments and runs. A segment is thinner than its run, so that both can be seen.
function stripTrack(scale, sample, title) {
  const track = { name: "strip", title, height: 24 };
  const { contig } = scale.stretch;
  if (!isAnalysed(sample, contig) || !sample.tracks) {
    let why = "Not analysed here";
    if (isAnalysed(sample, contig)) why = "The page has no room for this sample";
    else if (sample.sex === "male" && /^(chr)?X$/i.test(contigs[contig].name)) why = "One copy of X, so not analysed";
    return { ...track, shapes: [label(why, scale.left, 12, "start", "faint")] };
  }
  const layers = [["analysed", spansOn[contig]], ...stripLayers(sample)];
  const shapes = layers.map(([className, stretches]) => {
    const inset = className.startsWith("segment") || className === "unreported" ? 3 : 0;
    return fillBoxes(className, scale.boxes(stretches, 3 + inset, 21 - inset));
  });
  return { ...track, shapes };
}

// Stretches of one kind, such as a sample's disomies or a region's candidates.
function stretchTrack(scale, name, title, stretches) {
  const boxes = scale.boxes(stretches, 3, 15);
  return boxes.length ? { name, title, height: 18, shapes: [fillBoxes(name, boxes)] } : null;
}

function posteriorTrack(scale, { tracks }) {
  const [top, bottom] = [7, 77];
  const boxes = windowsOn[scale.stretch.contig]
    .filter((window) => tracks.posterior[window.index] > 0 && overlaps(window, scale.stretch))
    .map(({ start, end, index }) => {
      const posterior = tracks.posterior[index] / data.posteriorLevels;
      return { left: scale.x(start), right: scale.x(end), top: bottom - posterior * (bottom - top), bottom };
    });
  const shapes = [
    ...levelLines(scale, [
      ["1", top],
      ["0.5", (top + bottom) / 2],
      ["0", bottom],
    ]),
    fillBoxes("posterior", boxes),
  ];
  return { name: "posterior", title: "Probability of HBD", height: bottom + 9, shapes };
}

// The genes with their names. Where those would take too many rows, only genes of the panel are named.
function geneTrack(scale, genes, titleIfCrowded) {
  if (!genes.length) return null;
  const rowHeight = 21;
  let title = "Genes";
  let rows = geneRows(scale, genes);
  let top = 4;
  const shapes = [];
  if (!rows) {
    title = titleIfCrowded;
    const inPanel = genes.filter((gene) => panel.has(gene.name));
    rows = geneRows(scale, inPanel) ?? [];
    shapes.push(fillBoxes("gene", scale.boxes(genes, top, top + 10)));
    shapes.push(fillBoxes("gene in-panel", scale.boxes(inPanel, top, top + 10)));
    top += 16;
  }
  rows.forEach((row, number) => {
    const y = top + number * rowHeight;
    for (const { gene, middle } of row) {
      const className = panel.has(gene.name) ? "gene in-panel" : "gene";
      shapes.push(
        fillBoxes(className, scale.boxes([gene], y, y + 4)),
        label(gene.name, middle, y + 12, "middle", className),
      );
    }
  });
  return { name: "genes", title, height: top + rows.length * rowHeight + 2, shapes };
}

// Puts each gene into the first row that has room for it and its name. Null if that takes too many rows.
function geneRows(scale, genes) {
  const rows = [];
  for (const gene of genes) {
    const [box] = scale.boxes([gene], 0, 0);
    const half = (LETTER_WIDTH * 1.15 * gene.name.length) / 2; // capitals are wide
    const middle = Math.min(Math.max((box.left + box.right) / 2, half), scale.right + TRACK_MARGINS.right - half);
    const placed = { gene, middle, left: Math.min(box.left, middle - half), right: Math.max(box.right, middle + half) };
    const row = rows.find((one) => one.at(-1).right + 4 < placed.left);
    if (row) row.push(placed);
    else if (rows.length < MOST_GENE_ROWS) rows.push([placed]);
    else return null;
  }
  return rows;
}

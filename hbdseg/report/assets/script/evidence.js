// The tracks of a sample's calls, by which a reader can judge a segment.
//
// In a genome a point stands for several calls, so everything here is weighed by the point's `calls`.

const BAR_WIDTH = 3; // pixels

function evidenceTracks(scale, { tracks }) {
  if (!tracks.calls) return [];
  const { pointsOn, medianDepth, hasFractions } = tracks.calls;
  const { contig, start, end } = scale.stretch;
  const points = pointsOn[contig].filter(({ position }) => position >= start && position < end);
  const found = [callTrack(scale, points, tracks.gaps)];
  if (hasFractions) found.push(fractionTrack(scale, points));
  if (medianDepth) found.push(depthTrack(scale, points, medianDepth));
  return found;
}

// How to read these tracks.
function aboutCalls({ tracks }) {
  if (!tracks.calls) {
    return "The page has no calls of this sample: it draws those that the fit kept (--keep-calls), unless they are pseudo-haploid.";
  }
  const sentences = [
    "Inside a true segment, heterozygous calls all but vanish.",
    "The counts' scale is a square root.",
  ];
  if (tracks.calls.isThinned)
    sentences.push("Neighbouring calls of one kind are drawn together, at the first of them.");
  return sentences.join(" ");
}

function countCalls(points) {
  return points.reduce((total, point) => total + point.calls, 0);
}

// The points in columns of so many pixels, as {left, right, points}. Empty columns are left out.
function inColumns(scale, points, width) {
  const columns = groupBy(points, (point) => Math.floor((scale.x(point.position) - scale.left) / width));
  return [...columns].map(([number, inside]) => {
    const left = scale.left + number * width;
    return { left, right: Math.min(left + width, scale.right), points: inside };
  });
}

// Heterozygous calls are counted upward and homozygous ones downward. The scale is the square root, so that one
// heterozygous call can be seen beside hundreds of homozygous ones.
function callTrack(scale, points, gaps) {
  const [middle, reach] = [43, 36];
  const columns = inColumns(scale, points, BAR_WIDTH).map(({ left, right, points: inside }) => {
    const count = (zygosity) => countCalls(inside.filter((point) => point.zygosity === zygosity));
    return { left, right, up: count("heterozygous"), down: count("homozygous"), doubtful: count("doubtful") };
  });
  const most = Math.max(1, ...columns.map(({ up, down, doubtful }) => Math.max(up, down + doubtful)));
  const bars = (className, direction, countOf) => {
    const boxes = columns.filter(countOf).map((column) => {
      const tip = middle + direction * reach * Math.sqrt(countOf(column) / most);
      return { left: column.left, right: column.right, top: tip, bottom: middle };
    });
    return fillBoxes(className, boxes);
  };
  const mostText = most < 1000 ? String(most) : `${Math.round(most / 1000)}k`;
  const shapes = [
    fillBoxes("gap", scale.boxes(gaps, middle - reach, middle + reach)),
    ...levelLines(scale, [
      [mostText, middle - reach],
      ["0", middle],
      [mostText, middle + reach],
    ]),
    bars("doubtful", 1, ({ down, doubtful }) => doubtful && down + doubtful),
    bars("homozygous", 1, ({ down }) => down),
    bars("heterozygous", -1, ({ up }) => up),
  ];
  const keys = [keyEntry("heterozygous", "Heterozygous calls"), keyEntry("homozygous", "Homozygous calls")];
  if (columns.some(({ doubtful }) => doubtful)) keys.push(keyEntry("doubtful", "Doubtful calls"));
  return { name: "calls", title: html("span", { class: "stacked-key" }, ...keys), height: middle + reach + 9, shapes };
}

function keyEntry(className, text) {
  return html("span", {}, html("i", { class: `swatch ${className}` }), text);
}

// A dot for the rarer allele's share of the reads. It fades if it stands for few of its column's calls.
function fractionTrack(scale, points) {
  const [top, bottom] = [7, 63];
  const dots = new Map();
  const known = points.filter((point) => point.minorPercent !== null);
  for (const column of inColumns(scale, known, 2)) {
    const total = countCalls(column.points);
    const byZygosity = groupBy(column.points, (point) => point.zygosity);
    for (const [zygosity, alike] of byZygosity) {
      const share = countCalls(alike) / total;
      const className = `${zygosity} ${share >= 0.1 ? "dot" : "faint-dot"}`;
      if (!dots.has(className)) dots.set(className, []);
      for (const percent of new Set(alike.map((point) => point.minorPercent))) {
        const y = bottom - (percent / 50) * (bottom - top);
        dots.get(className).push({ left: column.left, right: column.right, top: y - 1, bottom: y + 1 });
      }
    }
  }
  const shapes = [
    ...levelLines(scale, [
      ["0.5", top],
      ["0", bottom],
    ]),
    ...[...dots].map(([className, boxes]) => fillBoxes(className, boxes)),
  ];
  return { name: "fractions", title: "Rarer allele's share of the reads", height: bottom + 9, shapes };
}

// The mean depth, up to twice the sample's median. A deletion of one copy halves it.
function depthTrack(scale, points, medianDepth) {
  const [top, bottom] = [7, 55];
  const known = points.filter((point) => point.depth !== null);
  const boxes = inColumns(scale, known, BAR_WIDTH).map((column) => {
    const reads = column.points.reduce((total, point) => total + point.depth * point.calls, 0);
    const level = Math.min(reads / countCalls(column.points) / (2 * medianDepth), 1);
    return { left: column.left, right: column.right, top: bottom - level * (bottom - top), bottom };
  });
  const middle = (top + bottom) / 2;
  const shapes = [
    ...levelLines(scale, [
      [format(2 * medianDepth), top],
      [format(medianDepth), middle],
      ["0", bottom],
    ]),
    fillBoxes("depth", boxes),
    line("median", scale.left, middle, scale.right, middle),
  ];
  return { name: "depth", title: "Depth, and the sample's median", height: bottom + 9, shapes };
}

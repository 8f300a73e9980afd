// Unpacks what packing.py put into the page.
//
// A "stretch" is any object with `contig` (an index into `contigs`), `start` and `end`, in BED coordinates.

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function parseJson(bytes) {
  return JSON.parse(new TextDecoder().decode(bytes));
}

// Tables are packed as an array for each column. This gives an object for each row.
function toRows(columns) {
  const keys = Object.keys(columns);
  const firstColumn = columns[keys[0]] ?? [];
  return firstColumn.map((_, row) => Object.fromEntries(keys.map((key) => [key, columns[key][row]])));
}

// Long lists of positions are packed as the step from each to the next, which compresses far better.
function addUp(steps) {
  let total = 0;
  return steps.map((step) => (total += step));
}

// The rows of a table of stretches that was packed as `contig`, `step` and `length`.
function toStretches({ step, length, ...columns }) {
  const start = addUp(step);
  return toRows({ ...columns, start, end: start.map((first, row) => first + length[row]) });
}

// For each contig, the list of the rows that lie on it.
function byContig(rows) {
  const lists = contigs.map(() => []);
  for (const row of rows) lists[row.contig].push(row);
  return lists;
}

// A Map from each key to the items that have it.
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function overlaps(one, other) {
  return one.contig === other.contig && one.start < other.end && one.end > other.start;
}

const data = parseJson(await inflate(byId("data").textContent));
const contigs = toRows(data.contigs);
const samples = toRows(data.samples.values).map((sample, row) => ({ ...sample, row }));
const summaries = toRows(data.summaries); // a row for each sample
const windowsOn = byContig(toStretches(data.windows).map((window, index) => ({ ...window, index })));
const spansOn = byContig(toRows(data.spans));
const bandsOn = byContig(toRows(data.bands));
const genesOn = byContig(toStretches(data.genes));
const panel = new Set(data.panel);

const packedSamples = byId("packed-samples").textContent.split(",");
const packedCalls = byId("packed-calls").textContent.split(",");

function isAnalysed(sample, contig) {
  return contigs[contig].autosomal ? sample.f !== null : sample.sexContigsAnalysed;
}

// Gives the sample its `tracks`: all that is drawn of it. They stay null if the page had no room for them.
async function unpackTracks(sample) {
  if (sample.tracks !== undefined) return;
  if (!packedSamples[sample.row]) {
    sample.tracks = null;
    return;
  }
  const bytes = await inflate(packedSamples[sample.row]);
  const endOfLine = bytes.indexOf("\n".charCodeAt(0));
  const tables = parseJson(bytes.subarray(0, endOfLine));
  const longRuns = toRows(tables.longRuns);
  const shortRuns = toRows(tables.shortRuns);
  sample.tracks = {
    longRuns,
    shortRuns,
    runs: [...longRuns, ...shortRuns],
    segments: toRows(tables.segments),
    unreported: toRows(tables.unreported),
    gaps: toRows(data.gaps).filter((gap) => gap.cohort === sample.cohort), // files genotyped apart have their own
    posterior: bytes.subarray(endOfLine + 1), // a byte for each window, out of `data.posteriorLevels`
    calls: packedCalls[sample.row] ? await unpackCalls(packedCalls[sample.row]) : null,
  };
}

async function unpackCalls(packed) {
  const { columns, zygosities, medianDepth } = parseJson(await inflate(packed));
  const { kilobaseStep, zygosity, ...others } = columns;
  const points = toRows({
    ...others,
    position: addUp(kilobaseStep).map((kilobase) => kilobase * 1000 + 500),
    zygosity: zygosity.map((code) => zygosities[code]),
  });
  return {
    pointsOn: byContig(points),
    medianDepth,
    hasFractions: "minorPercent" in columns,
    isThinned: points.some(({ calls }) => calls > 1),
  };
}

// Paints the drawings of sample.py and fills the tables. Names reach the page only as text nodes.
const byId = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const parse = (bytes) => JSON.parse(new TextDecoder().decode(bytes));
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function dressed(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => dressed(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  dressed(document.createElementNS(byId("genome").namespaceURI, tag), attributes, children);

function format(value, kind) {
  if (value === null) return "NA";
  if (kind === "text") return value;
  if (kind === "p") return value >= 0.001 ? value.toFixed(3) : value <= 1e-300 ? "<1e-300" : value.toExponential(0);
  return value.toLocaleString("en", { minimumFractionDigits: kind, maximumFractionDigits: kind });
}

// A sortable table, a page at a time. `values` has an array for each column's key; the first column is a button.
function table(holder, { columns, values, cell, choose, size, sort, isChosen = () => false }) {
  let [rows, page, [key, direction]] = [range(values[columns[0].key].length), 0, sort];
  const align = ({ kind }) => (kind === "text" ? "" : "number");
  const headings = columns.map((column) => {
    const click = () => {
      direction = key === column.key ? -direction : column.kind === "text" ? 1 : -1;
      key = column.key;
      show(rows);
    };
    const button = html("button", { click, title: column.meaning ?? "" }, column.heading);
    return html("th", { class: align(column), scope: "col" }, button);
  });
  const [body, place] = [html("tbody", {}), html("span", { role: "status" })];
  const turners = [-1, 1].map((step) =>
    html("button", { click: () => turn(page + step) }, step < 0 ? "Previous" : "Next"),
  );
  holder.replaceChildren(
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body)),
    html("div", { class: "controls pager" }, place, ...turners),
  );

  function line(row) {
    const cells = columns.map((column, index) => {
      const text = cell(column, row);
      const content = index ? text : html("button", { click: () => choose(row), title: text }, text);
      return html("td", { class: align(column) }, content);
    });
    return html("tr", { class: isChosen(row) ? "chosen" : "" }, ...cells);
  }

  function turn(wanted) {
    const last = Math.max(0, Math.ceil(rows.length / size) - 1);
    page = Math.max(0, Math.min(wanted, last));
    const shown = rows.slice(page * size, (page + 1) * size);
    body.replaceChildren(...shown.map(line));
    const [from, to, total] = [page * size + 1, page * size + shown.length, rows.length].map((n) => format(n, 0));
    place.textContent = rows.length ? `${from}–${to} of ${total}` : "None";
    turners.forEach((button, index) => {
      button.hidden = !last;
      button.ariaDisabled = page === (index ? last : 0);
    });
  }

  function show(wanted) {
    const order = (a, b) => (typeof a === "string" ? alphabetical(a, b) : a - b);
    const missingLast = (a, b) => (a === null) - (b === null) || (a === null ? 0 : direction * order(a, b));
    rows = key ? wanted.sort((a, b) => missingLast(values[key][a], values[key][b]) || a - b) : wanted;
    headings.forEach((heading, index) => {
      heading.ariaSort = columns[index].key !== key ? null : direction > 0 ? "ascending" : "descending";
    });
    turn(0);
  }

  show(rows);
  return { show, rows: () => rows, reveal: (row) => turn(rows.includes(row) ? Math.floor(rows.indexOf(row) / size) : page) };
}

const data = parse(await inflate(byId("data").textContent));
const packed = byId("packed").textContent.split(",");
const levels = Number(byId("packed").dataset.levels);
const { samples, colours, pixels } = data;
const spansOn = byContig(data.spans.contig);
let chosen = { row: data.first };
let requested, sampleTable;

function byContig(contigs) {
  const indices = data.contigs.map(() => []);
  contigs.forEach((contig, index) => indices[contig].push(index));
  return indices;
}

const isAnalysed = (contig) => data.analysed[chosen.row][data.autosomal[contig]];

function paint(picture, [margin, height, tracks, lines, labels]) {
  const width = Math.max(0, picture.clientWidth - margin - pixels.right);
  const x = (share) => margin + share * width;
  const { segments, segmentsOn, runs, runsOn, posterior } = chosen;
  const outlines = new Map([[colours.analysed, ""], [colours.runs, ""]]); // first, so that no run covers a segment
  const targets = svg("g", {});
  for (const [contig, layers, first, last, left, share, top, tall] of tracks) {
    const at = (bp) => x(left + (share * (bp - first)) / (last - first));
    const fill = (colour, start, end, level = 1, least = 0) => {
      const box = `M${at(start)} ${top + tall}v${-level * tall}H${Math.max(at(end), at(start) + least)}V${top + tall}z`;
      outlines.set(colour, (outlines.get(colour) ?? "") + box);
    };
    const box = { x: x(left), y: top, width: share * width, height: tall };
    if (picture.id === "genome") {
      targets.append(svg("rect", { ...box, class: "track", "data-contig": contig }, svg("title", {}, data.contigs[contig])));
    }
    if (!isAnalysed(contig)) continue;
    if (layers.includes("analysed")) {
      for (const span of spansOn[contig]) fill(colours.analysed, data.spans.start[span], data.spans.end[span]);
    }
    if (layers.includes("runs")) {
      for (const one of runsOn[contig]) fill(colours.runs, runs.start[one], runs.end[one], 1, pixels.least);
    }
    if (layers.includes("segments")) {
      for (const one of segmentsOn[contig]) {
        fill(colours.segments[segments.colour[one]], segments.start[one], segments.end[one], 1, pixels.least);
      }
    }
    if (layers.includes("posterior")) {
      for (let one = data.firstWindow[contig]; one < data.firstWindow[contig + 1]; one++) {
        const start = data.windowStart[one];
        if (posterior[one]) fill(colours.posterior, start, start + data.windowLength[one], posterior[one] / levels);
      }
    }
  }
  picture.setAttribute("viewBox", `0 0 ${picture.clientWidth} ${height}`);
  picture.replaceChildren(
    ...lines.map(([x0, y1, x1, y2, stroke]) => svg("line", { x1: x(x0), y1, x2: x(x1), y2, stroke })),
    ...[...outlines].map(([fill, d]) => svg("path", { fill, d })),
    ...labels.map(([share, y, text, align]) => {
      const place = align === "right" ? { x: x(share) - 6, "text-anchor": "end" } : { x: x(share), "text-anchor": "middle" };
      return svg("text", { ...place, y, "dominant-baseline": "central", "font-size": pixels.font }, text);
    }),
    targets,
  );
}

function showContig(contig) {
  byId("contig").value = contig;
  byId("contig-absent").hidden = isAnalysed(contig);
  byId("genome").querySelector(".chosen")?.classList.remove("chosen");
  byId("genome").querySelector(`[data-contig="${contig}"]`).classList.add("chosen");
  paint(byId("along"), data.along[contig]);
}

function paintBoth(contig = Number(byId("contig").value)) {
  if (!chosen.segments) return;
  paint(byId("genome"), data.genome);
  showContig(contig);
}

function sampleCell({ key, kind }, row) {
  const value = samples[key][row];
  if (kind !== "range" || value === null) return format(value, kind);
  return `${format(value, 3)}–${format(samples.f_high[row], 3)}`;
}

const fact = (name, value, title = "") => html("div", { title }, html("dt", {}, name), html("dd", {}, value));

// Segments or runs, the longest first.
function listIntervals(holder, { contig, start, end, flags, ...others }, lengthKey) {
  const values = {
    ...others,
    place: range(start.length),
    mb: start.map((first, one) => (end[one] - first) / 1e6),
  };
  if (flags) values.flags = flags.map((text) => (text === "." ? "" : text));
  const place = (one) => `${data.contigs[contig[one]]}:${format(start[one] + 1, 0)}-${format(end[one], 0)}`;
  table(holder, {
    columns: data.intervalColumns.filter(({ key }) => key in values),
    values,
    cell: ({ key, kind }, one) => (key === "place" ? place(one) : format(values[key][one], kind)),
    choose: (one) => {
      showContig(contig[one]);
      byId("along").scrollIntoView({ block: "nearest" });
    },
    size: samples.sample.length > 1 ? 10 : 50,
    sort: [lengthKey, -1],
  });
}

function listRunClasses(row) {
  const { names, runs, mb, share } = data.runClasses;
  const headings = names.map((name) => html("th", { class: "number", scope: "col" }, `${name} Mb`));
  const lines = [["Runs", runs, 0], ["Mb", mb, 1], ["Share of the genome", share, 4]].map(([name, values, decimals]) => {
    const cells = values[row].map((value) => html("td", { class: "number" }, format(value, decimals)));
    return html("tr", {}, html("th", { scope: "row" }, name), ...cells);
  });
  const head = html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Length"), ...headings));
  byId("run-classes").replaceChildren(html("table", {}, head, html("tbody", {}, ...lines)));
  byId("run-classes").hidden = samples.f[row] === null;
}

async function showSample(row) {
  requested = row;
  const bytes = packed[row] && (await inflate(packed[row]));
  if (requested !== row) return;
  chosen = { row };
  const reasons = data.reasons.filter(([whose]) => whose === row);
  const fitted = samples.f[row] !== null;
  const known = data.sampleColumns.slice(1).filter(({ key }) => fitted || key === "f" || samples[key][row] !== null);
  const facts = known.map((column) => fact(column.heading, sampleCell(column, row), column.meaning));
  byId("sample-name").textContent = samples.sample[row];
  byId("sample-reasons").replaceChildren(...reasons.map(([, reason]) => html("li", {}, reason)));
  byId("sample-facts").replaceChildren(...facts);
  byId("sample-shares").replaceChildren(
    ...data.shares.flatMap(({ title, classes }) => [
      html("h3", {}, title),
      html("dl", { class: "facts" }, ...classes.map(([name, shares]) => fact(name, format(shares[row], 3)))),
    ]),
  );
  const analysed = data.analysed[row].some(Boolean);
  byId("sample-shares").hidden = !fitted;
  byId("sample-absent").hidden = Boolean(bytes) || !analysed;
  byId("sample-views").hidden = !bytes || !analysed;
  sampleTable?.reveal(row);
  if (byId("sample-views").hidden) return;
  const newline = bytes.indexOf(10);
  const { segments, runs } = parse(bytes.subarray(0, newline));
  const posterior = bytes.subarray(newline + 1);
  chosen = { row, segments, segmentsOn: byContig(segments.contig), runs, runsOn: byContig(runs.contig), posterior };
  paintBoth(data.firstContig[row]);
  listIntervals(byId("segments"), segments, "cm");
  if (!data.runClasses) return;
  listRunClasses(row);
  listIntervals(byId("runs"), runs, "mb");
}

async function goToSample(row) {
  await showSample(row);
  byId("sample-name").focus({ preventScroll: true });
  byId("sample").scrollIntoView();
}

function listSamples() {
  const columns = data.sampleColumns.filter(({ listed }) => listed);
  sampleTable = table(byId("sample-table"), {
    columns,
    values: samples,
    cell: sampleCell,
    choose: goToSample,
    isChosen: (row) => row === chosen.row,
    size: 10,
    sort: ["f", -1],
  });
  const texts = columns.filter(({ kind }) => kind === "text").map(({ key }) => samples[key]);
  const words = samples.sample.map((_, row) => texts.map((column) => column[row] ?? "").join("\t").toLowerCase());
  byId("search").addEventListener("input", ({ target }) => {
    const sought = target.value.trim().toLowerCase();
    sampleTable.show(range(words.length).filter((row) => words[row].includes(sought)));
  });
  byId("search").addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && sampleTable.rows().length) goToSample(sampleTable.rows()[0]);
  });
  for (const [id, step] of [["previous-sample", -1], ["next-sample", 1]]) {
    byId(id).addEventListener("click", () => {
      const rows = sampleTable.rows();
      if (rows.length) showSample(rows.at((rows.indexOf(requested) + step) % rows.length));
    });
  }
}

function listReasons() {
  const values = { sample: data.reasons.map(([row]) => samples.sample[row]), reason: data.reasons.map(([, why]) => why) };
  table(byId("second-look"), {
    columns: [{ key: "sample", heading: "Sample", kind: "text" }, { key: "reason", heading: "Why", kind: "text" }],
    values,
    cell: ({ key }, one) => values[key][one],
    choose: (one) => goToSample(data.reasons[one][0]),
    size: 5,
    sort: [null, 1],
  });
}

data.contigs.forEach((name, contig) => byId("contig").append(new Option(name, contig)));
byId("contig").addEventListener("change", ({ target }) => showContig(Number(target.value)));
byId("genome").addEventListener("click", ({ target }) => {
  if (!target.dataset.contig) return;
  showContig(Number(target.dataset.contig));
  byId("along").scrollIntoView({ block: "nearest" });
});
addEventListener("resize", () => paintBoth());
if (byId("samples")) listSamples();
if (byId("samples") && data.reasons.length) listReasons();
await showSample(data.first);
document.body.ariaBusy = false;

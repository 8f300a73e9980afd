// All that the page says of one sample, filled into the template "sheet".

class Sheet {
  constructor(sample) {
    const { element, parts } = fromTemplate("sheet");
    Object.assign(this, { sample, element, parts, tables: [], mark: null });
    for (const name of element.querySelectorAll(".sample-name")) name.textContent = sample.sample;
    parts.reasons.append(...[...trioFindingsOf(sample), ...reasonsOf(sample)].map((reason) => html("li", {}, reason)));
    parts.summary.append(...summaryOf(sample));
    parts.facts.append(...factsOf(sample));
    if (sample.f !== null) parts.shares.append(...sharesOf(sample));
    const analysed = sample.f !== null || sample.sexContigsAnalysed;
    parts.noRoom.hidden = !analysed || sample.tracks !== null;
    parts.tracks.hidden = !analysed || sample.tracks === null;
    if (parts.tracks.hidden) return;
    this.viewer = new Viewer(sample, parts);
    parts.aboutCalls.textContent = aboutCalls(sample);
    this.listStretches();
    if (data.hasRuns && sample.f !== null) parts.runClasses.append(runClassTable(sample));
  }

  listStretches() {
    const { sample, parts } = this;
    const genes = data.hasGenes ? (stretch) => geneList(distinctNames(genesIn(stretch))) : null;
    // Genes stand under the long runs or, in a folder that has no runs, under the segments.
    this.addTable(parts.segments, "Segments", sample.tracks.segments, "cm", data.hasRuns ? null : genes);
    if (!data.hasRuns) return;
    this.addTable(parts.longRuns, `Runs of ${data.summaryMb} Mb or more`, sample.tracks.longRuns, "mb", genes);
    if (parts.shortRuns) this.addTable(parts.shortRuns, "Shorter runs", sample.tracks.shortRuns, "mb", null);
  }

  addTable(holder, name, stretches, sortBy, under) {
    if (!stretches.length) {
      holder.append(html("p", {}, "None."));
      return;
    }
    const table = stretchTable(stretches, {
      columns: data.stretchColumns,
      label: `${name}: ${this.sample.sample}`,
      sample: this.sample,
      cells: { flags: ({ flags }) => (flags === "." ? "" : flags.replaceAll(",", ", ")) },
      under,
      sortBy,
      pageSize: data.isSmall && holder !== this.parts.shortRuns ? 25 : 10,
      isChosen: (row) => this.mark !== null && isSameStretch(row, this.mark),
    });
    this.tables.push(table);
    holder.append(table.element);
  }

  show(view, mark) {
    if (!this.viewer) return;
    this.mark = mark;
    this.parts.genome.replaceChildren(genomePicture(this.sample, view, mark));
    trimKey(this.parts.genome);
    this.viewer.show(view, mark);
    for (const table of this.tables) table.revealChosen();
  }
}

function distinctNames(genes) {
  return [...new Set(genes.map((gene) => gene.name))];
}

// The answer for one sample, in plain words.
function summaryOf(sample) {
  const paragraphs = [];
  const say = (...words) => paragraphs.push(html("p", {}, ...words));
  if (sample.f === null) {
    say("This sample has no estimate, so nothing can be said of its homozygosity.");
    return paragraphs;
  }
  const { percent, runs, runs_mb, autosomes_mb, longest_mb } = summaries[sample.row];
  if (percent !== null) {
    const longest = runs > 1 ? ` The longest has ${format(longest_mb, 1)} Mb.` : "";
    say(
      html("strong", {}, `${format(percent, 2)}% of the autosomes`),
      ` is in runs of homozygosity of ${data.summaryMb} Mb or more: `,
      `${format(runs_mb, 1)} of the ${format(autosomes_mb, 1)} Mb that were analysed, in ${counted(runs, "run")}.${longest}`,
    );
  }
  const verdict = sample.p_inbred < 0.05 ? "significantly above 0" : "not significantly above 0";
  const p = formatProbability(sample.p_inbred);
  say(
    `${format(100 * sample.f_realised, 2)}% of the genetic map is homozygous by descent (HBD). `,
    `The inbreeding coefficient f is ${format(sample.f, 3)} (95% interval ${intervalOfF(sample)}), `,
    `which is ${verdict} (p ${p.startsWith("<") ? `< ${p.slice(1)}` : `= ${p}`}).`,
  );
  const hinted = sample.tracks?.segments.filter(({ contig, flags }) => contigs[contig].autosomal && flags.includes("?"));
  if (hinted?.length) {
    const mb = hinted.reduce((total, { start, end }) => total + end - start, 0) / 1e6;
    say(
      `These figures include ${format(mb, 1)} Mb that may be a disomy or a deletion. `,
      "If it is, that part does not come from related parents.",
    );
  }
  return paragraphs;
}

function intervalOfF({ f_low, f_high }) {
  return f_low === null ? "NA" : `${format(f_low, 3)}–${format(f_high, 3)}`;
}

function fact(name, value, meaning = "") {
  return html("div", { title: meaning }, html("dt", {}, name), html("dd", {}, value));
}

// The sample's row of the table. Without an estimate, only what is known of it.
function factsOf(sample) {
  const columns = data.samples.columns
    .slice(1)
    .filter(({ key }) => sample.f !== null || key === "f" || sample[key] !== null);
  return columns.map(({ key, heading, kind, meaning }) =>
    fact(heading, key === "f_low" ? intervalOfF(sample) : format(sample[key], kind), meaning),
  );
}

// The sample's row of each table of shares: by age, or by the parents' relationship.
function sharesOf(sample) {
  return data.shares.flatMap(({ title, columns, values }) => [
    html("h3", {}, title),
    html(
      "dl",
      { class: "facts" },
      ...columns.map(({ key, heading, kind }) => fact(heading, format(values[key][sample.row], kind))),
    ),
  ]);
}

function runClassTable(sample) {
  const { names, runs, mb, share } = data.runClasses;
  const headings = names.map((name) => html("th", { class: "number", scope: "col" }, `${name} Mb`));
  const measures = [
    ["Runs", runs, 0],
    ["Mb", mb, 1],
    ["Share of the genome", share, 4],
  ];
  const lines = measures.map(([name, values, decimals]) => {
    const cells = values[sample.row].map((value) => html("td", { class: "number" }, format(value, decimals)));
    return html("tr", {}, html("th", { scope: "row" }, name), ...cells);
  });
  const head = html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Length"), ...headings));
  return html("table", {}, head, html("tbody", {}, ...lines));
}

// One sample's segments and runs on all the chromosomes. `data.genome` says where each contig lies.

function genomePicture(sample, view, mark) {
  return picture((width) => {
    const { margin, height, lines, labels } = data.genome;
    const x = (share) => margin + share * (width - margin - data.genome.rightMargin);
    const rows = toRows(data.genome.tracks).map(({ contig, start, end, left, width: share, top, height: tall }) => ({
      contig,
      scale: new Scale({ contig, start, end }, x(left), x(left + share)),
      top,
      bottom: top + tall,
    }));
    const analysedRows = rows.filter(({ contig }) => isAnalysed(sample, contig));
    const layers = [["analysed", spansOn.flat()], ...stripLayers(sample)].map(([className, stretches]) => {
      const stretchesOn = byContig(stretches);
      const boxes = analysedRows.flatMap(({ contig, scale, top, bottom }) =>
        scale.boxes(stretchesOn[contig], top, bottom),
      );
      return fillBoxes(className, boxes);
    });
    const markBoxes = mark ? rows.flatMap(({ scale, top, bottom }) => scale.boxes([mark], top - 2, bottom + 2)) : [];
    const drawing = canvas(
      width,
      height,
      ...toRows(lines).map(({ x0, y0, x1, y1, colour }) =>
        svg("line", { x1: x(x0), y1: y0, x2: x(x1), y2: y1, stroke: colour }),
      ),
      ...layers,
      fillBoxes(
        "disomy",
        rows.flatMap(({ scale, bottom }) => scale.boxes(disomiesOf(sample), bottom, bottom + 3)),
      ),
      ...toRows(labels).map(({ x: share, y, text, align }) =>
        align === "right" ? label(text, x(share) - 6, y, "end") : label(text, x(share), y),
      ),
      fillBoxes("outline", markBoxes),
      svg("g", {}, ...rows.map((row) => contigButton(sample, row, row.contig === view.contig))),
    );
    drawing.role = "img";
    drawing.ariaLabel = "The segments and runs on the chromosomes; the tables list them";
    return drawing;
  });
}

// An unseen box over a contig. A click shows that contig, and marks the segment or run that it hit.
function contigButton(sample, { contig, scale, top, bottom }, chosen) {
  function click(event) {
    const position = scale.position(scale.left + event.clientX - event.target.getBoundingClientRect().left);
    const reach = 2 * scale.basesPerPixel;
    const spot = { contig, start: position - reach, end: position + reach };
    const hit = [...sample.tracks.segments, ...sample.tracks.runs].find((stretch) => overlaps(stretch, spot));
    goTo({ ...viewFields(wholeContig(contig), hit), show: "viewer" });
  }
  const box = { x: scale.left, y: top, width: scale.right - scale.left, height: bottom - top };
  const attributes = { ...box, class: chosen ? "contig chosen" : "contig", "data-contig": contigs[contig].name, click };
  return svg("rect", attributes, svg("title", {}, contigs[contig].name));
}

// One sample along one chromosome: the posterior, the evidence under it, and the controls that move and zoom.

const LEAST_DRAG = 6; // pixels; a shorter one is a click

class Viewer {
  // `parts` are those of the template "sheet".
  constructor(sample, parts) {
    Object.assign(this, { sample, parts });
    contigs.forEach(({ name }, contig) => parts.contig.append(new Option(name, contig)));
    parts.contig.addEventListener("change", () => goTo(viewFields(wholeContig(Number(parts.contig.value)), null)));
    parts.search.addEventListener("submit", (event) => {
      event.preventDefault();
      this.goToTyped();
    });
    parts.zoomIn.addEventListener("click", () => this.zoom(1 / 3));
    parts.zoomOut.addEventListener("click", () => this.zoom(3));
    parts.moveLeft.addEventListener("click", () => this.move(-0.5));
    parts.moveRight.addEventListener("click", () => this.move(0.5));
    parts.zoomToMark.addEventListener("click", () => this.changeView(withMargins(this.mark)));
    parts.zoomToWhole.addEventListener("click", () => this.changeView(wholeContig(this.view.contig)));
  }

  show(view, mark) {
    Object.assign(this, { view, mark });
    const { parts } = this;
    parts.contig.value = view.contig;
    parts.place.value = positionText(view);
    parts.notFound.hidden = true;
    parts.zoomToMark.hidden = !mark;
    parts.viewTitle.textContent = `${this.sample.sample} along ${contigs[view.contig].title}`;
    parts.marked.textContent = mark ? `Shaded: ${positionText(mark)}.` : "";
    parts.along.replaceChildren(picture((width) => this.draw(width)));
  }

  draw(width) {
    const { sample, view, mark } = this;
    const analysed = isAnalysed(sample, view.contig);
    const { element, scale } = stackTracks(width, view, mark, (scale) => [
      bandTrack(scale),
      ...disomyTracks(scale, sample),
      stripTrack(scale, sample, data.hasRuns ? "Segments and runs" : "Segments"),
      analysed ? posteriorTrack(scale, sample) : null,
      ...(analysed ? evidenceTracks(scale, sample) : []),
      geneTrack(scale, genesIn(view), "Genes: zoom in for their names"),
    ]);
    this.zoomOnDrag(element, scale);
    return element;
  }

  changeView(view) {
    adjustAddress(viewFields(fitToContig(view), this.mark));
  }

  // Zooms around the mark while that is in view, and otherwise around the middle.
  zoom(factor) {
    const { view, mark } = this;
    const centre =
      factor < 1 && mark && overlaps(mark, view) && mark.end - mark.start < view.end - view.start ? mark : view;
    const middle = (centre.start + centre.end) / 2;
    const half = ((view.end - view.start) * factor) / 2;
    this.changeView({ contig: view.contig, start: middle - half, end: middle + half });
  }

  move(shareOfView) {
    const { contig, start, end } = this.view;
    const step = (end - start) * shareOfView;
    this.changeView({ contig, start: start + step, end: end + step });
  }

  goToTyped() {
    const place = findPlace(this.parts.place.value);
    this.parts.notFound.hidden = place !== null;
    if (!place) return;
    const isSmall = "name" in place || place.end - place.start < NARROWEST_VIEW; // a gene, or a few bases
    goTo(isSmall ? viewFields(withMargins(place), place) : viewFields(fitToContig(place), null));
  }

  // Dragging with a mouse zooms to what was dragged over. A finger scrolls the page, as anywhere else.
  zoomOnDrag(element, scale) {
    const selection = html("div", { class: "selection" });
    let from = null;
    element.addEventListener("pointerdown", (event) => {
      if (event.pointerType !== "mouse" || event.button !== 0 || !event.target.closest("svg")) return;
      from = event.clientX;
      element.setPointerCapture(event.pointerId);
      event.preventDefault();
    });
    element.addEventListener("pointermove", ({ clientX }) => {
      if (from === null) return;
      selection.style.left = `${Math.min(from, clientX) - element.getBoundingClientRect().left}px`;
      selection.style.width = `${Math.abs(clientX - from)}px`;
      element.append(selection);
    });
    element.addEventListener("pointerup", ({ clientX }) => {
      if (from !== null && Math.abs(clientX - from) >= LEAST_DRAG) {
        const { left } = element.querySelector("svg").getBoundingClientRect();
        const start = scale.position(Math.min(from, clientX) - left);
        const end = scale.position(Math.max(from, clientX) - left);
        this.changeView({ contig: this.view.contig, start, end });
      }
      from = null;
      selection.remove();
    });
  }
}

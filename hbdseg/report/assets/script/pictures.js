// What all pictures share. They are drawn anew for each width, so that their text never shrinks.
// A shape's colour comes from its class: see style/pictures.css.

const LETTER_WIDTH = 6.8; // pixels, generously, in the pictures' font
const THINNEST_BOX = 1; // pixels, so that no stretch vanishes
const NARROWEST_PICTURE = 240; // pixels

function widthOfSections() {
  return Math.max(byId("sample-body").clientWidth, NARROWEST_PICTURE);
}

// A picture that follows the width of the window, or of paper. `draw` takes the width and returns an element.
function picture(draw) {
  const onScreen = html("div", { class: "picture" }, draw(widthOfSections()));
  onScreen.addEventListener("redraw", () => onScreen.replaceChildren(draw(widthOfSections())));
  return printable(onScreen, () => draw(PAPER_WIDTH));
}

function redrawPicturesOnResize() {
  let width = widthOfSections();
  addEventListener("resize", () => {
    if (widthOfSections() === width) return;
    width = widthOfSections();
    for (const one of document.querySelectorAll(".picture")) one.dispatchEvent(new Event("redraw"));
  });
}

// Hides the entries of the key under a picture for colours that the picture lacks.
function trimKey(holder) {
  for (const entry of holder.nextElementSibling.children)
    entry.hidden = !holder.querySelector(`path.${entry.dataset.colour}`);
}

function canvas(width, height, ...shapes) {
  return svg("svg", { viewBox: `0 0 ${width} ${height}` }, ...shapes);
}

// Turns the base pairs of a stretch into pixels between `left` and `right`, and back.
class Scale {
  constructor(stretch, left, right) {
    Object.assign(this, { stretch, left, right });
    this.basesPerPixel = (stretch.end - stretch.start) / (right - left);
  }

  // A position outside the stretch falls on its edge.
  x(position) {
    const x = this.left + (position - this.stretch.start) / this.basesPerPixel;
    return Math.min(Math.max(x, this.left), this.right);
  }

  position(x) {
    return Math.round(this.stretch.start + (x - this.left) * this.basesPerPixel);
  }

  // A box for each of the stretches that can be seen.
  boxes(stretches, top, bottom) {
    return stretches
      .filter((stretch) => overlaps(stretch, this.stretch))
      .map(({ start, end }) => {
        const left = this.x(start);
        return { left, right: Math.max(this.x(end), left + THINNEST_BOX), top, bottom };
      });
  }
}

// Boxes ({left, right, top, bottom}) as one shape, which keeps thousands of them quick. Null if there are none.
function fillBoxes(className, boxes) {
  if (!boxes.length) return null;
  const round = (pixels) => Math.round(pixels * 100) / 100;
  const outlines = boxes.map(
    ({ left, right, top, bottom }) => `M${round(left)} ${round(top)}H${round(right)}V${round(bottom)}H${round(left)}z`,
  );
  return svg("path", { class: className, d: outlines.join("") });
}

function line(className, x1, y1, x2, y2) {
  return svg("line", { class: className, x1, y1, x2, y2 });
}

// `anchor` says which part of the text lies at x: "start", "middle" or "end".
function label(text, x, y, anchor = "middle", className = "") {
  return svg("text", { class: className, x, y, "text-anchor": anchor }, text);
}

// A sample's stretches as layers of a strip, from the back: each a class and its stretches.
function stripLayers({ tracks }) {
  const segmentClasses = [...new Set(tracks.segments.map((segment) => segment.colour))];
  return [
    ["run", tracks.runs],
    ["unreported", tracks.unreported],
    ["gap", tracks.gaps],
    ...segmentClasses.map((colour) => [
      `segment colour-${colour}`,
      tracks.segments.filter((one) => one.colour === colour),
    ]),
  ];
}

// Round positions within a stretch, at least `least` base pairs apart.
function roundPositions({ start, end }, least) {
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((one) => one >= least);
  const positions = [];
  for (let position = Math.ceil(start / step) * step; position <= end; position += step) positions.push(position);
  return positions;
}

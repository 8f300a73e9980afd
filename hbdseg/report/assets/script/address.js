// The page's address says what is shown, so that Back, reloading and bookmarks work:
//
//   #sample=S27&contig=16&view=1000001-9000000&mark=2000001-8000000&show=viewer
//
// `view` is the part of the contig that is drawn, `mark` the stretch that was clicked, and `show` the element that
// the page scrolls to. Positions count from 1. Whatever is absent or unknown gets its default.

function addressFields() {
  return new URLSearchParams(location.hash.slice(1));
}

function readAddress() {
  const fields = addressFields();
  const sample = samples.find((one) => one.sample === fields.get("sample")) ?? samples[data.firstSample];
  const namedContig = contigs.findIndex((one) => one.name === fields.get("contig"));
  const contig = namedContig >= 0 ? namedContig : sample.firstContig;
  const view = parseRange(contig, fields.get("view"));
  return {
    sample,
    view: view ? fitToContig(view) : wholeContig(contig),
    mark: parseRange(contig, fields.get("mark")),
    show: fields.get("show"),
  };
}

// The present address with some fields changed. A field whose value is null is removed.
function addressWith(changes) {
  const fields = addressFields();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) fields.delete(name);
    else fields.set(name, value);
  }
  return `#${fields}`;
}

// The fields that open a sample. The chromosome and the zoom stay as they are, but a mark was another sample's.
function sampleFields(sample) {
  return { sample: sample.sample, mark: null };
}

// The fields that draw `view`, with `mark` marked on it.
function viewFields(view, mark) {
  const range = ({ start, end }) => `${start + 1}-${end}`;
  const whole = isSameStretch(view, wholeContig(view.contig));
  return { contig: contigs[view.contig].name, view: whole ? null : range(view), mark: mark ? range(mark) : null };
}

// The fields that zoom to a stretch, mark it, and scroll to the picture.
function zoomFields(stretch) {
  return { ...viewFields(withMargins(stretch), stretch), show: "viewer" };
}

// Adds a step to the history, and scrolls only if the changes have `show`.
async function goTo(changes) {
  location.hash = addressWith(changes);
  await showAddress();
  if (changes.show) scrollToElement(changes.show);
}

// Changes the address without adding a step, so that Back need not undo each turn of the zoom.
function adjustAddress(changes) {
  location.replace(addressWith(changes));
  return showAddress();
}

function scrollToElement(id) {
  const element = byId(id);
  if (!element) return;
  element.scrollIntoView();
  element.tabIndex = -1; // so that the keyboard goes on from here
  element.focus({ preventScroll: true });
}

// Makes a link lead to the present address with these changes. With Ctrl or the like, it opens a new tab as usual.
function leadTo(anchor, changes) {
  anchor.href = `#${new URLSearchParams(Object.entries(changes).filter(([, value]) => value !== null))}`;
  anchor.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(changes);
  });
  return anchor;
}

function link(text, changes) {
  return leadTo(html("a", {}, text), changes);
}

function sampleLink(sample) {
  return link(sample.sample, { ...sampleFields(sample), show: "sample" });
}

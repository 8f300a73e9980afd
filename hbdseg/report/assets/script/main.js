// Fills the page, and keeps it in step with its address.

let sheet = null; // of the sample that is shown
let shownAddress = null;

async function showAddress() {
  const address = location.hash;
  const { sample, view, mark } = readAddress();
  await unpackTracks(sample);
  if (address !== location.hash || address === shownAddress) return;
  shownAddress = address;
  if (sheet?.sample !== sample) {
    sheet = new Sheet(sample);
    sheet.parts.viewer.id = "viewer";
    byId("sample-name").textContent = sample.sample;
    byId("sample-body").replaceChildren(sheet.element);
    sampleTable?.revealChosen();
  }
  sheet.show(view, mark);
}

// A family is printed with a sheet for each member: these are the ones that are not on screen.
function otherSheets() {
  const others = data.isSmall ? samples.filter((sample) => sample !== sheet.sample) : [];
  return others.map((sample) => {
    const other = new Sheet(sample);
    other.show(wholeContig(sample.firstContig), null);
    return html("section", { class: "own-page" }, html("h2", {}, sample.sample), other.element);
  });
}

const sampleTable = byId("sample-table") ? listSamples() : null;
if (byId("second-look")) listSecondLook();
if (byId("age-table")) listAges();
if (byId("population-table")) listPopulations();
if (data.trios) listTrios();
if (data.mapping) await showMapping();
if (data.isSmall) await Promise.all(samples.map(unpackTracks)); // printing cannot wait for them

// A link to a section keeps the sample and the place that are shown.
document.addEventListener("click", (event) => {
  const section = event.target.closest("a[data-section]")?.dataset.section;
  if (!section) return;
  event.preventDefault();
  goTo({ show: section });
});
addEventListener("hashchange", showAddress);
addEventListener("beforeprint", preparePaper);
addEventListener("afterprint", clearPaper);
redrawPicturesOnResize();

await showAddress();
scrollToElement(readAddress().show);
document.body.ariaBusy = false;

// On paper nothing can be scrolled, unfolded or paged through, so tables and pictures have a version for it.

const PAPER_WIDTH = 700; // pixels: A4 or Letter, less the margins

// Shows `onScreen`, and while the page is being printed, what `makeForPaper` returns.
function printable(onScreen, makeForPaper) {
  const holder = html("div", { class: "printable" }, onScreen);
  holder.addEventListener("prepare", () => holder.append(html("div", { class: "for-paper" }, makeForPaper())));
  return holder;
}

// Prints the candidates that `make` returns after all else, unless the reader declined. Says in words where they are.
function addToAppendix(make) {
  if (!byId("print-appendix").checked) return "not printed; candidates.tsv has them";
  if (!byId("appendix").childElementCount) {
    byId("appendix").append(html("h2", { class: "for-paper own-page" }, "Appendix: the other candidates"));
  }
  byId("appendix").append(html("div", { class: "for-paper" }, make()));
  return "in the appendix, on the last pages";
}

function preparePaper() {
  clearPaper();
  byId("other-sheets").append(...otherSheets().map((sheet) => html("div", { class: "for-paper" }, sheet)));
  for (const holder of document.querySelectorAll(".printable")) holder.dispatchEvent(new Event("prepare"));
  for (const folded of document.querySelectorAll("details:not([open])")) {
    folded.open = true;
    folded.classList.add("unfolded-for-paper");
  }
  document.body.classList.add("printing");
}

function clearPaper() {
  document.body.classList.remove("printing");
  for (const element of document.querySelectorAll(".for-paper")) element.remove();
  for (const unfolded of document.querySelectorAll(".unfolded-for-paper")) {
    unfolded.open = false;
    unfolded.classList.remove("unfolded-for-paper");
  }
}

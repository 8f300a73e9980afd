// Making elements and writing numbers. Names reach the page only through `html` and `svg`, and so only as text.

const byId = (id) => document.getElementById(id);

// An attribute whose value is a function listens for the event of that name. A child that is null is left out.
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child !== null));
  return element;
}

function html(tag, attributes, ...children) {
  return fillElement(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fillElement(document.createElementNS(byId("patterns").namespaceURI, tag), attributes, children);
}

// A copy of one of the page's <template>s, and its parts by the names in their `data-part` attributes.
function fromTemplate(id) {
  const element = byId(id).content.firstElementChild.cloneNode(true);
  const parts = {};
  for (const part of element.querySelectorAll("[data-part]")) parts[part.dataset.part] = part;
  return { element, parts };
}

const numberFormats = [0, 1, 2, 3, 4].map(
  (decimals) => new Intl.NumberFormat("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }),
);

// `kind` is that of a column (see columns.py): a word, or the number of decimals.
function format(value, kind = 0) {
  if (value === null) return "NA";
  if (typeof value === "string") return value;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (kind === "p") return formatProbability(value);
  if (kind === "number") return value.toLocaleString("en", { maximumSignificantDigits: 4 });
  return numberFormats[kind].format(value);
}

function formatProbability(value) {
  if (value >= 0.001) return value.toFixed(3);
  return value <= 1e-300 ? "<1e-300" : value.toExponential(0);
}

// As in "1 gene" and "1,200 genes".
function counted(count, noun) {
  return `${format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

// A table that can be sorted and paged through on screen, and that is printed whole.

const LONGEST_UNBROKEN = 20; // letters; only a longer text may wrap
const PAPER_LETTER_WIDTH = 6.1; // pixels, generously
const PAPER_CELL_PADDING = 10;
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

class DataTable {
  // columns:  {key, heading, kind, meaning}, as columns.py gives them
  // rows:     objects with a value for each column's key
  // label:    what the table lists, for screen readers and for the top of each printed page
  // cells:    by key, functions that give a cell's content from its row, where the plain value will not do
  // under:    a function that gives what stands under a row, across all the columns
  // sortBy:   the key by which rows start, from the highest
  // isChosen: a function that tells whether to highlight a row
  // rowsBeforeAppendix: on paper, the rows after this many go to the appendix
  constructor({
    columns,
    rows,
    label,
    cells = {},
    under = null,
    sortBy = null,
    pageSize = 10,
    isChosen = () => false,
    rowsBeforeAppendix = Infinity,
  }) {
    Object.assign(this, { columns, label, cells, under, pageSize, isChosen, rowsBeforeAppendix, allRows: rows });
    this.sorting = { key: sortBy, direction: -1 };
    this.headings = columns.map((column) => {
      const button = html("button", { click: () => this.sortBy(column), title: column.meaning }, column.heading);
      return this.heading(column, button);
    });
    this.body = html("tbody", {});
    this.status = html("span", { role: "status" });
    this.previous = html("button", { click: () => this.turnTo(this.page - 1) }, "Previous");
    this.next = html("button", { click: () => this.turnTo(this.page + 1) }, "Next");
    const table = html(
      "table",
      { "aria-label": label },
      html("thead", {}, html("tr", {}, ...this.headings)),
      this.body,
    );
    this.pager = html("div", { class: "controls pager" }, this.status, this.previous, this.next);
    const onScreen = html("div", {}, html("div", { class: "scroll" }, table), this.pager);
    this.element = printable(onScreen, () => this.forPaper());
    this.list(rows);
  }

  // Lists just these rows, from the first page.
  list(rows) {
    const { key, direction } = this.sorting;
    this.rows = key ? [...rows].sort((one, other) => compareCells(one[key], other[key], direction)) : rows;
    this.columns.forEach((column, index) => {
      const order = direction > 0 ? "ascending" : "descending";
      this.headings[index].ariaSort = column.key === key ? order : null;
    });
    this.turnTo(0);
  }

  sortBy({ key, kind }) {
    const firstDirection = kind === "text" || key === "rank" ? 1 : -1;
    this.sorting = { key, direction: key === this.sorting.key ? -this.sorting.direction : firstDirection };
    this.list(this.rows);
  }

  turnTo(page) {
    const lastPage = Math.max(0, Math.ceil(this.rows.length / this.pageSize) - 1);
    this.page = Math.max(0, Math.min(page, lastPage));
    const first = this.page * this.pageSize;
    this.shown = this.rows.slice(first, first + this.pageSize);
    this.lines = this.shown.map((row) => this.linesOf(row, this.columns, this.under));
    this.body.replaceChildren(...this.lines.flat());
    this.highlight();
    const place = `${format(first + 1)}–${format(first + this.shown.length)} of ${format(this.rows.length)}`;
    this.status.textContent = this.rows.length ? place : "None";
    this.pager.hidden = lastPage === 0 && this.rows.length > 0 && this.rows.length === this.allRows.length;
    this.previous.hidden = this.next.hidden = lastPage === 0;
    this.previous.ariaDisabled = this.page === 0;
    this.next.ariaDisabled = this.page === lastPage;
  }

  highlight() {
    this.shown.forEach((row, index) => {
      for (const line of this.lines[index]) line.classList.toggle("chosen", this.isChosen(row));
    });
  }

  // Turns to the chosen row, if there is one, and highlights it.
  revealChosen() {
    const index = this.rows.findIndex(this.isChosen);
    const page = Math.floor(index / this.pageSize);
    if (index >= 0 && page !== this.page) this.turnTo(page);
    else this.highlight();
  }

  heading(column, content) {
    const hasLongWord = column.heading.split(" ").some((word) => word.length > LONGEST_UNBROKEN); // a sample's name
    return html("th", { class: cellClass(column) + (hasLongWord ? " long" : ""), scope: "col" }, content);
  }

  cell(row, column) {
    const content = this.cells[column.key]?.(row) ?? html("span", {}, format(row[column.key], column.kind));
    const cell = html("td", { class: cellClass(column) }, content);
    if (column.kind === "text" && column.key !== "place" && cell.textContent.length > LONGEST_UNBROKEN)
      cell.classList.add("long");
    return cell;
  }

  linesOf(row, columns, under) {
    const cells = columns.map((column) => this.cell(row, column));
    const below = under?.(row);
    if (!below) return [html("tr", {}, ...cells)];
    return [html("tr", { class: "has-more" }, ...cells), html("tr", {}, html("td", { colspan: cells.length }, below))];
  }

  // Every row and every column. The rest of a long list goes to the appendix, where it buries nothing.
  forPaper() {
    const [first, rest] = [this.rows.slice(0, this.rowsBeforeAppendix), this.rows.slice(this.rowsBeforeAppendix)];
    const tables = this.paperTables(first, this.label);
    if (rest.length) {
      const where = addToAppendix(() => this.paperTables(rest, `${this.label}, continued`));
      tables.append(html("p", {}, `The other ${format(rest.length)} are ${where}.`));
    }
    return tables;
  }

  paperTables(rows, label) {
    const parts = this.columnsThatFitPaper(rows);
    const tables = parts.map((columns, part) => {
      const title = [label];
      if (parts.length > 1) title.push(`part ${part + 1} of ${parts.length}`);
      if (this.rows.length < this.allRows.length) {
        title.push(`the ${format(this.rows.length)} of ${format(this.allRows.length)} that were searched for`);
      }
      const head = html(
        "thead",
        {},
        html("tr", { class: "title" }, html("td", { colspan: columns.length }, title.join(", "))),
        html("tr", {}, ...columns.map((column) => this.heading(column, column.heading))),
      );
      const body = html("tbody", {});
      for (const row of rows) body.append(...this.linesOf(row, columns, part === 0 ? this.under : null));
      return html("table", {}, head, body);
    });
    return html("div", {}, ...tables);
  }

  // The columns in as many lists as paper needs. Each list begins with the first column, which names the row.
  columnsThatFitPaper(rows) {
    const [first, ...others] = this.columns;
    const roomBesideFirst = PAPER_WIDTH - this.widthOnPaper(first, rows);
    const parts = [];
    let room = 0;
    for (const column of others) {
      const width = this.widthOnPaper(column, rows);
      if (width > room) {
        parts.push([first]);
        room = roomBesideFirst;
      }
      parts.at(-1).push(column);
      room -= width;
    }
    return parts;
  }

  widthOnPaper(column, rows) {
    const longestWord = Math.max(...column.heading.split(" ").map((word) => word.length));
    let letters = Math.min(longestWord, LONGEST_UNBROKEN);
    for (const row of rows) {
      const cell = this.cell(row, column);
      const { length } = (cell.querySelector(".position") ?? cell).textContent;
      letters = Math.max(letters, cell.classList.contains("long") ? LONGEST_UNBROKEN : length);
    }
    return letters * PAPER_LETTER_WIDTH + PAPER_CELL_PADDING;
  }
}

function cellClass({ kind }) {
  return kind === "text" ? "text" : "number";
}

// Missing values come last in either direction.
function compareCells(one, other, direction) {
  if (one === null || other === null) return (one === null) - (other === null);
  return direction * (typeof one === "string" ? alphabetical(one, other) : one - other);
}

// A table of stretches, whose column "place" shows their positions. `sample` is whom its links open.
function stretchTable(stretches, { columns, sample = null, cells = {}, ...options }) {
  const rows = stretches.map((stretch) => ({
    ...stretch,
    place: `${stretch.contig}:${stretch.start}`, // to sort by
    mb: (stretch.end - stretch.start) / 1e6,
  }));
  return new DataTable({
    ...options,
    rows,
    columns: columns.filter(({ key }) => rows.some((row) => key in row)),
    cells: { place: (row) => positionElement(row, sample), ...cells },
  });
}

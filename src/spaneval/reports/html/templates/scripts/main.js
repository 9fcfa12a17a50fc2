// Showing what the address asks for, and changing the address when the reader chooses something else.

const CHIPS = {
  true: "true",
  pred: "predicted",
  type: "type",
  kind: "kind",
  outcome: "counted as",
  types: "types",
  attribute: "attribute",
  error: "frequent error",
  text: "text",
  document: "document",
};

const [results, filters] = ["documents", "filters"].map(byId);
let current = {};
let typingIn = null;

function show(state) {
  current = state;
  const listing = listingFor(state);
  showPlace(placeFor(state));
  showControls(listing, state);
  showChips(state);
  showListing(listing, state);
  fitTables();
}

function showPlace(place) {
  for (const key of ["system", "strategy"]) {
    for (const part of document.querySelectorAll(`[data-${key}]`)) {
      part.classList.toggle("chosen", part.dataset[key] === place[key]);
    }
  }
  for (const link of document.querySelectorAll(".switch")) {
    const isCurrent = Object.entries(stateIn(link.getAttribute("href"))).every(([key, name]) => place[key] === name);
    link.ariaCurrent = isCurrent ? "true" : null;
  }
}

function showControls(listing, state) {
  results.classList.toggle("filtered", Object.keys(state).length > 0);
  byId("pairing").textContent = printable(listing.strategy) || listing.place.list;
  byId("limit").hidden = listing.nHeld === listing.nDocuments;
  byId("held").textContent =
    `${number(listing.nHeld)} of ${number(listing.nDocuments)} documents with ${listing.noun}s`;
  byId("toolbar").hidden = !listing.totals.length;
  const hasMarks = listing.layers.some(({ marks }) => data.marks[marks].start.length);
  for (const legend of document.querySelectorAll(".legend")) {
    legend.hidden = !hasMarks || legend.dataset.of !== listing.noun;
  }
  byId("no-texts").hidden = Boolean(data.texts) || !listing.totals.length;
  filters.querySelector("[name=text]").parentElement.hidden = !data.texts && !listing.hasQuotes;
  for (const menu of filters.querySelectorAll("select")) {
    const values = new Set([...valuesOf(listing, menu.name), ...(state[menu.name] ? [state[menu.name]] : [])]);
    menu.replaceChildren(new Option("all", ""));
    for (const value of values) menu.add(new Option(value, value));
    menu.parentElement.hidden = !values.size;
  }
  for (const control of filters.querySelectorAll("[name]")) {
    if (control.value !== (state[control.name] ?? "")) control.value = state[control.name] ?? "";
  }
}

/** They stay in view beside the count, and are what paper shows of the filters. */
function showChips(state) {
  const chip = (text, without) => {
    const button = element("button", "", text);
    button.addEventListener("click", () => filter(without));
    return button;
  };
  const chips = Object.entries(only(FILTERS, state)).map(([key, value]) =>
    chip(`${CHIPS[key]}: ${printable(value)}`, { ...state, [key]: "" }),
  );
  if (state.list) chips.unshift(chip(printable(state.list), only(["system", "strategy"], state)));
  byId("chips").replaceChildren(...chips);
}

function go(state, replaces = false) {
  const tidy = only([...PLACE, ...FILTERS], state);
  remember(tidy, replaces);
  typingIn = null;
  show(tidy);
}

function filter(state, replaces = false) {
  go(state, replaces);
  results.scrollIntoView();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const asked = stateIn(link.getAttribute("href"));
  if (!link.classList.contains("switch")) return filter({ ...only(["system", "strategy"], current), ...asked });
  // A frequent error is known by its rank under one strategy, and changes have other kinds than errors.
  const isAlike = listingFor(asked).noun === listingFor(current).noun;
  go({ ...(isAlike ? current : only(["strategy", ...SEARCHES], current)), error: "", ...asked });
});

filters.addEventListener("input", ({ target }) => {
  // Back undoes a word, and not each of its letters.
  filter({ ...current, [target.name]: target.value }, target === typingIn);
  typingIn = target.type === "search" ? target : null;
});

addEventListener("popstate", () => {
  typingIn = null;
  show(stateIn(location.hash));
});

show(stateIn(location.hash));
if ([...FILTERS, "list"].some((key) => current[key])) results.scrollIntoView();

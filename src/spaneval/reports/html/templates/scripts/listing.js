// The list of documents. It is drawn a screenful at a time, as the reader comes near its end.

const PASSAGES_AT_A_TIME = 15;
const PASSAGES_ON_PAPER = 200;

const [cards, more] = ["cards", "more"].map(byId);
let drawing = null;

function showListing(listing, state) {
  const selection = select(listing, state);
  byId("status").value = inWords(selection, listing, state);
  cards.replaceChildren();
  const steps = drawDocuments(listing, selection.documents, patternFor(state.text ?? ""));
  drawing = { steps, noun: listing.noun, passages: 0, entries: 0, total: selection.entries };
  drawMore(PASSAGES_AT_A_TIME);
}

/** Adds one passage to the page at each step, and yields the number of its entries. */
function* drawDocuments(listing, documents, pattern) {
  for (const selected of documents) {
    const count = element("span", "quiet", counted(selected.indices.length, listing.noun));
    const card = element("article", "", element("h3", "", element("bdi", "", documentName(selected.doc)), " ", count));
    cards.append(card);
    for (const { passage, size } of passagesOf(listing, selected, pattern)) {
      card.append(passage);
      yield size;
    }
  }
}

function drawMore(passages) {
  const limit = drawing.passages + passages;
  for (; drawing.passages < limit && drawing.entries < drawing.total; drawing.passages++) {
    drawing.entries += drawing.steps.next().value;
  }
  more.hidden = drawing.entries === drawing.total;
  byId("drawn").textContent =
    `These are the first ${number(drawing.entries)} of ${counted(drawing.total, drawing.noun)}.`;
  // Observing afresh reports the end again if it is still in view.
  nearEnd.unobserve(more);
  nearEnd.observe(more);
}

function drawIfNear(sightings) {
  if (sightings.at(-1).isIntersecting) drawMore(PASSAGES_AT_A_TIME);
}

const nearEnd = new IntersectionObserver(drawIfNear, { rootMargin: "800px" });
more.querySelector("button").addEventListener("click", () => drawMore(PASSAGES_AT_A_TIME));
addEventListener("beforeprint", () => drawMore(PASSAGES_ON_PAPER - drawing.passages));

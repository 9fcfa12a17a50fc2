// Laying spans over a stretch of text: true ones in lanes above it, and predicted ones in lanes below.
//
// The text is cut only where a span begins or ends, and the pieces stay inline. So the browser wraps, shapes and orders
// it as it would plain text, however the spans nest and cross, and does so again for paper.

const MAX_LANES = 6;
const MAX_LABEL = 26;
const LABEL_FONT = "600 10px ui-monospace, monospace"; // as in listing.css
const TEXT_FONT = `16px ${getComputedStyle(document.body).fontFamily}`;
const LABEL_MARGIN = 6; // px between two labels
const JOINED = /^[\p{scx=Arabic}\p{scx=Syriac}\p{scx=Nko}\p{scx=Adlam}]{2}$/u;

const ruler = document.createElement("canvas").getContext("2d");
const graphemes = new Intl.Segmenter();

function widthOf(text, font) {
  ruler.font = font;
  return ruler.measureText(text).width;
}

/** A paragraph of the characters from `first` to `last`, and the number of marks that there was no lane for. */
function drawText(characters, first, last, marks, found) {
  const between = (start, end) => characters.slice(start, end).join("");
  const { leftward, rightward } = countLetters(between(first, last));
  const passage = { between, first, last, isLeftward: leftward > rightward };
  const lines = marks.map((mark) => lineFor(mark, passage));
  const placed = inLanes(lines);

  const edges = [...placed, ...found].flatMap(({ start, end }) => [start, end]);
  const cuts = [...new Set([first, last, ...edges, ...placed.map((line) => line.anchor)])].sort(
    (one, other) => one - other,
  );
  const paragraph = element("p", "text");
  for (let at = 1; at < cuts.length; at++) {
    const [start, end] = [cuts[at - 1], cuts[at]];
    const covers = (stretch) => stretch.start <= start && end <= stretch.end;
    let segment = element(found.some(covers) ? "mark" : "span", "");
    segment.append(...withLabels(between(start, end), start, end, placed));
    for (const line of placed.filter(covers)) segment = underLine(segment, line, start, end);
    paragraph.append(segment);
  }
  paragraph.normalize();
  paragraph.lang = "";
  paragraph.dir = passage.isLeftward ? "rtl" : "ltr";
  paragraph.classList.toggle("cut-before", first > 0);
  paragraph.classList.toggle("cut-after", last < characters.length);
  paragraph.style.setProperty("--overhang", `${Math.max(0, ...placed.map((line) => line.overhang))}px`);
  return { paragraph, undrawn: lines.length - placed.length };
}

/** The part of a mark that is in the passage, with its label and the room that this takes. */
function lineFor(mark, { between, first, last, isLeftward }) {
  const [start, end] = [Math.max(mark.start, first), Math.min(mark.end, last)];
  const text = between(start, end);
  const { leftward, rightward } = countLetters(text);
  const runsAgainst = isLeftward ? rightward > 0 && !leftward : leftward > 0 && !rightward;
  const label = shortLabel(mark.label);
  const width = widthOf(label, LABEL_FONT);
  // A label hangs from the end that the passage's reader meets first. In Firefox it would part letters that are
  // joined, so it moves out to the edge of such a word.
  let anchor = runsAgainst ? end : start;
  while (anchor > first && anchor < last && JOINED.test(between(anchor - 1, anchor + 1))) {
    anchor += runsAgainst ? 1 : -1;
  }
  const from = Math.min(start, anchor);
  let reach = Math.max(end, anchor);
  while (reach < last && widthOf(between(from, reach), TEXT_FONT) < width + LABEL_MARGIN) reach++;
  // Where the span's first word ends a line, the rest of the label sticks out. Only some scripts keep words whole.
  const word = runsAgainst ? "" : text.match(/^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d]*/u)[0];
  const overhang = Math.ceil(width - widthOf(word, TEXT_FONT));
  return {
    mark,
    start,
    end,
    anchor,
    from,
    reach,
    label,
    overhang,
    runsAgainst,
    isLeftward: isLeftward !== runsAgainst,
  };
}

function shortLabel(label) {
  const characters = [...printable(label)];
  if (characters.length > MAX_LABEL) characters.splice(MAX_LABEL - 7, characters.length - MAX_LABEL + 1, "…");
  return characters.join("");
}

/** Shorter spans take the lanes nearer the text. Where there are too few lanes, the right ones give way. */
function inLanes(lines) {
  const length = (line) => line.end - line.start;
  const isRight = (line) => line.mark.status === "right";
  const placed = firstFit(lines.toSorted((one, other) => length(one) - length(other)));
  if (placed.length === lines.length) return placed;
  return firstFit(lines.toSorted((one, other) => isRight(one) - isRight(other) || length(one) - length(other)));
}

function firstFit(lines) {
  const [above, below] = [0, 1].map(() => Array.from({ length: MAX_LANES }, () => []));
  return lines.filter((line) => {
    const lanes = line.mark.side === "true" ? above : below;
    line.lane = lanes.findIndex((lane) => lane.every((other) => other.reach <= line.from || line.reach <= other.from));
    return lanes[line.lane]?.push(line);
  });
}

/** The letters of a segment, of which the first and the last hold the labels that hang there. */
function withLabels(text, start, end, lines) {
  const labels = (chosen) => chosen.map((line) => inLane(line, "label", { label: line.label }));
  const opening = labels(lines.filter((line) => !line.runsAgainst && line.anchor === start));
  const closing = labels(lines.filter((line) => line.runsAgainst && line.anchor === end));
  // A lone carriage return leaves no letter.
  const letters = Array.from(graphemes.segment(flowing(text) || "\u200b"), ({ segment }) => segment);
  if (opening.length) letters.unshift(element("span", "hook", ...opening, letters.shift()));
  if (closing.length) letters.push(element("span", "hook", letters.pop(), ...closing));
  return letters;
}

/** A segment, under its part of a line. */
function underLine(segment, line, start, end) {
  const [near, far] = line.isLeftward ? ["right", "left"] : ["left", "right"];
  const drawn = inLane(line, "line");
  drawn.classList.toggle(`${near}-cap`, line.mark.start === start);
  drawn.classList.toggle(`${far}-cap`, line.mark.end === end);
  drawn.append(segment);
  return drawn;
}

function inLane({ mark, lane }, className, dataset = {}) {
  const span = element("span", `${className} ${mark.side} ${mark.status}`);
  span.style.setProperty("--lane", lane);
  span.title = mark.tooltip;
  Object.assign(span.dataset, dataset);
  return span;
}

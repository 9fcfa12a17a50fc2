// The data that embedding.py writes. Its offsets count code points, as Python's do.

async function readData() {
  const { type, textContent } = byId("data");
  if (type === "application/json") return JSON.parse(textContent);
  const binary = atob(textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const data = await readData();

for (const marks of data.marks) {
  marks.bounds = [0];
  for (const count of marks.perDocument) marks.bounds.push(marks.bounds.at(-1) + count);
}

function documentName(doc) {
  return data.ids ? printable(data.ids[doc]) : `document ${data.numbers[doc]}`;
}

function entryAt(listing, index) {
  const [label, phrases] = data.lines[listing.line[index]];
  return { start: listing.start[index], end: listing.end[index], label, phrases };
}

/** The values that a filter has in a listing, in order. */
function valuesOf(listing, filter) {
  listing.tags ??= [...new Set(listing.facets.flat(2))].sort();
  return listing.tags.filter((tag) => tag.startsWith(`${filter}=`)).map((tag) => tag.slice(filter.length + 1));
}

const [kind, type, search, status, filters] = ["kind", "type", "search", "status", "filters"].map((id) =>
  document.getElementById(id),
);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function isWanted(error) {
  return (
    (!kind.value || error.dataset.kind === kind.value) &&
    (!type.value || error.dataset.types.split(" ").includes(type.value))
  );
}

function applyFilters() {
  const query = search.value.trim().toLowerCase();
  const mentions = (element) => !query || element.textContent.toLowerCase().includes(query);
  let errors = 0;
  let documents = 0;
  for (const article of document.querySelectorAll("article")) {
    const before = errors;
    const isNamed = mentions(article.querySelector("h3 bdi"));
    for (const passage of article.querySelectorAll(".passage")) {
      const isFound = isNamed || mentions(passage);
      const listed = [...passage.querySelectorAll("li[data-kind]")];
      for (const error of listed) error.hidden = !(isFound && isWanted(error));
      const kept = listed.filter((error) => !error.hidden).length;
      passage.hidden = !kept;
      errors += kept;
    }
    article.hidden = errors === before;
    documents += errors > before;
  }
  status.value = `${counted(errors, "error")} in ${counted(documents, "document")}`;
}

// In an iframe's srcdoc, following the link would load the outer page.
document.getElementById("jump").addEventListener("click", (event) => {
  event.preventDefault();
  document.getElementById("documents").scrollIntoView();
});

if (filters) {
  filters.hidden = false;
  filters.addEventListener("input", applyFilters);
  applyFilters();
}

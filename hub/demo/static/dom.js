// Gradio runs these scripts as the body of one function, in which `element` holds the page.

const find = (selector) => element.querySelector(selector);
const findAll = (selector) => [...element.querySelectorAll(selector)];

/** A new element. Strings among the children become text, never markup. */
function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Show a message in its place or, for an empty one, hide the place. */
function say(place, message) {
  place.textContent = message;
  place.hidden = !message;
}

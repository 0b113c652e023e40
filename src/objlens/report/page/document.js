// The contents stand open beside the text where there is room, and fold away where there is not.
const contents = document.querySelector("nav details"), wide = matchMedia("(width >= 75rem)");
const fitContents = () => contents.open = wide.matches;
wide.addEventListener("change", fitContents);
contents.addEventListener("click", event => event.target.closest("a") && fitContents());
fitContents();

// A long name breaks after an underscore or a slash, not in the middle of a word.
for (const place of document.querySelectorAll("h2, h3, h4, p, li, dt, dd, b, nav a, .breaks, .heading th, .plot span")) {
  for (const text of [...place.childNodes].filter(each => /\S{20}/.test(each.data ?? ""))) {
    const parts = text.data.replace(/\S{20,}/g, name => name.replace(/[_/]/g, "$&\0")).split("\0");
    text.replaceWith(...parts.flatMap(part => [document.createElement("wbr"), part]).slice(1));
  }
}

// Everything prints, also in a browser whose style sheets cannot unfold it.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("main details:not([open])")];
  folded.forEach(each => each.open = true);
});
addEventListener("afterprint", () => folded.forEach(each => each.open = false));

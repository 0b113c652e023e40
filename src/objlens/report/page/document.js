// The contents stand open beside the text where there is room, and fold away where there is not.
const contents = document.querySelector("nav details"), wide = matchMedia("(width >= 75rem)");
const fitContents = () => contents.open = wide.matches;
wide.addEventListener("change", fitContents);
contents.addEventListener("click", event => event.target.closest("a") && fitContents());
fitContents();

// A long name in a narrow place breaks after an underscore, not in the middle of a word.
for (const place of document.querySelectorAll("td.breaks, .plot span, .model .name b")) {
  const text = place.firstChild;
  if (!/\S{20}/.test(text?.data ?? "")) continue;
  text.replaceWith(...text.data.split(/(?<=_)/).flatMap(part => [part, document.createElement("wbr")]));
}

// Everything prints, also in a browser whose style sheets cannot unfold it.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("main details:not([open])")];
  folded.forEach(each => each.open = true);
});
addEventListener("afterprint", () => folded.forEach(each => each.open = false));

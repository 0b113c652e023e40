// A click on a picture shows it large, with its caption.
const enlarged = document.querySelector("dialog");
document.querySelector("main").addEventListener("click", event => {
  const figure = event.target.closest(".picture")?.closest("figure");
  if (!figure) return;
  enlarged.querySelector("div").replaceChildren(figure.cloneNode(true));
  enlarged.showModal();
  enlarged.scrollTo(0, 0);
});
enlarged.addEventListener("click", event => {
  if (!event.target.closest("figcaption")) enlarged.close();
});

// Where a note names a file that the page carries, the name downloads it.
const carried = [...document.querySelectorAll(".files a")];
for (const name of document.querySelectorAll("a.named")) {
  const file = carried.find(each => each.download.replace(/\.gz$/, "") === name.textContent);
  if (file) Object.assign(name, {href: file.href, download: file.download});
}

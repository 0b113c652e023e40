// Pointing at a place lights each model's panel by the cosine of its tokens to the one there.
const unpacked = new WeakMap();

// A signed byte for each axis and token, axis by axis.
async function unpack(canvas) {
  const packed = Uint8Array.from(atob(canvas.dataset.tokens), letter => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Int8Array(await new Response(stream).arrayBuffer());
  const squares = new Float64Array(canvas.width * canvas.height);
  for (let at = 0; at < values.length; at++) squares[at % squares.length] += values[at] ** 2;
  return {values, lengths: squares.map(square => Math.sqrt(square) || 1)};
}

function paint(canvas, {values, lengths}, x, y) {
  const {width, height} = canvas, count = lengths.length;
  const place = Math.floor(y * height) * width + Math.floor(x * width);
  const products = new Float64Array(count);
  for (let axis = 0; axis < values.length; axis += count) {
    const own = values[axis + place];
    if (own) for (let at = 0; at < count; at++) products[at] += own * values[axis + at];
  }
  const cosines = products.map((product, at) => product / lengths[at] / lengths[place]);
  const lowest = Math.min(Math.floor(100 * Math.min(...cosines)), 99) / 100;
  const image = new ImageData(width, height);
  cosines.forEach((cosine, at) => {
    const lit = (cosine - lowest) / (1 - lowest);
    image.data.set([16 + 406 * lit, 255 * lit, 70 * (1 - lit) + 190 * lit ** 4, 255], 4 * at);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  canvas.closest("figure").lastElementChild.textContent = `cosine ${lowest.toFixed(2)} to 1`;
}

const ringed = sight => ["--x", "--y"].map(name => +sight.style.getPropertyValue(name));

function light(sight) {
  sight.querySelectorAll(".view:not([hidden]) canvas").forEach(async canvas => {
    if (!unpacked.has(canvas)) unpacked.set(canvas, unpack(canvas));
    paint(canvas, await unpacked.get(canvas), ...ringed(sight));
  });
}

function ring(sight, ...shares) {
  shares.forEach((share, axis) => {
    sight.style.setProperty(["--x", "--y"][axis], Math.min(Math.max(share, 0), 0.9999));
  });
  light(sight);
}

for (const sight of document.querySelectorAll(".sight")) {
  const point = event => {
    const box = event.target.closest(".tile")?.getBoundingClientRect();
    if (box) ring(sight, (event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height);
  };
  sight.addEventListener("pointerdown", point);
  sight.addEventListener("pointermove", point);
  // A key moves to the middle of the next token of the finest grid.
  sight.querySelector(".tile").addEventListener("keydown", event => {
    const step = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]}[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const shown = [...sight.querySelectorAll(".view:not([hidden]) canvas")];
    const side = Math.max(7, ...shown.flatMap(canvas => [canvas.width, canvas.height]));
    ring(sight, ...ringed(sight).map((share, axis) => {
      const token = Math.floor(share * side) + step[axis];
      return (Math.min(Math.max(token, 0), side - 1) + 0.5) / side;
    }));
  });
  light(sight);
}

// A choice of layer or of threshold holds for every image.
for (const section of document.querySelectorAll(".panels")) {
  section.addEventListener("change", ({target}) => {
    const model = target.closest(".model")?.dataset.model;
    for (const each of section.querySelectorAll(`.model[data-model="${model}"]`)) {
      each.querySelector("select").value = target.value;
      each.querySelectorAll(".view").forEach(view => view.hidden = view.dataset.layer !== target.value);
      light(each.closest(".sight"));
    }
    for (const figure of model ? [] : section.querySelectorAll("[data-boxes]")) {
      const [inset, tone, words] = JSON.parse(figure.dataset.boxes)[target.value];
      Object.assign(figure.querySelector("i"), {className: tone}).style.inset = inset;
      figure.querySelector("span:last-child").textContent = words;
    }
  });
}

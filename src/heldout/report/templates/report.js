// Making the files here keeps the page from holding each figure twice.
for (const figure of document.querySelectorAll("figure")) {
  const link = figure.querySelector("a.save");
  const svg = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  link.href = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(svg);
  link.hidden = false;
}

function goTo(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (let around = target; around; around = around.parentElement) {
    if (around instanceof HTMLDetailsElement) around.open = true;
  }
  target?.scrollIntoView();
}

addEventListener("hashchange", () => goTo(location.hash));
goTo(location.hash);
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    // In a notebook's frame, a plain link to a place would load the notebook itself.
    if (location.protocol === "about:") event.preventDefault();
    goTo(link.getAttribute("href"));
  });
}

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});

if (steps) {
  const slider = document.getElementById("slider");
  const input = slider.querySelector("input"), reset = slider.querySelector("button");
  const show = (textOf) => {
    for (const cell of slider.querySelectorAll("[data-cell]")) cell.textContent = textOf(cell.dataset.cell);
    input.setAttribute("aria-valuetext", textOf(slider.dataset.moves));
  };
  slider.querySelector(".track").hidden = reset.hidden = false;
  input.addEventListener("input", () => show((name) => steps[name][input.value]));
  reset.addEventListener("click", () => {
    input.value = input.defaultValue;
    show((name) => opening[name]);
  });
}

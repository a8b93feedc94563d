// Every count's panel is already in the page; this only chooses the one on show.
const slider = document.querySelector("input");
const panels = [...document.querySelectorAll("section[data-count]")];
const strips = document.querySelectorAll(".pick");

function show(count) {
  slider.value = panels.findIndex((panel) => panel.dataset.count === count);
  for (const panel of panels) panel.hidden = panel.dataset.count !== count;
  for (const strip of strips) strip.classList.toggle("picked", strip.dataset.count === count);
}

if (slider) {
  slider.addEventListener("input", () => show(panels[slider.value].dataset.count));
  for (const strip of strips) strip.addEventListener("click", () => show(strip.dataset.count));
  show(panels.find((panel) => !panel.hidden).dataset.count);
}

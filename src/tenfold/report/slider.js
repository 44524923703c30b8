const slider = document.getElementById("threshold");
const reset = document.getElementById("reset");
const stops = JSON.parse(slider.dataset.stops);

function show() {
  const { words, markers } = stops[slider.value];
  for (const element of document.querySelectorAll("[data-word]")) {
    element.textContent = words[element.dataset.word];
  }
  for (const element of document.querySelectorAll("[data-marker]")) {
    const [x, y] = markers[element.dataset.marker];
    element.setAttribute("cx", x);
    element.setAttribute("cy", y);
  }
  slider.setAttribute("aria-valuetext", words.threshold);
  reset.disabled = slider.value === slider.defaultValue;
}

slider.addEventListener("input", show);
reset.addEventListener("click", () => {
  slider.value = slider.defaultValue;
  show();
});
document.getElementById("controls").hidden = false;
show();

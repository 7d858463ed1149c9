// Numbered markers. Each is a word, such as M0042, and a square whose colour holds the same number.

window.marker = (n) =>
  `<i style="display:inline-block;width:16px;height:16px;background:rgb(251,${n >> 8},${n & 255})"></i> ` +
  `M${String(n).padStart(4, "0")}`;

window.markers = (from, to, wrap = (html) => `<p>${html}</p>`) =>
  Array.from({ length: to - from + 1 }, (_, i) => wrap(window.marker(from + i), from + i)).join("");

// data-markers="3" or "3-20" fills an element.
addEventListener("DOMContentLoaded", () => {
  for (const element of document.querySelectorAll("[data-markers]")) {
    const [from, to] = element.dataset.markers.split("-").map(Number);
    element.insertAdjacentHTML("beforeend", to ? window.markers(from, to) : window.marker(from));
  }
});

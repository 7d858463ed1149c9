// Edits for any page. Each takes a selector and how far down its matches to go, from 0 to 1, and gives the box it changed.

function boxOf(target) {
  const { x, y, width, height } = target.getBoundingClientRect();
  return { x: x + scrollX, y: y + scrollY, width, height };
}

function pick(selector, share, pattern = /\S/) {
  const matches = [...document.querySelectorAll(selector)].filter((element) => pattern.test(element.textContent));
  return matches[Math.floor(share * matches.length)];
}

function replace(element, pattern, change) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (texts.nextNode() && !pattern.test(texts.currentNode.data));
  const match = pattern.exec(texts.currentNode.data);
  const text = change(match[0]);
  texts.currentNode.replaceData(match.index, match[0].length, text);
  const range = new Range();
  range.setStart(texts.currentNode, match.index);
  range.setEnd(texts.currentNode, match.index + text.length);
  return boxOf(range);
}

export function banner() {
  const bar = document.createElement("div");
  bar.style.cssText = "height: 40px; background: #fc3";
  bar.textContent = "Closed on Sunday";
  document.body.prepend(bar);
  return boxOf(bar);
}

export const reword = (selector, share) => replace(pick(selector, share, /[a-z]{4}/), /[a-z]{4,}/, () => "zebra");

export const retype = (selector, share) =>
  replace(pick(selector, share, /[3ce]/), /[3ce]/, (glyph) => ({ 3: "8", c: "e", e: "o" })[glyph]);

export function copy(selector, share) {
  const original = pick(selector, share);
  const twin = original.cloneNode(true);
  original.after(twin);
  const [first, second] = [boxOf(original), boxOf(twin)];
  return { ...first, height: second.y + second.height - first.y };
}

export function recolour(selector, share) {
  const element = pick(selector, share);
  element.style.color = "#247";
  return boxOf(element);
}

export function remove(selector, share) {
  const element = pick(selector, share);
  const box = boxOf(element);
  element.remove();
  return { ...box, height: 1 };
}

/** Moves an element by a fraction of a pixel, which is no change. */
export function nudge(selector, share) {
  const element = pick(selector, share);
  element.style.cssText += "position: relative; left: 0.4px";
  return boxOf(element);
}

// The capture that needs neither the daemon nor the debugger: screenshots of a tab as it scrolls, under activeTab.

import { Failure } from "../link.js";
import { writePart } from "./storage.js";

const maxHeight = 240_000;
/** Chrome allows two screenshots a second. */
const shotInterval = 520;

/**
 * Runs in the page, so it refers to nothing outside itself. Scrolls to y, or with null puts everything back, as it
 * also does by itself when no further step comes.
 * @param {number | null} y
 */
async function step(y) {
  /** @typedef {{pane: Element, undo: Array<() => void>, pinned: Map<Element, Animation | null>, timer?: any}} State */
  const world = /** @type {{rasterCapture?: State}} */ (globalThis);
  const root = document.scrollingElement ?? document.documentElement;
  /** @type {(parent: ParentNode) => Element[]} */
  const elements = (parent) =>
    [...parent.querySelectorAll("*")].flatMap((e) => (e.shadowRoot ? [e, ...elements(e.shadowRoot)] : e));
  const restore = () => {
    for (const undo of world.rasterCapture?.undo ?? []) undo();
    world.rasterCapture = undefined;
  };
  clearTimeout(world.rasterCapture?.timer);
  if (y === null) return restore();

  if (!world.rasterCapture) {
    /** @param {Element} e */
    const isPane = (e) =>
      e.scrollHeight > e.clientHeight + 8 &&
      e.clientWidth * e.clientHeight > (innerWidth * innerHeight) / 3 &&
      /auto|scroll/.test(getComputedStyle(e).overflowY);
    const pane = (root.scrollHeight <= innerHeight + 8 && elements(document).find(isPane)) || root;
    const top = pane.scrollTop;
    world.rasterCapture = { pane, pinned: new Map(), undo: [() => pane.scrollTo({ top, behavior: "instant" })] };
  }
  const state = world.rasterCapture;
  const { pane, pinned, undo } = state;
  state.timer = setTimeout(restore, 5000);
  /** Overrides styles without touching the DOM. @type {(e: Element, style: Record<string, string>) => Animation} */
  const override = (e, style) => {
    const animation = e.animate([style, style], { fill: "both" });
    animation.persist();
    undo.push(() => animation.cancel());
    return animation;
  };
  const painted = () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
  const late = () => new Promise((resolve) => setTimeout(resolve, 1000));
  pane.scrollTo({ top: y, behavior: "instant" });
  await Promise.race([painted(), late()]);
  const all = elements(document);
  const loading = all.filter(
    (e) => e instanceof HTMLImageElement && !e.complete && e.getBoundingClientRect().top < innerHeight,
  );
  await Promise.race([Promise.allSettled(loading.map((e) => /** @type {HTMLImageElement} */ (e).decode())), late()]);

  // What is pinned shows once: in its place in the flow, on the first screen, or at the foot of the last.
  const last = pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 1;
  for (const e of all) {
    const { position } = getComputedStyle(e);
    if (position === "sticky" && !pinned.has(e)) pinned.set(e, override(e, { top: "auto", bottom: "auto" }));
    if (position !== "fixed" || e.contains(pane)) continue;
    const { top, height, width } = e.getBoundingClientRect();
    const backdrop = height >= root.clientHeight && width >= root.clientWidth && !e.textContent?.trim();
    const shown = backdrop || (top > innerHeight / 2 ? last : y === 0);
    pinned.get(e)?.cancel();
    pinned.set(e, shown ? null : override(e, { opacity: "0" }));
  }
  await Promise.race([painted(), late()]);
  const box = pane === root ? new DOMRect() : pane.getBoundingClientRect();
  const top = Math.max(0, box.top + pane.clientTop);
  const height = pane === root ? root.clientHeight : innerHeight;
  return {
    window: { width: root.clientWidth, height, fullWidth: innerWidth },
    pane: { left: box.left, width: pane.clientWidth, top, height: Math.min(pane.clientHeight, height - top) },
    scrolled: pane.scrollTop,
    length: pane.scrollHeight,
    wide: pane.scrollWidth > pane.clientWidth + 8,
    last,
  };
}

/**
 * Captures the tab, which has to stay in front, and stores its tiles.
 * @param {string} id
 * @param {chrome.tabs.Tab} tab
 * @param {AbortSignal} signal
 * @param {(done: number) => void} onProgress
 */
export async function captureRaster(id, tab, signal, onProgress) {
  const tabId = tab.id ?? -1;
  /** @param {number | null} y */
  async function scrollTo(y) {
    const [frame] = await chrome.scripting.executeScript({ target: { tabId }, func: step, args: [y] }).catch(() => []);
    return frame?.result;
  }
  /** @type {number[]} */
  const tiles = [];
  let [rows, covered, shotAt, limit] = [0, 0, 0, 0];
  try {
    for (;;) {
      const at = await scrollTo(covered);
      if (!at) {
        const hint = "Chrome keeps its own pages, its store and PDFs from extensions: choose a tab with a web page.";
        throw new Failure("RESTRICTED_PAGE", "Chrome does not lend this page.", hint);
      }
      await new Promise((resolve) => setTimeout(resolve, Math.max(0, shotAt + shotInterval - Date.now())));
      signal.throwIfAborted();
      const shot = await chrome.tabs.captureVisibleTab(tab.windowId, { format: "png" }).catch(() => "");
      shotAt = Date.now();
      if (!shot || !(await chrome.tabs.get(tabId)).active) {
        const hint = "Capture again, and stay on the tab until the editor opens.";
        throw new Failure("CAPTURE_FAILED", "The tab was not in front during the capture.", hint);
      }
      const screen = await createImageBitmap(await (await fetch(shot)).blob());
      const scale = screen.width / at.window.fullWidth;
      limit ||= Math.min(maxHeight, Math.max(2 * at.length, 20_000)); // a feed may never end
      const reached = at.scrolled + at.pane.height;
      const end = at.last || reached <= covered || reached >= limit;

      // Rows of the screen that are new: below those that the last shot had, and down to the pane's foot.
      const from = rows === 0 ? 0 : Math.max(0, rows - Math.round(at.scrolled * scale));
      const foot = Math.floor((at.pane.top + at.pane.height) * scale);
      const to = end ? Math.floor(at.window.height * scale) : foot;
      const width = Math.round(at.window.width * scale);
      if (to > from) {
        const canvas = new OffscreenCanvas(width, to - from);
        const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
        pen.drawImage(screen, 0, -from);
        if (rows > 0 && foot > from) {
          // What is beside a pane is on the first screen already: only its background goes on.
          const [left, right] = [at.pane.left, at.pane.left + at.pane.width].map((x) => Math.round(x * scale));
          pen.imageSmoothingEnabled = false;
          pen.drawImage(screen, 0, foot - 1, left, 1, 0, 0, left, foot - from);
          pen.drawImage(screen, right, foot - 1, width - right, 1, right, 0, width - right, foot - from);
        }
        await writePart(id, `tile-${rows}`, await canvas.convertToBlob());
        tiles.push(rows);
        rows += to - from;
      }
      screen.close();
      covered = Math.floor(reached) - 1;
      onProgress(reached / Math.min(at.length, limit));
      if (end) {
        const notice = [at.last ? "" : "The page goes on below.", at.wide ? "It is wider than the window." : ""];
        return { width: width / scale, height: rows / scale, scale, tiles, notice: notice.join(" ").trim() };
      }
    }
  } finally {
    await scrollTo(null);
  }
}

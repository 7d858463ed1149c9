// What the capture scripts share: a survey of the boxes that need care, and changes that hold against the page.

scanner.layout = (() => {
  const { base } = scanner;
  /** A page that fights a held change must not be able to spin the tab. */
  const maxHoldRuns = 500;
  /** Animations that run longer are slide shows or progress bars, not entrances. */
  const maxEntranceMs = 5000;
  const everyChange = { subtree: true, childList: true, characterData: true, attributes: true };
  const oldValues = { attributeOldValue: true, characterDataOldValue: true };
  /** The document, and the shadow roots that the last survey found. @type {Array<Document | ShadowRoot>} */
  let roots = [document];

  /** @type {(value: number) => string} */
  const px = (value) => `${value}px`;
  /** @type {(value: string) => number} */
  const number = (value) => Number.parseFloat(value) || 0;
  /** @type {(element: Element) => DOMRect} */
  const boxOf = (element) => element.getBoundingClientRect();
  /** @type {(element: Element) => number} */
  const spillOf = (element) => element.scrollHeight - element.clientHeight;
  /** @type {(element: Element) => boolean} */
  const visible = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  /** @type {(value: string) => Record<string, string>} Styles that hold a height against flex and other limits. */
  const heightOf = (value) => ({ height: value, "min-height": value, "max-height": value });
  /** @type {(size: {width: string, height: string}) => Record<string, string>} */
  const sizeOf = ({ width, height }) => ({ width, "min-width": width, "max-width": width, ...heightOf(height) });
  /** The element whose scroll position is the window's. */
  const page = () => document.scrollingElement ?? document.documentElement;

  /** @param {Element | null} element The element and those that it is drawn in, innermost first. */
  function* upFrom(element) {
    for (let at = element; at; at = base.parentOf(at)) yield at;
  }

  /** The element whose overflow is the window's: the root, or the body where the root sets none. */
  function overflowOwner() {
    const html = document.documentElement;
    return (getComputedStyle(html).overflow === "visible" && document.body) || html;
  }

  /** @param {Element} element Whether a person could see it, unlike a closed drawer or a folded panel. */
  function reachable(element) {
    const box = boxOf(element);
    if (!element.checkVisibility({ visibilityProperty: true }) || box.width < 16 || box.height < 16) return false;
    return [...upFrom(element)].every((above) => {
      const { overflowY, position, opacity, contentVisibility } = getComputedStyle(above);
      if (contentVisibility === "hidden") return false;
      const { top, right, bottom, left } = boxOf(above);
      const onScreen = right > 1 && left < innerWidth - 1 && bottom > 1 && top < innerHeight - 1;
      if (position === "fixed" && (!onScreen || opacity === "0")) return false;
      if (above === document.documentElement || above === overflowOwner()) return true;
      if (!/hidden|clip/.test(overflowY)) return true;
      return bottom - top >= box.height / 2 && right > box.left + 1 && left < box.right - 1;
    });
  }

  /**
   * Sorts the drawn elements by the care that they need, each list in document order.
   * @param {(element: Element) => boolean} [isHole] picks the holes
   */
  function survey(isHole) {
    /** @type {Record<"scrollers" | "positioned" | "sticky" | "deferred" | "backdrops" | "media" | "holes", Element[]>} */
    const found = { scrollers: [], positioned: [], sticky: [], deferred: [], backdrops: [], media: [], holes: [] };
    /** @type {Element[]} */
    const windowOwners = [document.documentElement, overflowOwner()];
    /** @type {Element[]} */
    const clipped = [];
    roots = [document];
    for (const element of base.allElements()) {
      const shadow = base.shadowOf(element);
      if (shadow) roots.push(shadow);
      if (!element.checkVisibility()) continue;
      const { position, overflow, contentVisibility, backgroundAttachment } = getComputedStyle(element);
      if (position === "fixed" || position === "absolute") found.positioned.push(element);
      if (isHole?.(element)) found.holes.push(element);
      if (position === "sticky") found.sticky.push(element);
      if (contentVisibility === "auto") found.deferred.push(element);
      if (backgroundAttachment.includes("fixed")) found.backdrops.push(element);
      if (/^(img|i?frame|video|canvas)$/.test(element.localName)) found.media.push(element);
      if (overflow === "visible" || windowOwners.includes(element)) continue;
      if (spillOf(element) < 3 && element.scrollWidth - element.clientWidth < 3) continue;
      if (/auto|scroll/.test(overflow)) found.scrollers.push(element);
      else if (overflow === "hidden" && spillOf(element) > 100) clipped.push(element);
    }
    found.scrollers = found.scrollers.filter(reachable);
    // Where nothing else scrolls, a large pane that hides its overflow is one that a script scrolls.
    if (spillOf(page()) < 3 && !found.scrollers.some(isLarge)) {
      found.scrollers.unshift(...clipped.filter(isLarge).filter(reachable).slice(-1));
    }
    return found;
  }

  /** @param {Element} element */
  const isLarge = (element) => element.clientWidth * element.clientHeight > (innerWidth * innerHeight) / 3;

  /**
   * Sets styles until undo, with no transition.
   * @param {Element} element
   * @param {Record<string, string>} styles
   */
  function restyle(element, styles) {
    base.setStyles(element, { "transition-duration": "0s", "transition-delay": "0s", ...styles });
  }

  /**
   * Sets or removes an attribute until undo, unless the page sets it again.
   * @param {Element} element
   * @param {string} name
   * @param {string | null} value
   */
  function setAttribute(element, name, value) {
    const before = element.getAttribute(name);
    if (before === value) return;
    writeAttribute(element, name, value);
    base.onUndo(() => element.getAttribute(name) === value && writeAttribute(element, name, before));
  }

  /** @type {(element: Element, name: string, value: string | null) => void} */
  function writeAttribute(element, name, value) {
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }

  /** @param {MutationRecord[]} records Takes back changes to the document. */
  function revert(records) {
    for (const { type, target, attributeName, oldValue, addedNodes, removedNodes, nextSibling } of records.reverse()) {
      if (attributeName && target instanceof Element) writeAttribute(target, attributeName, oldValue);
      if (type === "characterData") target.nodeValue = oldValue;
      for (const node of addedNodes) if (node.parentNode === target) target.removeChild(node);
      for (const node of removedNodes)
        target.insertBefore(node, nextSibling?.parentNode === target ? nextSibling : null);
    }
  }

  /**
   * Hears every change to the document and its shadow roots, until undo.
   * @param {MutationCallback} listen
   */
  function observe(listen) {
    const observer = new MutationObserver(listen);
    for (const root of roots) observer.observe(root, { ...everyChange, ...oldValues });
    base.onUndo(() => observer.disconnect());
    return observer;
  }

  /**
   * Makes a change now, and again before any frame in which the page has altered the document.
   * @param {() => void} change
   */
  function hold(change) {
    let runs = 0;
    change();
    const observer = observe(() => {
      if (++runs < maxHoldRuns) change();
      observer.takeRecords();
    });
  }

  const animations = () => roots.flatMap((root) => root.getAnimations());

  /** Takes transitions and entrances to their end. */
  function finishAnimations() {
    for (const animation of animations()) {
      const end = Number(animation.effect?.getComputedTiming().endTime);
      const runs = animation.playState === "running" && animation.playbackRate !== 0;
      if (runs && animation.timeline === document.timeline && end <= maxEntranceMs) animation.finish();
    }
  }

  /** @type {(scroller: Element, top: number, left?: number) => void} */
  const scroll = (scroller, top, left) => scroller.scrollTo({ top, left, behavior: "instant" });

  /** Resolves once a frame is drawn and the page's intersection observers have heard of it. */
  async function drawn() {
    if (base.scriptless) return base.pause(17);
    await new Promise((resolve) => {
      const observer = new IntersectionObserver(() => resolve(observer.disconnect()));
      observer.observe(document.documentElement);
      setTimeout(resolve, 250); // Chrome draws nothing for a cross-origin frame that is off screen
    });
    await new Promise((resolve) => setTimeout(resolve));
  }

  return {
    px,
    number,
    boxOf,
    spillOf,
    heightOf,
    sizeOf,
    visible,
    page,
    upFrom,
    overflowOwner,
    reachable,
    survey,
    isLarge,
    restyle,
    setAttribute,
    revert,
    observe,
    hold,
    animations,
    finishAnimations,
    scroll,
    drawn,
  };
})();

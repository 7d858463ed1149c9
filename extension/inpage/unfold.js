// Opens out what scrolls inside a page, panes and frames, and makes room for it in the boxes around.
// Needs: layout

scanner.unfold = (() => {
  const { base, layout } = scanner;
  const { boxOf, heightOf, number, px, restyle, spillOf, upFrom } = layout;
  /** Less sideways overflow is a shadow or a negative margin. */
  const slack = 24;
  /** What scrolls sideways is drawn smaller to fit, down to this scale. */
  const smallestScale = 0.6;

  /** @type {(element: Element, by: number) => void} */
  const heighten = (element, by) => restyle(element, heightOf(px(number(getComputedStyle(element).height) + by)));

  /**
   * Lengthens a box by its padding. Its content box stays, so `height: 100%` within it keeps its size, and the page's
   * resize observers hear nothing.
   * @param {Element} element
   * @param {number} by
   * @param {string} [side]
   */
  function pad(element, by, side = "padding-bottom") {
    const style = getComputedStyle(element);
    const height = number(style.height) + (style.boxSizing === "border-box" ? by : 0);
    restyle(element, { [side]: px(number(style.getPropertyValue(side)) + by), ...heightOf(px(height)) });
  }

  /** @type {(element: Element, by: number) => void} */
  function moveDown(element, by) {
    const [x = "0px", y = "0px"] = getComputedStyle(element).translate.match(/calc\(.*?\)|-?[\d.]+\S*/g) ?? [];
    restyle(element, { translate: `${x} calc(${y} + ${by}px)` });
  }

  /** @param {Element} element The boxes that it is in, up to the root or one that is fixed to the window. */
  function boxesAround(element) {
    const boxes = [];
    for (const above of upFrom(element)) {
      const { display, position } = getComputedStyle(above);
      if (above === element || (display !== "contents" && display !== "inline")) boxes.push(above);
      if (position === "fixed") break;
    }
    return boxes;
  }

  /** @param {Element} element */
  function siblingsOf(element) {
    const parent = base.parentOf(element);
    const nodes = parent ? [...base.childrenOf(parent)] : [];
    return nodes.flatMap((node) => (node instanceof Element && node !== element && node.checkVisibility() ? node : []));
  }

  /**
   * Makes an element taller, and then each box around it that would cut it off or let it cover what is below.
   * @param {Element} element
   * @param {number} by
   * @param {() => void} grow
   * @param {Element[]} later panes that will be opened themselves
   */
  function makeRoom(element, by, grow, later) {
    const boxes = boxesAround(element);
    const stop = boxes.findIndex((box) => box === document.documentElement || later.includes(box));
    const levels = boxes.slice(0, stop < 0 ? undefined : stop).map((box, i) => {
      const before = boxOf(box);
      const { position } = getComputedStyle(box);
      const lifted = position === "absolute" || position === "fixed";
      const flows = !lifted && boxes[i + 1] && !getComputedStyle(boxes[i + 1]).display.includes("grid");
      const below = (flows || position === "fixed" ? [] : siblingsOf(box))
        .map((sibling) => ({ sibling, gap: boxOf(sibling).top - before.bottom }))
        .filter(({ sibling, gap }) => gap > -2 && getComputedStyle(sibling).position !== "fixed");
      return { box, before, lifted, below, spill: spillOf(box) };
    });
    grow();
    for (const [i, level] of levels.entries()) {
      if (i > 0 && spillOf(level.box) > level.spill + 1) {
        heighten(level.box, Math.max(0, level.before.height + by - boxOf(level.box).height));
      }
    }
    for (const { box, before, lifted } of levels.toReversed()) {
      const risen = before.top - boxOf(box).top; // it is centred, or hangs from the bottom
      if (lifted && risen > 1) moveDown(box, risen);
    }
    for (const [i, { box, below, spill }] of levels.entries()) {
      if (i > 0 && spillOf(box) > spill + 1) pad(box, spillOf(box) - spill);
      const { left, right, bottom } = boxOf(box);
      const under = below.map(({ sibling, gap }) => ({ gap, ...boxOf(sibling).toJSON() }));
      const covered = under.filter(
        (other) => other.left < right - 1 && other.right > left + 1 && other.top < bottom - 1,
      );
      const push = Math.max(0, ...covered.map((other) => bottom + other.gap - other.top));
      if (push > 0) for (const { sibling } of below) moveDown(sibling, push);
    }
  }

  /** @type {(pane: Element, later: Element[]) => void} */
  function openDown(pane, later) {
    const by = spillOf(pane);
    const { offsetWidth } = /** @type {HTMLElement} */ (pane);
    const style = getComputedStyle(pane);
    const bar = offsetWidth - pane.clientWidth - number(style.borderLeftWidth) - number(style.borderRightWidth);
    layout.scroll(pane, -1e9);
    const side = pane.scrollTop < 0 ? "padding-top" : "padding-bottom"; // a pane that fills from the bottom
    const grow = () => {
      const gutter = bar > 2 ? "stable" : "auto";
      restyle(pane, {
        "overflow-y": "hidden",
        "scrollbar-gutter": gutter,
        "perspective-origin": style.perspectiveOrigin,
      });
      pad(pane, by, side);
      layout.scroll(pane, 0);
    };
    makeRoom(pane, by, grow, later);
  }

  /** @param {Element} pane Shows what it hides to the side by wrapping code, or by a smaller scale. */
  function fitSideways(pane) {
    const code = pane.matches("pre, pre *, textarea") ? [pane] : [...pane.querySelectorAll("pre")];
    if (code.length > 0 && !layout.isLarge(pane) ? true : code[0] === pane) {
      const lines = code.flatMap((block) => [block, ...block.querySelectorAll("*")]);
      for (const line of lines.filter((element) => /^(pre|nowrap)$/.test(getComputedStyle(element).whiteSpace))) {
        restyle(line, { "white-space": "pre-wrap", "overflow-wrap": "anywhere" });
      }
    }
    const scale = pane.clientWidth / pane.scrollWidth;
    const holdsPage = layout.isLarge(pane) && spillOf(pane) > 2;
    if (!hidesSideways(pane) || scale < smallestScale || holdsPage || isCarousel(pane)) return;
    layout.scroll(pane, pane.scrollTop, 0);
    for (const child of pane.children) restyle(child, { zoom: `${scale * 0.99}` });
  }

  /** @param {Element} pane */
  const hidesSideways = (pane) =>
    pane.scrollWidth - pane.clientWidth > slack && /auto|scroll/.test(getComputedStyle(pane).overflowX);

  /** @param {Element} pane */
  function isCarousel(pane) {
    const { scrollSnapType, scrollbarWidth } = getComputedStyle(pane);
    const noBar = scrollbarWidth === "none" || getComputedStyle(pane, "::-webkit-scrollbar").display === "none";
    return !pane.querySelector("table") && (/^(x|inline|both)/.test(scrollSnapType) || noBar);
  }

  /** @param {Element} pane Lets its content run out to the side if that covers nothing, and gives how far. */
  function openSideways(pane) {
    const own = boxOf(pane);
    const by = pane.scrollWidth - pane.clientWidth;
    const leftwards = getComputedStyle(pane).direction === "rtl";
    const boxes = boxesAround(pane).filter((box) => box !== document.documentElement);
    const inTheWay = boxes.flatMap(siblingsOf).some((sibling) => {
      const { left, right, top, bottom } = boxOf(sibling);
      const beside = leftwards ? right <= own.left + 1 : left >= own.right - 1;
      return beside && top < own.bottom && bottom > own.top && layout.visible(sibling) && sibling.textContent?.trim();
    });
    if (inTheWay || isCarousel(pane)) return undefined;
    for (const box of boxes) {
      const { overflow, display, width } = getComputedStyle(box);
      if (overflow === "visible" || box === layout.overflowOwner()) continue;
      const context = display === "block" ? "flow-root" : display;
      restyle(box, { overflow: "visible", display: context, "min-width": "0", "max-width": width, contain: "none" });
    }
    return new DOMRect(own.x - (leftwards ? by : 0), own.y, own.width + by, own.height);
  }

  /**
   * Opens every pane, and every frame by as much as its document needs.
   * @param {Element[]} panes
   * @param {Array<[owner: Element, by: number]>} frames
   * @returns {{reach: DOMRect[], sideways: number}} the boxes that the capture must hold, and how many stay cut off
   */
  function all(panes, frames) {
    for (const pane of panes.filter(hidesSideways)) fitSideways(pane);
    const opened = frames.map(([owner]) => owner);
    for (const [owner, by] of frames) makeRoom(owner, by, () => heighten(owner, by), panes);
    // Inner panes first, since they add to what the outer ones hold.
    const later = [...panes];
    for (let pane = later.pop(); pane; pane = later.pop()) {
      const scrollsDown = getComputedStyle(pane).overflowY !== "hidden" || layout.isLarge(pane);
      if (spillOf(pane) < 3 || !scrollsDown) continue;
      openDown(pane, later);
      opened.push(pane);
    }
    const wide = panes.filter(hidesSideways).map(openSideways);
    const reach = opened.flatMap((element) => boxesAround(element).map(boxOf));
    return { reach: [...reach, ...wide.flatMap((box) => box ?? [])], sideways: wide.filter((box) => !box).length };
  }

  return { all, pad, moveDown };
})();

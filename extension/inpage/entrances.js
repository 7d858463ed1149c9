// Sections that show only while they are in view: notes how each looks at its best, and brings that look back.
// Needs: layout, holes

scanner.entrances = (() => {
  const { base, holes, layout } = scanner;
  const { boxOf, upFrom } = layout;
  const { shownOf } = holes;
  const lookProperties = "display opacity visibility transform translate scale filter clip-path".split(" ");

  /**
   * An element at its most visible.
   * @typedef {{rank: number, shown: number, hasText: boolean, attributes: Map<string, string>, look: Record<string, string>}} Best
   */
  /** With the attributes that changed, as they were at first. @typedef {{first: Map<string, string | null>, best?: Best}} Entry */
  /** @type {Map<Element, Entry>} */
  const restyled = new Map();

  /**
   * Notes that the page has changed an element's look, by an attribute or else by an animation.
   * @param {Element} element
   * @param {string} [name]
   * @param {string | null} [oldValue]
   */
  function track(element, name, oldValue = null) {
    const entry = restyled.get(element) ?? { first: new Map() };
    restyled.set(element, entry);
    if (name && !entry.first.has(name)) entry.first.set(name, oldValue);
  }

  /** @param {Element} element It stops at the first word, where textContent would copy all of a large part. */
  function hasText(element) {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      if (texts.currentNode.nodeValue?.trim()) return true;
    }
    return false;
  }

  /** @param {DOMRect} view Notes the look of what is in it, where that is the best so far. */
  function look(view) {
    for (const [element, entry] of restyled) {
      if (!element.isConnected) restyled.delete(element);
      const { top, bottom } = boxOf(element);
      if (bottom <= view.top || top >= view.bottom) continue;
      const shown = shownOf(element);
      const style = getComputedStyle(element);
      const inPlace = new DOMMatrix(style.transform).isIdentity;
      // First by how visible it is, then by whether it has arrived, then by how near the middle it is.
      const rank = shown * 1e5 + (inPlace ? 1e4 : 0) - Math.abs(top + bottom - view.top - view.bottom);
      if ((entry.best && entry.best.rank > rank) || style.position === "fixed") continue;
      const attributes = new Map([...base.builtIn(element, "attributes")].map(({ name, value }) => [name, value]));
      const look = Object.fromEntries(lookProperties.map((name) => [name, style.getPropertyValue(name)]));
      entry.best = { rank, shown, hasText: hasText(element), attributes, look };
    }
  }

  /** @type {(entry: [Element, Entry]) => boolean} */
  const hasFaded = ([element, { best }]) => shownOf(element) < (best?.shown ?? 0);

  /** @param {Element[]} exempt Brings back what hid again on leaving the screen, but for what is in these. */
  function keepShown(exempt) {
    const entries = [...restyled].filter(([element, { best }]) => {
      if (!best || !element.isConnected || [...upFrom(element)].some((e) => exempt.includes(e))) return false;
      // A box that the page has emptied would only cover other text, unless a list is to be laid out in it.
      const isEmptied = best.hasText && !hasText(element);
      return !isEmptied || exempt.some((list) => layout.holds(element, list));
    });
    /** @type {Array<[Element, string, string | null]>} */
    const reverted = [];
    for (const entry of entries) {
      const [element, { first, best }] = entry;
      for (const [name, original] of first) {
        const [seen, current] = [best?.attributes.get(name) ?? null, element.getAttribute(name)];
        const wentBack = hasFaded(entry) || (current ?? "").trim() === (original ?? "").trim();
        if (wentBack && seen !== current && name !== "style") reverted.push([element, name, seen]);
      }
    }
    if (reverted.length > 0) {
      layout.hold(() => {
        for (const attribute of reverted) layout.setAttribute(...attribute);
        layout.finishAnimations();
      });
    }
    const faded = entries.filter(hasFaded);
    if (faded.length === 0) return;
    layout.hold(() => {
      for (const [element, { best }] of faded) {
        const held = base.builtIn(element, "style").getPropertyPriority("opacity");
        if (best && !held) layout.restyle(element, best.look);
      }
    });
  }

  return {
    track,
    look,
    keepShown,
    /** @param {Element} element Whether it has been seen whole; undefined if its look never changed. */
    wasShown: (element) => (restyled.has(element) ? restyled.get(element)?.best?.shown === 1 : undefined),
    /** @param {Element} element Forgets the best look of it and of what it is in, since it has changed for good. */
    reset(element) {
      for (const above of upFrom(element)) delete restyled.get(above)?.best;
    },
    forget: () => restyled.clear(),
  };
})();

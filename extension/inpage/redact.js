// Blacks out elements so that their content is never drawn, and so is in no picture, PDF or reading.
// Needs: layout, find, read

scanner.redact = (() => {
  const { base, find, layout, read } = scanner;
  const mark = "data-page-scanner-redacted";
  // A box skips its content. A line or a table's part cannot, and clear text would still be in a print, so
  // its letters become dots. Important rules in a layer beat the page's own.
  const css = `@layer {
    [${mark}], [${mark}]::selection, [${mark}]::first-letter, [${mark}]::first-line, [${mark}]::marker {
      color: transparent !important; -webkit-text-fill-color: transparent !important; -webkit-text-stroke: 0 !important;
      text-shadow: none !important; background: #000 !important; transition: none !important;
      -webkit-text-security: disc !important; overflow-wrap: anywhere !important }
    [${mark}] { content-visibility: hidden !important; box-shadow: inset 0 0 0 9999px #000 !important }
    [${mark}] *, [${mark}]::placeholder, [${mark}]::before, [${mark}]::after, svg [${mark}] {
      visibility: hidden !important; transition: none !important }
  }`;
  const shadowCSS = "@layer { * { visibility: hidden !important; transition: none !important } }";

  /** @type {(element: Element, styled: Set<Node>) => void} */
  function blackOut(element, styled) {
    const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
    if (!styled.has(root) && styled.add(root)) base.addSheet(css, root);
    // Dots take other room than letters, so it keeps its size, unless it runs over several lines of a paragraph.
    const style = getComputedStyle(element);
    const lines = element.getClientRects();
    if (style.width.endsWith("px")) {
      layout.restyle(element, layout.sizeOf(style));
    } else if (lines.length === 1) {
      const size = layout.sizeOf({ width: layout.px(lines[0].width), height: layout.px(lines[0].height) });
      const box = { display: "inline-block", "box-sizing": "border-box", "vertical-align": "text-bottom" };
      layout.restyle(element, { ...box, ...size });
    }
    for (const inner of [element, ...base.allElements(element)]) {
      const shadow = base.shadowOf(inner);
      if (shadow) base.addSheet(shadowCSS, shadow);
    }
    // The address of a link, such as mailto:, often repeats its text.
    const link = element.closest("a[href]");
    if (link && link.textContent?.trim() === element.textContent?.trim()) layout.setAttribute(link, "href", null);
    layout.setAttribute(element, mark, "");
    read.redact(element);
  }

  /** @param {Element} element The pieces of text in it, longest first. */
  function textsOf(element) {
    const parts = [element, ...base.allElements(element)];
    const texts = parts.map((part) => ("value" in part ? String(part.value) : (part.textContent ?? "")));
    return texts.map((text) => text.replace(/\s+/g, " ").trim()).sort((a, b) => b.length - a.length);
  }

  /**
   * Blacks out what the selectors match, now and if the page draws it anew.
   * @param {string[]} selectors
   * @param {string} title of the page, which names files and may repeat what is hidden
   */
  function apply(selectors, title) {
    const matches = selectors.map(find.all);
    for (const text of matches.flat().flatMap(textsOf)) {
      if (text.length > 2) title = title.replaceAll(text, "[redacted]");
    }
    const styled = new Set();
    layout.hold(() => {
      for (const element of selectors.flatMap(find.all)) if (!element.hasAttribute(mark)) blackOut(element, styled);
    });
    return { counts: matches.map((found) => found.length), title };
  }

  /** @param {string} selector The first match that is drawn. */
  const first = (selector) => find.all(selector).find((element) => element.checkVisibility());

  return { apply, first };
})();

// The outline of one frame: its headings, controls and messages, one a line.
// Needs: aria, find

scanner.snapshot = (() => {
  const { allElements, childrenOf, frameId, parentOf, shadowOf } = scanner.base;
  const { aria, find } = scanner;
  const nameLength = 80;
  const optionCount = 12;
  /** Roles that get a line with their controls indented below it. */
  const groups = new Set(["dialog", "alertdialog", "group", "radiogroup", "menu", "iframe"]);
  /** Controls whose content may hold further controls. */
  const composites = new Set(["listbox", "combobox", "treeitem", "menuitem", "option", "tab", "clickable"]);
  /** How pages mark the message beside a field, which few of them give a role. */
  const errorClass = /(^|[ _-])(error|errors|invalid-feedback)([_-]+(message|msg|text))?( |$)/i;
  /** @type {WeakSet<Node>} Elements with a listener for clicks, which only the DevTools protocol can see. */
  const listening = new WeakSet();

  /** @typedef {{element: Element, role: string, name: string, depth: number}} Item */

  /** @type {(text: string, length?: number) => string} */
  const quote = (text, length = nameLength) => JSON.stringify(aria.cut(text, length));

  /**
   * Whether an element is drawn where no scrolling brings it into view, or too small to read.
   * @param {Element} element
   */
  function outOfSight(element) {
    const box = element.getBoundingClientRect();
    const style = getComputedStyle(element);
    if (box.width <= 1 && box.height <= 1 && style.overflow !== "visible") return true;
    const erased = style.color === "rgba(0, 0, 0, 0)" && style.backgroundImage === "none" && !element.firstElementChild;
    if (style.clip === "rect(0px, 0px, 0px, 0px)" || (erased && !aria.isControl(element))) return true;
    if (box.left >= innerWidth || box.top >= innerHeight) {
      // A drawer waits beside the window, and does not move with the page.
      const layer = aria.closest(element, (each) => getComputedStyle(each).position === "fixed");
      const place = layer?.getBoundingClientRect();
      return place !== undefined && (place.left >= innerWidth || place.top >= innerHeight);
    }
    if (box.right > 0 && box.bottom > 0) return false;
    const scrolled = aria.closest(element, (each) => each.scrollTop > 0 || each.scrollLeft !== 0);
    return !scrolled && getComputedStyle(document.documentElement).direction === "ltr";
  }

  /**
   * Adds an element's items, and those of its descendants.
   * @param {Element} element
   * @param {Item[]} items
   * @param {number} depth
   * @param {boolean} pointer whether the parent has the pointing cursor, which is inherited
   * @param {boolean} faded whether an ancestor is transparent, as the buttons of a row are until it is hovered
   */
  function walk(element, items, depth, pointer, faded) {
    const style = getComputedStyle(element);
    const collapsed = () => style.overflow !== "visible" && style.display !== "inline" && element.clientHeight === 0;
    const isField = element.matches("input, select");
    if (!isField && (style.display === "none" || element.hasAttribute("inert"))) return;
    if (!isField && element !== document.body && style.display !== "contents" && collapsed()) return;
    const points = style.cursor === "pointer";
    faded ||= style.opacity === "0" && element.getAnimations().length === 0;
    let role = aria.role(element);
    const isControl = aria.controls.has(role);
    const message = role === "alert" || role === "status" || /^(polite|assertive)$/.test(element.ariaLive ?? "");
    const looksClickable = (points && !pointer) || element.getAttribute("draggable") === "true";
    const scripted = hasHandler(element) || (element.matches("li, tr") && delegates(element));
    if (!isControl && role !== "heading" && !groups.has(role)) {
      if ((looksClickable || scripted) && !element.matches("html, body, label[for], label[id], label:has(input)"))
        role = "clickable";
      else if (message) role ||= "status";
      else role = errorClass.test(element.getAttribute("class") ?? "") ? "error" : "";
    }
    const listed =
      role !== "" &&
      !element.matches("[aria-hidden=true][tabindex='-1']") && // the double of a styled control
      (isField || !faded || (isControl && element.ariaHidden !== "true" && inVisibleRow(element))) &&
      aria.shown(element) &&
      (aria.isStyledInput(element) || !outOfSight(element));
    const at = items.length;
    const item = listed ? { element, role, name: aria.name(element, role), depth } : null;
    if (item) items.push(item);
    if (isField || (item && isControl && !composites.has(role) && !element.querySelector("input, button"))) return;
    const nests = item && groups.has(role) && (item.name || role.endsWith("dialog"));
    for (const child of childrenOf(element)) {
      if (child instanceof Element) walk(child, items, nests ? depth + 1 : depth, points, faded);
    }
    if (item && redundant(item, items.slice(at + 1), looksClickable)) items.splice(at, 1);
  }

  /** @param {Element | null | undefined} element */
  const hasHandler = (element) => Boolean(element && (listening.has(element) || element.hasAttribute("onclick")));

  /** @param {Element} row Whether a list or a table listens for clicks on behalf of its rows. */
  const delegates = (row) => hasHandler(row.parentElement) || (row.matches("tr") && hasHandler(row.closest("table")));

  /** @param {Element} element Whether a transparent control belongs to a row that reveals it on hover. */
  function inVisibleRow(element) {
    const row = element.closest("li, tr, [role=row], [role=listitem]");
    return row?.checkVisibility({ opacityProperty: true });
  }

  /**
   * Whether an item says nothing beyond the items inside it.
   * @param {Item} item
   * @param {Item[]} inside
   * @param {boolean} looksClickable
   */
  function redundant({ element, role, name }, inside, looksClickable) {
    if (role === "iframe" || role.endsWith("dialog")) return false;
    if (groups.has(role)) return !name || inside.length === 0;
    if (role === "error") return !name || name.length > 300 || inside.length > 0;
    if (role !== "clickable") return !name && !aria.controls.has(role);
    if (inside.length === 1 && inside[0].role !== "heading" && (!name || inside[0].name === name)) return true;
    // A listener on a container serves the controls in it.
    return (
      !looksClickable && !(element.matches("tr, li") && hasHandler(element)) && (inside.length > 0 || name.length > 300)
    );
  }

  /**
   * The text of the row or card that tells a control from others of the same name.
   * @param {Item} item
   */
  function context({ element, name }) {
    const row = aria.closest(parentOf(element), (each) => each.matches("tr, li, article, [role=row]"));
    const around = row ?? aria.closest(parentOf(element), (each) => aria.squash(each.textContent) !== name);
    if (!around || (!row && (!name || around.childElementCount > 8))) return "";
    const text = aria.squash(aria.textOf(around, 60).replace(name, ""));
    return text && ` in ${quote(text, 30)}`;
  }

  /**
   * @param {Item} item
   * @param {boolean} repeated
   */
  function line(item, repeated) {
    const { element, role, name } = item;
    const isMessage = role !== "clickable" && role !== "heading" && !aria.controls.has(role) && !groups.has(role);
    let text = name ? `${role} ${quote(name, isMessage ? 300 : nameLength)}` : role;
    if (role === "heading" || isMessage) return text;
    text += ` [${find.refOf(element)}]`;
    if (role.endsWith("dialog")) return `${text} says ${quote(aria.squash(aria.textOf(element)), 200)}`;
    if (groups.has(role)) return text;
    if (!name) text += hintFor(element);
    if (element instanceof HTMLInputElement && role === "textbox" && element.type !== "text")
      text += ` ${element.type}`;
    if (aria.fields.has(role) && aria.value(element)) text += ` value=${quote(aria.value(element), 200)}`;
    for (const state of aria.states(element)) text += ` ${state}`;
    if (element instanceof HTMLSelectElement) {
      const options = [...element.options].filter((option) => !option.hidden && !option.disabled);
      const first = options.slice(0, optionCount).map((option) => aria.cut(aria.squash(option.label), 40));
      text += ` options=${JSON.stringify(first)}`;
      if (options.length > optionCount) text += ` and ${options.length - optionCount} more (snapshot this ref)`;
    }
    return repeated && role !== "clickable" ? text + context(item) : text;
  }

  /** @param {Element} element What the markup says about a control that has no name, such as an icon. */
  function hintFor(element) {
    const icon = [...(element.querySelector("i, svg, span") ?? element).classList].filter((c) => c.includes("-"));
    const href = element.getAttribute("href")?.replace(/^#$/, "");
    const hint =
      element.id || element.getAttribute("name") || href || icon.slice(0, 2).join(" ") || element.classList[0];
    return hint ? ` (${aria.cut(aria.squash(hint), 30)})` : "";
  }

  /**
   * Outlines the frame, or one element of it. A line that stands for a child frame carries the frame's id.
   * @param {string} selector
   * @param {number} limit the most lines to give
   */
  function outline(selector, limit) {
    const root = selector ? find.one(selector) : (document.querySelector(":modal") ?? document.documentElement);
    /** @type {Item[]} */
    const items = [];
    walk(root, items, 0, false, false);
    if (root instanceof HTMLSelectElement) {
      for (const element of root.options) items.push({ element, role: "option", name: element.label, depth: 1 });
    }
    // Controls of one name need their context, unless they are links to one place.
    /** @type {Map<string, Set<unknown>>} */
    const namesakes = new Map();
    for (const { element, role, name } of items) {
      const href = element.getAttribute("href");
      const others = namesakes.get(role + name) ?? new Set();
      namesakes.set(role + name, others.add(href && href !== "#" ? href : element));
    }
    const lines = items.slice(0, limit).map((item) => ({
      text: "  ".repeat(item.depth) + line(item, (namesakes.get(item.role + item.name)?.size ?? 0) > 1),
      frame: item.role === "iframe" ? (frameId(item.element) ?? "") : undefined,
    }));
    return { ...scanner.base.describe(), lines, omitted: items.length - lines.length };
  }

  /** @param {Node[]} nodes */
  function noteListening(...nodes) {
    for (const node of nodes) if (node) listening.add(node);
  }

  /** @type {Node[]} */
  let trees = [];

  /** @param {number} n The frame's nth tree: its document, then the shadow roots that have text of their own. */
  function root(n) {
    if (n > 0) return trees[n - 1];
    const hasText = (/** @type {Element} */ each) => each.localName !== "style" && each.textContent.trim();
    trees = allElements().flatMap((host) => {
      const tree = shadowOf(host);
      return tree && [...tree.children].some(hasText) ? [tree] : [];
    });
    return document;
  }

  return { outline: find.counted(outline), noteListening, root };
})();

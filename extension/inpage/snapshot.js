// The outline of one frame: its headings, controls and messages, one a line, and on request its text between them.
// Needs: aria, find

scanner.snapshot = (() => {
  const { allElements, builtIn, childrenOf, frameId, isPassword, isSeen, parentOf, shadowOf } = scanner.base;
  const { aria, find } = scanner;
  /** The most characters of each kind of text. */
  const lengths = { name: 80, message: 300, value: 200, option: 40, context: 30 };
  const optionCount = 12;
  /** Past the last line that is given, only so many are counted: judging each takes most of an outline's time. */
  const countedPastLimit = 5000;
  /** Roles that get a line with their controls indented below it. */
  const groups = new Set(["dialog", "alertdialog", "group", "radiogroup", "menu", "iframe"]);
  /** Controls whose content may hold further controls. */
  const composites = new Set(["listbox", "combobox", "treeitem", "menuitem", "option", "tab", "clickable"]);
  /** How pages mark the message beside a field, and the one on how an action went. Few give them a role. */
  const errorClass = /(^|[ _-])(errors?|invalid-feedback|alert-danger)([_-]*(message|msg|text|list|note))?( |$)/i;
  const statusClass =
    /(^| )(success|warning|notice|flash|toast|snackbar|alert|notification)([_-]+(message|msg|success|info|warning))?( |$)/i;
  /** What is marked as a message but holds more controls than this is a part of the page. */
  const controlsInMessage = 3;
  /** Elements with a listener for clicks or for hovering, which only the DevTools protocol can see. */
  const listensFor = { click: new WeakSet(), hover: new WeakSet() };

  /**
   * A line to be.
   * @typedef {object} Item
   * @property {Element} element
   * @property {string} role
   * @property {string} name
   * @property {number} depth
   * @property {string} [note] what follows its states
   */
  /**
   * What an element takes over from those around it.
   * @typedef {object} Place
   * @property {number} depth
   * @property {boolean} pointer whether the parent has the pointing cursor, which is inherited
   * @property {boolean} faded whether an ancestor is transparent, as the buttons of a row are until it is hovered
   * @property {boolean} readable whether text here is wanted, and in sight
   */
  /**
   * @typedef {object} Walk
   * @property {Item[]} items
   * @property {Set<Element>} triggers
   * @property {number} most the items at which it stops
   * @property {boolean} [stopped]
   * @property {Item} [run] the text that more may join
   */

  /** @type {(text: string, length?: number) => string} */
  const quote = (text, length = lengths.name) => JSON.stringify(aria.cut(text, length));

  // Lists that draw only the rows in view

  /** @param {Element} grid How many of its rows it has, if it says that there are more. */
  function declaredRows(grid) {
    const rows = allElements(grid).filter((each) => aria.role(each) === "row");
    // A grid with pinned columns draws each row in several pieces.
    const distinct = (/** @type {Element[]} */ some) => new Set(some.map((row) => row.ariaRowIndex ?? row)).size;
    const headers = distinct(rows.filter((row) => !row.querySelector("td, [role=gridcell], [role=cell]")));
    const drawn = distinct(rows.filter((row) => row.querySelector("td, [role=gridcell], [role=cell]")));
    const total = Number(grid.ariaRowCount);
    if (total === -1) return `${drawn} of its rows`;
    return total > drawn + headers ? `${drawn} of ${total - headers} rows` : "";
  }

  /** @param {Element} list */
  function declaredItems(list) {
    const items = [...list.querySelectorAll("[aria-setsize]:is(:not([aria-level]), [aria-level='1'])")];
    const total = Number(items.at(0)?.ariaSetSize);
    return total > items.length ? `${items.length} of ${total} rows` : "";
  }

  /**
   * A pane that says nothing gives itself away: all its text is in a run of rows that covers a small part of what it
   * scrolls over.
   * @param {Element} pane
   */
  function measuredRows(pane) {
    const leastRows = 3;
    const largestShare = 0.5;
    const deepestRows = 4;
    const hasText = (/** @type {Element} */ each) => each.textContent.trim() !== "";
    let rows = [...builtIn(pane, "children")].filter(hasText);
    for (let depth = 0; depth < deepestRows && rows.length > 0 && rows.length < leastRows; depth++) {
      const largest = rows.reduce((a, b) => (a.textContent.length >= b.textContent.length ? a : b));
      rows = [...builtIn(largest, "children")].filter(hasText);
    }
    if (rows.length < leastRows) return "";
    const boxes = rows.map((row) => row.getBoundingClientRect()).filter((box) => box.height > 0);
    const top = boxes.reduce((least, box) => Math.min(least, box.top), Number.POSITIVE_INFINITY);
    const height = boxes.reduce((most, box) => Math.max(most, box.bottom - top), 0);
    const textInRows = rows.reduce((sum, row) => sum + aria.squash(row.textContent).length, 0);
    const holdsTheText = textInRows > aria.squash(pane.textContent).length * largestShare;
    const fillsThePane = height > pane.clientHeight * largestShare;
    if (!holdsTheText || !fillsThePane || height > pane.scrollHeight * largestShare) return "";
    return `${boxes.length} of about ${Math.round((pane.scrollHeight / height) * boxes.length)} rows`;
  }

  const listRoles = "[role=listbox], [role=list], [role=tree], [role=feed], ul, ol";

  /** @type {(element: Element, style: CSSStyleDeclaration) => string} Such as "21 of 5000 rows"; "" if it has all. */
  function extentOf(element, style) {
    if (element.hasAttribute("aria-rowcount")) return declaredRows(element);
    const declared = element.matches(listRoles) ? declaredItems(element) : "";
    if (declared || !/auto|scroll/.test(style.overflowY) || element.scrollHeight < 2 * element.clientHeight)
      return declared;
    const saysItself = "[aria-rowcount], [aria-setsize]";
    return element.closest(saysItself) || element.querySelector(saysItself) ? "" : measuredRows(element);
  }

  /** @param {string} selector Says which lists in an element, or in the frame, draw only some of their rows. */
  function partialLists(selector) {
    const root = selector ? find.one(selector) : document.documentElement;
    const around = parentOf(root)?.closest("[aria-rowcount]") ?? [];
    const notes = [root, ...allElements(root)].concat(around).flatMap((list) => {
      const extent = extentOf(list, getComputedStyle(list));
      if (!extent || !aria.shown(list)) return [];
      return [`(The list ${find.refOf(list)} draws only ${extent}: scroll it for more, or use scan_page.)`];
    });
    return { notes, hasFrames: root.querySelector("iframe, frame") !== null };
  }

  // Menus that open under the pointer

  /** The properties by which a style sheet brings a menu out. */
  const revealing = ["display", "visibility", "opacity", "max-height", "left", "top"];

  /**
   * The selectors of what some rules bring out while something else is hovered.
   * @type {(rules: CSSRuleList, parent: string) => string[]}
   */
  function revealedBy(rules, parent) {
    return [...rules].flatMap((rule) => {
      if (
        rule instanceof CSSMediaRule &&
        !matchMedia(rule.conditionText).matches &&
        !/hover/.test(rule.conditionText)
      ) {
        return [];
      }
      const selector = rule instanceof CSSStyleRule ? rule.selectorText.replaceAll("&", `:is(${parent})`) : parent;
      const inner = "cssRules" in rule ? revealedBy(/** @type {CSSRuleList} */ (rule.cssRules), selector) : [];
      if (!/:hover[^,]*[ >+~]/.test(selector) || !("style" in rule)) return inner;
      const style = /** @type {CSSStyleDeclaration} */ (rule.style);
      const reveals = revealing.some((name) => !/^(none|hidden|0|)$/.test(style.getPropertyValue(name)));
      const hovered = selector.split(/,(?![^(]*\))/).filter((each) => /:hover.*[ >+~]/.test(each));
      return reveals ? [...hovered, ...inner] : inner;
    });
  }

  /** @type {WeakMap<CSSStyleSheet, {length: number, selectors: string[]}>} */
  const readSheets = new WeakMap();

  /** @param {CSSStyleSheet} sheet */
  function revealedBySheet(sheet) {
    try {
      const { length } = sheet.cssRules;
      if (readSheets.get(sheet)?.length !== length)
        readSheets.set(sheet, { length, selectors: revealedBy(sheet.cssRules, "*") });
      return readSheets.get(sheet)?.selectors ?? [];
    } catch {
      // Another origin's sheet cannot be read. This is the shape that nearly all such menus have.
      return ["li:hover:not(:has([aria-expanded])) > :is(ul, div)"];
    }
  }

  const controlSelector = "a[href], button, input, select, [role^=menuitem], [role=button], [onclick]";

  /** @param {Element} element Whether it is out of sight with controls in it. */
  const hidesControls = (element) =>
    (element.matches(controlSelector) || element.querySelector(controlSelector) !== null) && aria.isUnseen(element);

  /** The elements that a style sheet makes bring out controls when they are hovered. */
  function hoverTriggers() {
    /** @type {Set<Element>} */
    const triggers = new Set();
    for (const selector of new Set(
      [...document.styleSheets, ...document.adoptedStyleSheets].flatMap(revealedBySheet),
    )) {
      const always = selector.replace(/(?<!\\):hover/g, ":is(*)");
      if (!CSS.supports(`selector(${always})`)) continue;
      for (const menu of [...document.querySelectorAll(always)].filter(hidesControls)) {
        const trigger = /:hover\s*[+~]/.test(selector) ? menu.previousElementSibling : parentOf(menu);
        if (trigger) triggers.add(trigger);
      }
    }
    return triggers;
  }

  /** @param {Element} element Whether a script waits for the pointer on it, with a menu in it or after it. */
  function opensByScript(element) {
    if (!listensFor.hover.has(element) || element === document.body) return false;
    const near = [...builtIn(element, "children"), element.nextElementSibling];
    return near.some((each) => each !== null && hidesControls(each));
  }

  /** @type {(element: Element, items: Item[], at: number, depth: number) => void} Its items are those from `at` on. */
  function markHoverMenu(element, items, at, depth) {
    const name = aria.seenText(element);
    const inside = items.slice(at).filter((item) => item.role !== "text");
    // The controls of a row that only fade in are listed already.
    if (inside.some((item) => !isSeen(item.element)) || name.length > lengths.message || !aria.shown(element)) return;
    const handle = inside.find((item) => (item.name === name || item.element === element) && item.role !== "heading");
    if (handle) handle.note = "(hover for more)";
    else if (name) items.splice(at, 0, { element, role: "hoverable", name, depth });
  }

  // Which elements get a line

  /** @param {Element | null | undefined} element */
  const hasHandler = (element) =>
    Boolean(element && (listensFor.click.has(element) || element.hasAttribute("onclick")));

  /** @param {Element} row Whether a list or a table listens for clicks on behalf of its rows. */
  const delegates = (row) => hasHandler(row.parentElement) || (row.matches("tr") && hasHandler(row.closest("table")));

  /** @param {Element} element Whether it is one of a list's items that take the focus in turn. */
  const takesTurns = (element) =>
    element.matches(":is(li, li *)[tabindex='-1']") &&
    Boolean(element.closest("ul, ol")?.querySelector("[tabindex='0']"));

  /** @param {Element} group Whether it only marks a part of the page, as around the links of a footer. */
  const isLandmark = (group) =>
    group.querySelector("a[href]") !== null && !group.querySelector("input, select, textarea, [aria-checked]");

  /** @param {Element} element Whether a transparent control belongs to a row that reveals it on hover. */
  function inVisibleRow(element) {
    const row = element.closest("li, tr, [role=row], [role=listitem]");
    return row !== null && isSeen(row) && element.ariaHidden !== "true";
  }

  /** @param {Element} element "error" or "status" if it is marked as a message in any way but by its role. */
  function messageRole(element) {
    const classes = element.getAttribute("class") ?? "";
    if (errorClass.test(classes)) return "error";
    const isLive = /^(polite|assertive)$/.test(element.ariaLive ?? "");
    return isLive || (statusClass.test(classes) && !element.matches("tr, td, i, svg")) ? "status" : "";
  }

  /** @type {(element: Element, looksClickable: boolean) => string} The role of its line, or "" for none. */
  function lineRole(element, looksClickable) {
    const role = aria.role(element);
    if (role === "group" && isLandmark(element)) return "";
    if (aria.controls.has(role) || role === "heading" || groups.has(role)) return role;
    if (role === "alert" || role === "status") return role;
    const scripted = hasHandler(element) || (element.matches("li, tr") && delegates(element)) || takesTurns(element);
    const servesAnother = element.matches("html, body, label[for], label[id], label:has(input), [role=toolbar]");
    if ((looksClickable || scripted) && !servesAnother) return "clickable";
    return messageRole(element);
  }

  /** @type {(element: Element, role: string, faded: boolean) => boolean} */
  function isListed(element, role, faded) {
    if (element.matches("[aria-hidden=true][tabindex='-1']")) return false; // the double of a styled control
    const face = aria.faceOf(element);
    if (face) return aria.shown(element) && !aria.isUnseen(face);
    const mayBeFaded = element.matches("input, select") || (aria.controls.has(role) && inVisibleRow(element));
    if (faded && !mayBeFaded) return false;
    return aria.shown(element) && (aria.isStyledInput(element) || !aria.outOfSight(element));
  }

  /** @param {string} role */
  const isMessage = (role) => role === "error" || role === "status" || role === "alert";

  /** @type {(item: Item, inside: Item[]) => boolean} */
  function isRedundantMessage({ element, name }, inside) {
    if (!name || inside.some(({ role }) => isMessage(role) && role !== "status")) return true;
    if (inside.some((other) => isMessage(other.role) && other.name === name)) return true;
    if (element.matches("[role], [aria-live], output")) return false;
    const holdsField = inside.some(({ role }) => aria.fields.has(role) || aria.toggles.has(role));
    const isOneControl = inside.length === 1 && inside[0].name === name;
    return name.length > lengths.message || holdsField || isOneControl || inside.length > controlsInMessage;
  }

  /**
   * Whether an item says nothing beyond the items inside it.
   * @type {(item: Item, inside: Item[], looksClickable: boolean) => boolean}
   */
  function isRedundant(item, inside, looksClickable) {
    const { element, role, name } = item;
    if (role === "iframe" || role.endsWith("dialog")) return false;
    if (groups.has(role)) return !name || inside.length === 0;
    if (isMessage(role)) return isRedundantMessage(item, inside);
    if (role !== "clickable") return !name && !aria.controls.has(role);
    const controls = inside.filter((other) => other.role !== "heading");
    const ownWords = controls.reduce((rest, other) => rest.replace(other.name, ""), name);
    const isRow = element.matches("tr, li") && controls.length > 1;
    if (controls.length > 0 && !isRow && ownWords.trim() === "") return true;
    if (looksClickable || (element.matches("tr, li") && hasHandler(element))) return false;
    return inside.length > 0 || name.length > lengths.message; // a listener on a container serves the controls in it
  }

  /** @type {(element: Element) => Element[]} The outermost parts that are fixed to the window, as a toast is. */
  const fixedIn = (element) =>
    [...childrenOf(element)].flatMap((child) => {
      if (!(child instanceof Element) || !child.checkVisibility()) return [];
      return getComputedStyle(child).position === "fixed" ? [child] : fixedIn(child);
    });

  /** @type {(element: Element, style: CSSStyleDeclaration) => boolean} Whether it clips all that scrolls with it. */
  function isShut(element, style) {
    const clips = style.overflow !== "visible" && style.display !== "inline" && style.display !== "contents";
    if (!clips || aria.isRoot(element) || element.clientHeight > 0) return false;
    return [element, ...builtIn(element, "children")].every((each) => !aria.faceOf(each));
  }

  /** @type {(walk: Walk, element: Element, text: string, depth: number) => void} */
  function addText(walk, element, text, depth) {
    if (walk.run && walk.run === walk.items.at(-1)) {
      walk.run.name += text;
    } else if (text.trim()) {
      walk.run = { element, role: "text", name: text, depth };
      walk.items.push(walk.run);
    }
  }

  /** @type {(element: Element, style: CSSStyleDeclaration, walk: Walk, place: Place) => void} */
  function visitChildren(element, style, walk, place) {
    const isCell = style.display === "table-cell" || /cell$|header$/.test(element.getAttribute("role") ?? "");
    const isBlock = !isCell && !/^(inline|contents)/.test(style.display);
    if (isBlock) walk.run = undefined;
    const separator = isCell ? " | " : " ";
    if (walk.run && (isCell || element.localName === "br")) addText(walk, element, separator, place.depth);
    const showsText = place.readable && style.visibility === "visible" && !aria.textless.has(element.localName);
    for (const child of place.readable ? aria.openChildrenOf(element) : childrenOf(element)) {
      if (child instanceof Element) visit(child, walk, place);
      else if (showsText && child instanceof Text) addText(walk, element, child.data, place.depth);
    }
    if (isBlock) walk.run = undefined;
  }

  /** @type {(element: Element, style: CSSStyleDeclaration) => boolean} Whether text that is in it can be read. */
  const isReadable = (element, style) =>
    style.contentVisibility !== "hidden" &&
    !aria.isFolded(element) &&
    !aria.outOfSight(element) &&
    !isPassword(element);

  /** @type {(item: Item, items: Item[], at: number, looksClickable: boolean) => void} Drops what says the same twice. */
  function prune(item, items, at, looksClickable) {
    const after = items.splice(at + 1);
    const inside = after.filter(({ role }) => role !== "text");
    const redundant = isRedundant(item, inside, looksClickable);
    const room = isMessage(item.role) ? lengths.message : lengths.name;
    const saysItsText = !redundant && !groups.has(item.role) && item.name.length <= room;
    if (redundant) items.pop();
    for (const each of saysItsText ? inside : after) items.push(each);
  }

  /** @type {(item: Item) => boolean} Whether nothing in it needs a line of its own. */
  function isLeaf({ element, role }) {
    return (
      aria.controls.has(role) &&
      !composites.has(role) &&
      !element.querySelector("input, button, [role^=menu], [role=option]")
    );
  }

  /** @type {(element: Element, walk: Walk, around: Place) => void} Adds its items, and those of its descendants. */
  function visit(element, walk, around) {
    walk.stopped ||= walk.items.length >= walk.most;
    if (walk.stopped) return;
    const style = getComputedStyle(element);
    const maySeemHidden = element.matches("input, select"); // it may be seen through its label
    if (!maySeemHidden && (style.display === "none" || element.hasAttribute("inert"))) return;
    if (!maySeemHidden && isShut(element, style)) {
      for (const layer of style.opacity === "0" ? [] : fixedIn(element)) visit(layer, walk, around);
      return;
    }
    const { items } = walk;
    const { depth } = around;
    const pointer = style.cursor === "pointer";
    const faded = around.faded || (style.opacity === "0" && element.getAnimations().length === 0);
    const looksClickable = (pointer && !around.pointer) || element.getAttribute("draggable") === "true";
    const extent = extentOf(element, style);
    if (extent && aria.shown(element)) {
      items.push({ element, role: "list", name: aria.name(element, "list"), depth, note: `shows ${extent}` });
    }
    const at = items.length;
    const role = lineRole(element, looksClickable);
    const item =
      role && isListed(element, role, faded) ? { element, role, name: aria.name(element, role), depth } : null;
    if (item) items.push(item);
    if (!element.matches("input, select") && !(item && isLeaf(item))) {
      const nests = item && groups.has(role) && (item.name || role.endsWith("dialog"));
      const readable = around.readable && !faded && isReadable(element, style);
      visitChildren(element, style, walk, { depth: nests ? depth + 1 : depth, pointer, faded, readable });
      if (item) prune(item, items, at, looksClickable);
    }
    if (walk.triggers.has(element) || opensByScript(element)) markHoverMenu(element, items, at, depth);
  }

  // The lines

  /** @param {Element} holder Whether it is a run of controls with no other text, whose names say nothing of one another. */
  function isMenuBar(holder) {
    const leastControls = 4;
    const hasOwnText = aria.squash(aria.textOf(holder, lengths.context, aria.isControl)) !== "";
    return !hasOwnText && [...builtIn(holder, "children")].filter(aria.isControl).length >= leastControls;
  }

  /** @param {Item} item The text of the row or card that tells a control from others of the same name. */
  function context({ element, name }) {
    const largestCard = 8;
    const row = aria.closest(parentOf(element), (each) => each.matches("tr, li, article, [role=row]"));
    const around = row ?? aria.closest(parentOf(element), (each) => aria.squash(each.textContent) !== name);
    if (!around) return "";
    const isCard = name && around.childElementCount <= largestCard && !around.matches("body, main");
    const isInDiagram = around instanceof SVGGElement;
    if (!row && !isInDiagram && (!isCard || isMenuBar(around))) return "";
    const text = aria.squash(aria.seenText(around, 2 * lengths.context).replaceAll(name, ""));
    return text && ` in ${quote(text, lengths.context)}`;
  }

  /** @param {Element} element What the markup says about a control that has no name, such as an icon. */
  function hintFor(element) {
    const isAloneInGroup = element instanceof SVGElement && element.matches("g > :only-child");
    const marked = (isAloneInGroup ? element.parentElement : element.querySelector("i, svg, span")) ?? element;
    const icon = [...marked.classList].filter((c) => c.includes("-"));
    const href = element.getAttribute("href")?.replace(/^#$/, "");
    const hint =
      element.getAttribute("id") ||
      element.getAttribute("name") ||
      href ||
      icon.slice(0, 2).join(" ") ||
      element.classList[0];
    // Such names begin with the application's prefix, and end with what the control is for.
    const ends = aria.squash(hint).replace(/(?<!\S)[\w-]+-(\w+-\w+-\w+)(?!\S)/g, "$1");
    return ends && ` (${aria.cut(ends, lengths.context)})`;
  }

  /** @param {Element} field The elements that say what is wrong with it. */
  function complaintsOf(field) {
    if (!aria.states(field).includes("invalid")) return [];
    const named = [...(field.ariaErrorMessageElements ?? []), ...(field.ariaDescribedByElements ?? [])];
    return [...new Set(named)].filter((each) => aria.seenText(each));
  }

  /** @param {Element} field */
  function errorOf(field) {
    const own = field instanceof HTMLInputElement && field.matches(":user-invalid") && !isPassword(field);
    const said = complaintsOf(field).map((each) => aria.seenText(each));
    const text = said.join(" ") || (own ? field.validationMessage : "");
    return text && ` error=${quote(text, lengths.message)}`;
  }

  /** @param {HTMLSelectElement} select */
  function optionsOf(select) {
    const options = [...select.options].filter((option) => !option.hidden && !option.disabled);
    const first = options.slice(0, optionCount).map((option) => aria.cut(aria.squash(option.label), lengths.option));
    const more = options.length - first.length;
    return ` options=${JSON.stringify(first)}${more > 0 ? ` and ${more} more (snapshot this ref)` : ""}`;
  }

  /** @param {Item} item What follows a control's ref. */
  function details({ element, role, name }) {
    const value = aria.fields.has(role) ? aria.value(element) : "";
    const showsItsPurpose = role === "combobox" && value !== "" && !element.matches("input, select");
    let text = name || showsItsPurpose ? "" : hintFor(element);
    const isSpecialInput = element instanceof HTMLInputElement && role === "textbox" && element.type !== "text";
    if (isSpecialInput) text += ` ${element.type}`;
    if (value) text += ` value=${quote(value, lengths.value)}`;
    for (const state of aria.states(element)) text += ` ${state}`;
    if (element instanceof HTMLSelectElement) text += optionsOf(element);
    return aria.fields.has(role) || aria.toggles.has(role) ? text + errorOf(element) : text;
  }

  /** @type {(item: Item, repeated: boolean) => string} */
  function line(item, repeated) {
    const { element, role, name, note } = item;
    if (role === "text") return `text ${JSON.stringify(name)}`;
    const start = name ? `${role} ${quote(name, isMessage(role) ? lengths.message : lengths.name)}` : role;
    if (role === "heading" || isMessage(role)) return start;
    let text = `${start} [${find.refOf(element)}]`;
    if (role.endsWith("dialog")) return `${text} says ${quote(aria.squash(aria.textOf(element)), lengths.value)}`;
    if (role === "clickable") text += details(item) + (repeated && !name ? context(item) : "");
    if (aria.controls.has(role)) {
      find.noteName(element, name);
      const namedByColumn = element.matches("input, select, textarea") && aria.columnHeading(element) === name;
      text += details(item) + (repeated || (name && namedByColumn) ? context(item) : "");
    }
    return note ? `${text} ${note}` : text;
  }

  /** @param {Item[]} items Drops the messages and texts that a control's own line has. */
  function withoutRepeats(items) {
    const complaints = items
      .filter(({ role }) => aria.fields.has(role))
      .flatMap(({ element }) => complaintsOf(element));
    const labelOnly = (/** @type {string} */ text) => text.replace(/[\s:*]+$/, "");
    for (const item of items) {
      if (item.role === "text") item.name = aria.squash(item.name).replace(/^[| ]+|[| ]+$/g, "");
    }
    return items.filter(({ element, role, name }, i) => {
      if (role !== "text" && !isMessage(role)) return true;
      if (!name || complaints.some((each) => each.contains(element))) return false;
      const neighbours = role === "text" ? [items[i - 1], items[i + 1]] : [];
      return !neighbours.some((other) => other && other.role !== "text" && labelOnly(other.name) === labelOnly(name));
    });
  }

  /**
   * Outlines the frame, or one element of it. A line that stands for a child frame carries the frame's id.
   * @param {string} selector
   * @param {number} limit the most lines to give
   * @param {boolean} withText
   */
  function outline(selector, limit, withText) {
    const root = selector ? find.one(selector) : (document.querySelector(":modal") ?? document.documentElement);
    /** @type {Walk} */
    const walk = { items: [], triggers: hoverTriggers(), most: limit + countedPastLimit };
    visit(root, walk, { depth: 0, pointer: false, faded: false, readable: withText });
    const items = withoutRepeats(walk.items);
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
    return { ...scanner.base.describe(), lines, omitted: items.length - lines.length, uncounted: walk.stopped };
  }

  /** @type {(kinds: string[], ...nodes: Node[]) => void} Each kind has "click", "hover" or both. */
  function noteListening(kinds, ...nodes) {
    for (const [i, node] of nodes.entries()) {
      if (node && kinds[i].includes("click")) listensFor.click.add(node);
      if (node && kinds[i].includes("hover")) listensFor.hover.add(node);
    }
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

  return { outline: find.counted(outline), partialLists: find.counted(partialLists), noteListening, root };
})();

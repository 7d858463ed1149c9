// The page's half of an action: where to point, whether the pointer arrived, and what a control holds.
// Needs: aria, find
//
// The input itself comes from the browser, as real events. NOT_ACTIONABLE from here means "not yet": the binary asks
// again until its time is up. This is the one script that the capture-only level refuses.

scanner.act = (() => {
  const { allElements, failure, nextFrame, parentOf, shadowOf } = scanner.base;
  const { aria, find } = scanner;
  const pressEvents = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "contextmenu"];
  /** @type {ScrollLogicalPosition[]} Tried in turn, to get out from under sticky bars. */
  const alignments = ["center", "end", "start"];
  /** @type {{element: Element, x: number, y: number, box: string, frame: Promise<void>} | undefined} */
  let aimed;
  /** @type {{stop: AbortController, missed?: string} | undefined} */
  let guard;
  /** What only the page sees of an action's effects. */
  let seen = { download: false, drop: false, invalid: "" };
  addEventListener("drop", () => Object.assign(seen, { drop: true }), true);
  /** @param {Event} event The browser's own bubble over a field that stops a form is in no snapshot. */
  function noteInvalid({ target }) {
    const field = /** @type {HTMLInputElement} */ (target);
    seen.invalid ||= `${aria.describe(field)}: ${field.validationMessage}`;
  }
  addEventListener("invalid", noteInvalid, true);
  Reflect.get(window, "navigation")?.addEventListener("navigate", (/** @type {{downloadRequest: unknown}} */ event) => {
    seen.download ||= event.downloadRequest !== null;
  });

  /** @type {(element: Element, problem: string, hint: string) => unknown} */
  const notYet = (element, problem, hint) => failure("NOT_ACTIONABLE", `${aria.describe(element)} ${problem}.`, hint);

  /** @param {Element} element */
  function requireEnabled(element) {
    if (!aria.disabled(element.closest("label")?.control ?? element)) return;
    throw notYet(element, "is disabled", "Complete what the page needs before it enables this.");
  }

  /** @param {Element} element */
  const boxOf = (element) => JSON.stringify(element.getBoundingClientRect());

  /**
   * Whether input at `hit` reaches an element: through its content, its label, or the button that it is the text of.
   * @param {Element | null} hit
   * @param {Element} element
   */
  function reaches(hit, element) {
    const inert = getComputedStyle(element).pointerEvents === "none";
    const holder = inert && !aria.isControl(element) ? aria.closest(element, aria.isControl) : null;
    const labelled = element.closest("label")?.control;
    const ways = [element, holder, labelled, ...aria.labelsOf(element)];
    return aria.closest(hit, (each) => ways.includes(each)) !== null;
  }

  /** @type {(element: Element, hit: Element | null) => unknown} */
  function covered(element, hit) {
    if (!hit) return notYet(element, "is outside the viewport", "Open the panel that holds it, or resize.");
    const layer = aria.closest(hit, (each) => /fixed|sticky/.test(getComputedStyle(each).position));
    if (!layer && aria.closest(element, (each) => each === hit)) {
      return notYet(element, "is clipped or takes no pointer events", "Open what holds it, or act on its parent.");
    }
    const within = layer && layer !== hit && !layer.contains(element) ? ` in ${aria.describe(layer)}` : "";
    return notYet(element, `is covered by ${aria.describe(hit)}${within}`, "Close or answer what covers it first.");
  }

  /**
   * A point in the viewport at which input reaches an element, or else what is in the way.
   * @param {Element} element
   */
  function freePoint(element) {
    /** @type {Element | null} */
    let cover = null;
    const labels = aria.isStyledInput(element) ? aria.labelsOf(element) : [];
    for (const box of [element, ...labels].flatMap((each) => aria.boxes(each).slice(0, 4))) {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
      if (width < 1 || height < 1) continue;
      /** @type {{x: number, y: number} | undefined} */
      let shared;
      for (const down of [0.5, 0.15, 0.85]) {
        for (const across of [0.5, 0.15, 0.85, 0.02]) {
          const point = { x: Math.floor(left + width * across), y: Math.floor(top + height * down) };
          const hit = find.elementAt(point.x, point.y);
          // A button in the middle of a card, or a link in a label, would take the click for itself.
          const taker = aria.closest(hit, (each) => each === element || aria.isControl(each));
          if (!reaches(hit, element)) cover ??= hit;
          else if (!taker || taker.contains(element)) return { point };
          else shared ??= point;
        }
      }
      if (shared) return { point: shared };
    }
    return { cover };
  }

  /**
   * Checks that an element shows, scrolls to it if need be, and gives the point to use.
   * @param {Element} element
   * @param {number} attempt how often this was tried before
   */
  function reach(element, attempt) {
    if (!aria.shown(element)) throw notYet(element, "is not visible", "Open the menu or section that holds it first.");
    // A child frame cannot see whether its parent has it in view, so there a second attempt always scrolls.
    /** @type {{point?: {x: number, y: number}, cover?: Element | null}} */
    let free = attempt > 0 && window !== top ? {} : freePoint(element);
    for (let i = 0; !free.point && i < alignments.length; i++) {
      const block = alignments[(Math.max(attempt - 1, 0) + i) % alignments.length];
      const inSight = aria.drawn(element) && element.getBoundingClientRect().right > 0;
      const anchor = inSight ? element : (aria.labelsOf(element)[0] ?? element);
      const boxed = aria.closest(anchor, (each) => each.getClientRects().length > 0);
      boxed?.scrollIntoView({ block, inline: i === 0 ? "nearest" : "center", behavior: "instant" });
      const next = freePoint(element);
      free = next.point || !free.cover ? next : free;
    }
    if (!free.point) throw covered(element, free.cover ?? null);
    return free.point;
  }

  /**
   * Picks the point for the pointer. `confirm` follows, once the pointer has moved there.
   * @param {string} selector a ref or a point
   * @param {number} attempt
   * @param {boolean} mustBeEnabled
   */
  function aim(selector, attempt, mustBeEnabled) {
    const element = find.one(selector);
    if (element instanceof HTMLOptionElement && !aria.drawn(element)) {
      throw failure("BAD_ARGUMENT", "An option of a closed list cannot be clicked.", "Use fill on its select.");
    }
    const point = find.pointOf(selector) ?? reach(element, attempt);
    if (mustBeEnabled) requireEnabled(element);
    aimed = { element, ...point, box: boxOf(element), frame: nextFrame() };
    return point;
  }

  /**
   * Turns a point in a child frame into one in this frame, and checks that nothing lies over it.
   * @param {string} id
   * @param {{x: number, y: number}} inner
   */
  function throughFrame(id, inner) {
    const owner = find.frameOwner(id);
    if (!owner) throw failure("NO_ELEMENT", "The element's frame has left the page.", "Take a new snapshot.");
    const box = find.frameBox(owner);
    const point = { x: box.x + inner.x * box.scale, y: box.y + inner.y * box.scale };
    const hit = find.elementAt(point.x, point.y);
    if (hit !== owner) throw covered(owner, hit);
    return point;
  }

  /**
   * Checks that the element has kept still for a frame and is under the pointer. With `press`, it then keeps a press
   * that would land on anything else from the page, until `settle`.
   * @param {boolean} press
   */
  async function confirm(press) {
    if (!aimed) throw failure("NO_ELEMENT", "The page changed under the pointer.", "Take a new snapshot.");
    const { element, x, y, box, frame } = aimed;
    await frame;
    if (!element.isConnected) throw notYet(element, "keeps being replaced", "Wait until the page has settled.");
    const hit = find.elementAt(x, y);
    // Many buttons grow or lift as the pointer arrives; that is no reason to wait.
    const hovering = element.getAnimations().some((each) => each instanceof CSSTransition) && nudged(element, box);
    if (boxOf(element) !== box && !hovering) throw notYet(element, "keeps moving", "Click a point x,y instead.");
    if (!reaches(hit, element)) throw covered(element, hit);
    // The browser routes input to frames by what it last drew, which can lag behind a scroll.
    if (window !== top && !hit?.matches(":is(:hover)")) throw notYet(element, "gets no input", "Try again.");
    guard?.stop.abort();
    seen.invalid = "";
    if (!press || element.matches("iframe, frame")) return;
    const current = /** @type {NonNullable<typeof guard>} */ ({ stop: new AbortController() });
    guard = current;
    const signal = AbortSignal.any([current.stop.signal, AbortSignal.timeout(2000)]);
    /** @param {Event} event */
    const check = (event) => {
      if (!event.isTrusted) return;
      const now = find.elementAt(x, y);
      if (!current.missed && reaches(now, element)) return current.stop.abort();
      current.missed ??= now ? aria.describe(now) : "nothing";
      event.preventDefault();
      event.stopImmediatePropagation();
    };
    for (const type of pressEvents) addEventListener(type, check, { capture: true, signal });
  }

  /** @type {(element: Element, before: string) => boolean} Whether an element's centre is within 2 px of before. */
  function nudged(element, before) {
    const [a, b] = [JSON.parse(before), element.getBoundingClientRect()];
    return Math.hypot(a.x + a.width / 2 - b.x - b.width / 2, a.y + a.height / 2 - b.y - b.height / 2) < 2;
  }

  /** Lets the tasks that an action queued run. `missed` is what a guarded press would have hit. */
  async function settle() {
    const missed = guard?.missed ?? "";
    guard?.stop.abort();
    guard = undefined;
    await new Promise((resolve) => setTimeout(resolve));
    const effects = { ...seen, missed };
    seen = { download: false, drop: false, invalid: "" };
    return effects;
  }

  /** The element that has the focus, inside shadow roots too. */
  function focused() {
    let element = document.activeElement;
    while (element && shadowOf(element)?.activeElement) element = shadowOf(element)?.activeElement ?? null;
    return element;
  }

  /**
   * Scrolls an element, or else what a person's wheel would: the open dialog, the page, or its largest pane.
   * @param {string} selector
   * @param {string} direction
   * @param {number} amount in pixels; 0 for most of a screen
   */
  async function scroll(selector, direction, amount) {
    const sideways = direction === "left" || direction === "right";
    const page = document.scrollingElement ?? document.documentElement;
    /** @param {Element} e */
    const range = (e) => (sideways ? e.scrollWidth - e.clientWidth : e.scrollHeight - e.clientHeight);
    /** @param {Element} e */
    const overflow = (e) => getComputedStyle(e)[sideways ? "overflowX" : "overflowY"];
    /** @param {Element} e */
    const scrolls = (e) => range(e) > 1 && (e === page || (/auto|scroll/.test(overflow(e)) && aria.drawn(e)));
    /** @param {Element} root */
    const largestIn = (root) =>
      allElements(root)
        .filter((each) => scrolls(each) || (each.matches("iframe, frame") && aria.drawn(each)))
        .sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0];
    const centre = { x: innerWidth / 2, y: innerHeight / 2 };
    const middle = find.elementAt(centre.x, centre.y);
    const layer = aria.closest(middle, (each) => getComputedStyle(each).position === "fixed");
    const from = selector ? find.one(selector) : layer;
    const near = from && (scrolls(from) || from.matches("iframe, frame") ? from : largestIn(from));
    const pane = near ?? aria.closest(from && parentOf(from), scrolls) ?? (range(page) > 40 ? page : largestIn(page));
    const target = pane ?? page;
    if (target.matches("iframe, frame")) return { frame: scanner.base.frameId(target) };
    const position = () => Math.round(sideways ? target.scrollLeft : target.scrollTop);
    const before = position();
    const screen = sideways ? target.clientWidth : target.clientHeight;
    const distance = /top|bottom/.test(direction) ? range(target) || screen : amount || Math.round(screen * 0.85);
    const delta = /up|left|top/.test(direction) ? -distance : distance;
    target.scrollBy({ [sideways ? "left" : "top"]: delta, behavior: "instant" });
    await nextFrame(); // scroll listeners run, and may add content
    return { moved: Math.abs(position() - before), position: position(), max: range(target), delta, ...centre };
  }

  /** @type {(message: string, hint: string) => unknown} */
  const badValue = (message, hint) => failure("BAD_ARGUMENT", message, hint);

  /** @param {Element} element */
  const isFillable = (element) =>
    aria.fields.has(aria.role(element)) || aria.toggles.has(aria.role(element)) || element.ariaPressed !== null;

  /**
   * The control that filling an element means: itself, the one that it labels or lies in, or the only one in it.
   * @param {Element} element
   */
  function controlOf(element) {
    if (element.matches("input, select, textarea")) return element;
    const labelled = element.closest("label")?.control ?? aria.closest(element, aria.isEditor);
    if (labelled) return labelled;
    const inside = find.prefer(allElements(element).filter(isFillable), aria.shown);
    if (inside.length === 1 && !element.matches("[role=listbox], [aria-checked]")) return inside[0];
    return aria.closest(element, isFillable) ?? element;
  }

  /**
   * Picks a choice by its value or its label, else by a part of its label that only it has.
   * @template {Element} T
   * @param {T[]} choices
   * @param {string} wanted
   */
  function choose(choices, wanted) {
    const text = aria.squash(wanted).toLowerCase();
    const labels = choices.map((each) => (each instanceof HTMLOptionElement ? each.label : aria.name(each)));
    const partly = choices.filter((_, i) => text && labels[i].toLowerCase().includes(text));
    const choice =
      choices.find((each) => each.getAttribute("value") === wanted) ??
      choices.find((_, i) => aria.squash(labels[i]).toLowerCase() === text) ??
      choices.find((each) => each.getAttribute("value")?.toLowerCase() === text) ??
      (partly.length === 1 ? partly[0] : undefined);
    const offer = `Choose from ${aria.cut(JSON.stringify(labels), 600)}.`;
    if (!choice) throw badValue(`There is no choice ${JSON.stringify(aria.cut(wanted, 80))}.`, offer);
    if (aria.disabled(choice)) throw badValue(`The choice ${JSON.stringify(wanted)} is disabled.`, offer);
    return choice;
  }

  /** @param {Element} element */
  function announce(element) {
    element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    element.dispatchEvent(new Event("change", { bubbles: true }));
  }

  /** @type {Record<string, string>} The inputs that are set rather than typed in, with a value that each takes. */
  const pickers = {
    color: "#3366cc",
    date: "2030-01-31",
    "datetime-local": "2030-01-31T13:45",
    month: "2030-01",
    range: "a number",
    time: "13:45",
    week: "2030-W05",
  };

  /** @type {(input: HTMLInputElement, value: string) => void} */
  function pick(input, value) {
    const trial = /** @type {HTMLInputElement} */ (input.cloneNode());
    trial.value = value;
    const { type, min, max, step } = input;
    const same = type === "range" ? value !== "" && +trial.value === +value : trial.value === value.toLowerCase();
    if (/range|color/.test(type) ? !same : value !== "" && trial.value === "") {
      const limits = type === "range" ? ` from ${min || 0} to ${max || 100} in steps of ${step || 1}` : "";
      throw badValue(`A ${type} field does not take ${JSON.stringify(value)}.`, `Write ${pickers[type]}${limits}.`);
    }
    input.value = trial.value;
  }

  /** @type {{element: Element, holds: () => boolean, typed?: boolean} | undefined} What `filled` must find. */
  let filling;

  /**
   * Fills a control if no real input can, and otherwise gets it ready and says which input it needs.
   * @param {string} ref
   * @param {string[]} values several only for a list that takes several
   * @param {string} value
   */
  function fill(ref, values, value) {
    const given = find.one(ref);
    let element = controlOf(given);
    /** @type {(needs: string, holds: () => boolean, target?: Element) => object} */
    const plan = (needs, holds, target = element) => {
      filling = { element, holds, typed: needs === "text" };
      return { needs, ref: find.refOf(target) };
    };
    const role = aria.role(element);
    const on = /^(true|on|yes|1|checked|check)$/i.test(value);
    const off = /^(false|off|no|0|unchecked|uncheck|)$/i.test(value);
    const radios = radiosOf(element);
    if (radios.length > 0 || aria.toggles.has(role) || element.ariaPressed !== null) {
      const names = radios.some((each) => [aria.name(each), each.getAttribute("value")].includes(value));
      const literal = role === "radio" && /^(true|false)$/.test(value);
      const choosing = radios.length > 0 && !literal && (names || role !== "radio" || !(on || off));
      if (choosing) element = choose(radios, value);
      else if (!on && !off) throw badValue(`${aria.describe(element)} is on or off.`, "Fill it with true or false.");
      const holds = () => (aria.checked(element) || element.ariaPressed === "true") === (choosing || on);
      if (holds()) return plan("nothing", holds);
      if (role === "radio" && off && !choosing) throw badValue("A radio button cannot be cleared.", "Choose another.");
      return plan("click", holds);
    }
    requireEnabled(element);
    if (role === "file") return plan("files", () => true);
    if (!isFillable(element)) return plan("chooser", () => true);
    const typable = element.matches("input, textarea") || aria.isEditor(element);
    const readOnly = aria.states(element).includes("readonly");
    if (/combobox|listbox/.test(role) && !element.matches("select") && (!typable || readOnly)) {
      return plan(role === "listbox" ? "option" : "list", () => true);
    }
    if (readOnly) throw notYet(element, "is read-only", "Use the control that the page gives for setting it.");
    if (role === "slider" && !typable) throw badValue("This slider is drawn by the page.", "Use drag or press_key.");
    // Code editors and styled lists keep the real control out of sight, behind what they draw.
    const { width, height } = element.getBoundingClientRect();
    const backstage = width <= 4 || height <= 4 || getComputedStyle(element).opacity === "0";
    if (!backstage || !element.checkVisibility()) reachField(element);
    /** @type {HTMLElement} */ (element).focus({ preventScroll: true });
    if (element instanceof HTMLSelectElement) {
      const { options, multiple } = element;
      const whole = !multiple || [...options].some((option) => option.label === value || option.value === value);
      const chosen = (whole ? [value] : values).map((each) => choose([...options], each));
      for (const option of options) option.selected = chosen.includes(option);
      announce(element);
      return plan("nothing", () => chosen.every((option) => option.selected || !option.isConnected));
    }
    const input = /** @type {HTMLInputElement} */ (element);
    if (Object.hasOwn(pickers, input.type)) {
      pick(input, value);
      const picked = input.value;
      announce(input);
      return plan("nothing", () => input.value === picked);
    }
    if (input.type === "number" && Number.isNaN(Number(value))) {
      throw badValue(`${aria.describe(element)} takes only a number.`, "Write digits, with a point for decimals.");
    }
    if (!aria.closest(focused(), (each) => each === element)) {
      throw notYet(element, "does not take the focus", "Close the dialog that holds the focus, or click the field.");
    }
    if (backstage && element.matches("textarea")) {
      const editor = aria.closest(element, (each) => each.clientWidth > 50 && each.clientHeight > 10);
      return plan("keys", () => letters(aria.textOf(editor ?? element, 1e6)).includes(letters(value.split("\n")[0])));
    }
    if (aria.isEditor(element)) getSelection()?.selectAllChildren(element);
    else input.select();
    const before = letters(contentOf(element));
    return plan("text", () => {
      // A field may format what it is given, but not lose any of it or keep the old text.
      const [now, wanted] = [letters(contentOf(element)), letters(value)];
      if (wanted === "") return now === "" && contentOf(element).includes(value.trim());
      const padded = /\d/.test(wanted) && now.includes(wanted); // with a country code, decimals or a unit
      return now === wanted || (padded && !(before.length > 1 && now.replace(wanted, "").includes(before)));
    });
  }

  /** @param {string} text */
  const letters = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

  /**
   * What was typed in a field. A code that is spread over boxes of one character each counts as one text.
   * @param {Element} element
   */
  function contentOf(element) {
    if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) {
      const text = aria.textOf(element, Number.POSITIVE_INFINITY);
      return text.trim() === element.querySelector("[contenteditable=false]")?.textContent ? "" : text; // a placeholder
    }
    if (element.maxLength !== 1) return element.value;
    const boxes = allElements().filter((each) => each.matches("input[maxlength='1']"));
    const rest = /** @type {HTMLInputElement[]} */ (boxes.slice(boxes.indexOf(element)));
    return rest.map((box) => box.value).join("");
  }

  /** @param {Element} element The radio buttons that an element is one of, or holds. */
  function radiosOf(element) {
    const isRadio = (/** @type {Element} */ each) => aria.role(each) === "radio";
    if (!isRadio(element)) return isFillable(element) ? [] : allElements(element).filter(isRadio);
    if (!(element instanceof HTMLInputElement)) {
      return allElements(element.closest("[role=radiogroup]") ?? parentOf(element) ?? element).filter(isRadio);
    }
    const all = /** @type {Document} */ (element.getRootNode()).querySelectorAll("input");
    return [...all].filter((each) => isRadio(each) && each.name === element.name && each.form === element.form);
  }

  /** @param {Element} field Like `reach`, but a floating label or a drawn placeholder is not in the way. */
  function reachField(field) {
    try {
      reach(field, 0);
    } catch (error) {
      const box = field.getBoundingClientRect();
      const cover = find.elementAt(box.x + box.width / 2, box.y + box.height / 2);
      const size = cover?.getBoundingClientRect();
      const near = parentOf(parentOf(field) ?? field)?.contains(cover);
      if (!near || !size || size.width > box.width + 60 || size.height > box.height + 30) throw error;
    }
  }

  /**
   * The ref of an option in the list that a combobox has opened.
   * @param {string} value
   */
  function option(value) {
    const owner = filling?.element ?? document.body;
    const lists = aria.role(owner) === "listbox" ? [owner] : (owner.ariaControlsElements ?? []);
    const isOption = (/** @type {Element} */ each) => /^(option|menuitem|treeitem)/.test(aria.role(each));
    const all = allElements().filter((each) => isOption(each) && aria.drawn(each) && !each.closest("select"));
    const options = find.prefer(all, (each) => lists.some((list) => list.contains(each)));
    if (options.length === 0) throw notYet(owner, "shows no options", "Click it, then take a snapshot.");
    const choice = choose(options, value);
    const name = letters(aria.name(choice));
    const shows = () => letters(aria.value(owner) + aria.textOf(parentOf(owner) ?? owner)).includes(name);
    filling = { element: owner, holds: () => choice.ariaSelected === "true" || !owner.isConnected || shows() };
    return { ref: find.refOf(choice) };
  }

  /**
   * Hands files to an input. They come as data, since the browser may be on another machine.
   * @param {string} ref
   * @param {{name: string, type: string, data: string}[]} files
   */
  function setFiles(ref, files) {
    const input = /** @type {HTMLInputElement} */ (find.one(ref));
    if (files.length > 1 && !input.multiple) throw badValue("This field takes one file.", "Give one path.");
    const transfer = new DataTransfer();
    for (const { name, type, data } of files) {
      const text = atob(data);
      const bytes = new Uint8Array(text.length);
      for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
      transfer.items.add(new File([bytes], name, { type }));
    }
    input.files = transfer.files;
    announce(input);
  }

  /**
   * Reads back the control that was filled, once the page has had its say.
   * @param {string} value
   */
  async function filled(value) {
    await new Promise((resolve) => setTimeout(resolve));
    if (!filling) return { holds: true }; // the page went on to another document
    const { element, holds, typed } = filling;
    for (let frames = 0; frames < 6 && !holds(); frames++) await nextFrame();
    const now = aria.toggles.has(aria.role(element)) ? String(aria.checked(element)) : aria.value(element);
    const result = { holds: holds(), about: aria.describe(element), value: aria.cut(now, 200) };
    // Typing alone fires no change event: that waits until the focus leaves, which would close suggestions.
    if (result.holds && typed && "value" in element) element.dispatchEvent(new Event("change", { bubbles: true }));
    const reformatted = typed && !aria.secret(element) && aria.squash(contentOf(element)) !== aria.squash(value);
    return { ...result, reformatted };
  }

  return {
    aim,
    confirm,
    throughFrame,
    settle,
    scroll,
    setFiles,
    filled,
    ready: () => Object.assign(seen, { invalid: "" }),
    fill: find.counted(fill),
    option: find.counted(option),
    name: find.counted((/** @type {Element} */ element) => ({ ref: find.refOf(element) })),
  };
})();

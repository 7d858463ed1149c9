// The page's half of an action: where to point, whether the pointer arrived, and what the page then did.
// Needs: aria, find
//
// The input itself comes from the browser, as real events. NOT_ACTIONABLE from here means "not yet": the binary asks
// again until its time is up.

scanner.act = (() => {
  const { allElements, failure, nextFrame, parentOf, pause } = scanner.base;
  const { aria, find } = scanner;
  const pressEvents = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "contextmenu"];
  /** @type {ScrollLogicalPosition[]} Tried in turn, to get out from under sticky bars. */
  const alignments = ["center", "end", "start"];
  /** @type {{element: Element, x: number, y: number, box: string, frame: Promise<unknown>} | undefined} */
  let aimed;
  /** @type {{stop: AbortController, missed?: string, astray?: boolean} | undefined} */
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
    // An animation's clock can stand still for a frame or two, as it starts or on a busy machine.
    const animated = () => aria.closest(element, (each) => each.getAnimations().some(isUnderWay));
    for (let more = 3; more > 0 && boxOf(element) === box && animated(); more--) await nextFrame();
    if (!element.isConnected) throw notYet(element, "keeps being replaced", "Wait until the page has settled.");
    const hit = find.elementAt(x, y);
    // Many buttons grow or lift as the pointer arrives, and some pulse for ever; that is no reason to wait.
    const stirs = () =>
      element.getAnimations().some((each) => each instanceof CSSTransition) ||
      aria.closest(element, (each) => each.getAnimations().some(isEndless));
    if (boxOf(element) !== box && !(stirs() && nudged(element, box))) {
      throw notYet(element, "keeps moving", "Click a point x,y instead.");
    }
    if (!reaches(hit, element)) throw covered(element, hit);
    // The browser routes input to frames by what it last drew, which can lag behind a scroll.
    if (window !== top && !hit?.matches(":is(:hover)")) throw notYet(element, "gets no input", "Try again.");
    guard?.stop.abort();
    seen.invalid = "";
    if (!press || element.matches("iframe, frame")) return;
    const current = /** @type {NonNullable<typeof guard>} */ ({ stop: new AbortController() });
    guard = current;
    // Even after the pointer has come, the browser may hand the press to the page around a frame.
    current.astray = window !== top && !scanner.base.scriptless;
    const arrive = () => Object.assign(current, { astray: false });
    for (const type of pressEvents) addEventListener(type, arrive, { capture: true, signal: current.stop.signal });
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
    // The browser's own menu would open over the person's work and take their keyboard.
    addEventListener("contextmenu", (event) => event.preventDefault(), { signal: AbortSignal.timeout(500) });
  }

  /** @param {Animation} animation */
  const isEndless = (animation) => animation.effect?.getTiming().iterations === Number.POSITIVE_INFINITY;

  /** @param {Animation} animation Whether it is running to an end, and could move what it is on. */
  function isUnderWay(animation) {
    const moves = (/** @type {string} */ name) =>
      /^(transform|translate|top|left|right|bottom|margin|inset)/.test(name);
    const frames = /** @type {KeyframeEffect} */ (animation.effect).getKeyframes();
    return animation.playState === "running" && !isEndless(animation) && frames.flatMap(Object.keys).some(moves);
  }

  /** @type {(element: Element, before: string) => boolean} Whether an element's centre is within 2 px of before. */
  function nudged(element, before) {
    const [a, b] = [JSON.parse(before), element.getBoundingClientRect()];
    return Math.hypot(a.x + a.width / 2 - b.x - b.width / 2, a.y + a.height / 2 - b.y - b.height / 2) < 2;
  }

  /** Lets the tasks that an action queued run. `missed` is what a guarded press would have hit. */
  async function settle() {
    const missed = guard?.missed ?? (guard?.astray ? "the page around its frame" : "");
    guard?.stop.abort();
    guard = undefined;
    await pause();
    const effects = { ...seen, missed };
    seen = { download: false, drop: false, invalid: "" };
    return effects;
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

  return {
    aim,
    confirm,
    throughFrame,
    settle,
    scroll,
    notYet,
    reach,
    requireEnabled,
    ready: () => Object.assign(seen, { invalid: "" }),
    name: find.counted((/** @type {Element} */ element) => ({ ref: find.refOf(element) })),
  };
})();

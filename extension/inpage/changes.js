// Hears how a page answers to scrolling, and waits until it has finished answering.
// Needs: layout, entrances, rows

scanner.changes = (() => {
  const { base, entrances, layout, rows } = scanner;
  /** How long to wait for one movement to end, and for all of them together, in ms. */
  const movementTimeout = 700;
  const allMovementTimeout = 10_000;
  /** An answer takes a frame or two; more is movement. */
  const answerFrames = 3;
  /** A page that polls always has a request in flight, so only this many are waited for at one place. */
  const maxRequestWaits = 10;
  /** A page in which nothing changes is looked at only this often, in ms, since each look makes it draw a frame. */
  const quietLookMs = 100;

  /** Elements that changed since the last frame, and those that never stop. @type {Set<Element>} */
  const fresh = new Set();
  let restless = new WeakSet();
  /** The classes that bars, and the body, had before they answered our scrolling. @type {Map<Element, string>} */
  const barClasses = new Map();
  /** When the page first changed since this was last set to 0, and when its content last did. */
  const times = { answered: 0, content: 0 };
  let movementMs = 0;
  let deadline = 0;
  /** @type {MutationObserver | undefined} */
  let observer;
  /** Ends the wait for a change, if there is one. */
  let wake = () => {};

  const now = () => performance.now();
  const isLate = () => now() > deadline;

  /** @param {Element} element Whether it is in a bar or a menu that follows the window, with no pane of its own. */
  function floats(element) {
    for (const above of layout.upFrom(element)) {
      const style = getComputedStyle(above);
      if (/auto|scroll/.test(style.overflowY) && layout.spillOf(above) > 2 && !layout.isWindow(above)) return false;
      if (!layout.isBar(above, style)) continue;
      // An application may fix its whole frame to the window.
      const holdsPanes = layout.isLarge(above) && layout.spillOf(layout.page()) < 3;
      return !holdsPanes;
    }
    return false;
  }

  /** @param {MutationRecord} record */
  function notice(record) {
    const { target, attributeName: name, oldValue } = record;
    const node = target instanceof ShadowRoot ? target.host : target;
    const element = node instanceof Element ? node : node.parentElement;
    if (!element || document.head?.contains(element)) return;
    if (name && element.getAttribute(name) === oldValue) return;
    const ofContent = !name || name === "src";
    if (ofContent) rows.note(record);
    if ((name && element.matches("html, body")) || (!fresh.has(element) && floats(element))) {
      const isBar = name === "class" && element.clientWidth > innerWidth / 2;
      if (isBar && !barClasses.has(element)) barClasses.set(element, oldValue?.trim() ?? "");
      return;
    }
    if (name) entrances.track(element, name, oldValue);
    if (restless.has(element)) return;
    fresh.add(element);
    times.answered ||= now();
    if (ofContent) times.content = now();
  }

  /** The targets of animations that a script started, or that scrolling drives. */
  const scriptedTargets = () =>
    layout.animations().flatMap((animation) => {
      const target = /** @type {KeyframeEffect | null} */ (animation.effect)?.target;
      const scripted = animation.constructor === Animation || animation.timeline !== document.timeline;
      return scripted && target && !floats(target) ? [target] : [];
    });

  /** @param {number} limit Resolves when the document next changes, or after so many ms. */
  function nextChange(limit) {
    return new Promise((resolve) => {
      wake = () => resolve(undefined);
      base.pause(Math.max(limit, 0)).then(resolve);
    });
  }

  /**
   * Waits for a frame in which nothing changes. What is still changing when time is up is ignored from then on. Each
   * yield lets the binary wait for requests in flight, and gives whether there were any.
   * @param {number} wait the least time to wait
   * @param {() => boolean} [enough] ends that wait early
   * @param {number} [limit] the most time to wait for changes to end
   * @returns {AsyncGenerator<void, Set<Element>, boolean>} the elements that changed
   */
  async function* settle(wait, enough = () => false, limit = movementTimeout) {
    /** @type {Set<Element>} */
    const changed = new Set();
    let [began, requestWaits, busyFrames, busyMs] = [0, 0, 0, 0];
    while (!isLate()) {
      const frameBegan = now();
      await layout.drawn();
      // Read before the yield: a timer of the page's that was due by now has run, however slow the machine is.
      const drawnAt = now();
      began ||= drawnAt; // the page hears of a scroll with the next frame, however long that takes
      const hadRequests = yield;
      if (hadRequests && ++requestWaits < maxRequestWaits) continue;
      const latest = [...fresh];
      fresh.clear();
      for (const element of latest) changed.add(element);
      if (drawnAt - began < wait && !enough()) {
        if (latest.length === 0) await nextChange(Math.min(began + wait - now(), quietLookMs));
        continue;
      }
      if (latest.length === 0) break;
      if (++busyFrames < answerFrames) continue;
      busyMs += drawnAt - frameBegan;
      movementMs += drawnAt - frameBegan;
      if (busyMs > limit) for (const element of latest) restless.add(element);
      if (busyMs > limit || movementMs > allMovementTimeout) break;
    }
    return changed;
  }

  /** @param {number} time Starts listening, for so many ms at most. */
  function start(time) {
    [deadline, movementMs, restless] = [now() + time, 0, new WeakSet()];
    fresh.clear();
    barClasses.clear();
    listen();
  }

  /** Listens in the shadow roots that the last survey found, too. */
  function listen() {
    observer?.disconnect();
    observer = layout.observe((records) => {
      records.forEach(notice);
      wake();
    });
  }

  return {
    times,
    start,
    listen,
    settle,
    floats,
    scriptedTargets,
    isLate,
    timeLeft: () => deadline - now(),
    stop: () => observer?.disconnect(),
    /** Drops what we have just changed ourselves. */
    ignoreOurs: () => void observer?.takeRecords(),
    barsAreBack: () => [...barClasses].every(([bar, was]) => (bar.getAttribute("class") ?? "").trim() === was),
  };
})();

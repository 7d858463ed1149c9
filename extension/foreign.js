// Keeps other extensions' frames out of a tab while an agent uses it.
//
// Chrome takes the debugger off a tab, and refuses it, for as long as the tab holds a frame of another extension;
// password managers put one on most forms. We never look into such a frame: we take its element out of the page,
// and put it back when the person next sees the tab. Once the debugger is gone the relay cannot reach the page, so
// this guard is put there beforehand, and acts when the relay's heartbeat stops.

/**
 * Runs in the page, in an isolated world, so it can use nothing else of this file.
 * @param {"watch" | "clear" | "rest" | number} order A number is a heartbeat: how often the debugger has been lost.
 */
export function guardFrames(order) {
  /** @typedef {{element: Element, place: Comment}} Parked */
  /** @type {{parked: Parked[], suspects: Parked[], silence: number, losses: number, timer: number}} */
  const guard = Reflect.get(globalThis, "frameGuard") ?? { parked: [], suspects: [], silence: 0, losses: 0, timer: 0 };
  Reflect.set(globalThis, "frameGuard", guard);

  /** @param {Element} element */
  function park(element) {
    const place = new Comment();
    element.replaceWith(place);
    return { element, place };
  }

  /** @param {Parked[]} list */
  function putBack(list) {
    for (const { element, place } of list.splice(0)) place.replaceWith(...(element.isConnected ? [] : [element]));
  }

  /**
   * @param {Document | ShadowRoot} root
   * @returns {Element[]}
   */
  function elementsUnder(root) {
    return [...root.querySelectorAll("*")].flatMap((element) => {
      const closed = element instanceof HTMLElement && globalThis.chrome?.dom?.openOrClosedShadowRoot(element);
      const inner = element.shadowRoot || closed || Reflect.get(element, "contentDocument");
      return inner ? [element, ...elementsUnder(inner)] : [element];
    });
  }

  /**
   * A closed shadow root cannot be seen, but it keeps a child of its host from being drawn. The page notices that
   * test, so it is made only on what an extension may have added.
   * @param {Element} host
   */
  function hasClosedRoot(host) {
    const added = "html > :is(div, span), body > :is(div, span), dialog > :is(div, span), :not(:defined)";
    if (host.shadowRoot || host.firstElementChild || !host.matches(added)) return false;
    const probe = host.appendChild(document.createElement("i"));
    const undrawn = getComputedStyle(probe).display === "";
    probe.remove();
    return undrawn && getComputedStyle(host).display !== "";
  }

  /** Takes out the frames that can be seen; failing that, one element that may hide one. @param {boolean} guess */
  function clear(guess) {
    const elements = elementsUnder(document);
    const foreign =
      'iframe[src^="chrome-extension:"],embed[src^="chrome-extension:"],object[data^="chrome-extension:"]';
    const frames = elements.filter((element) => element.matches(foreign));
    guard.parked.push(...frames.map(park));
    // Extensions add to the end of a page, so the last host is the likeliest.
    const suspect = guess && frames.length === 0 && elements.findLast(hasClosedRoot);
    if (suspect) guard.suspects.push(park(suspect));
  }

  function rest() {
    clearInterval(guard.timer);
    guard.timer = 0;
    putBack(guard.suspects);
    const whenSeen = () => {
      if (guard.timer !== 0 || guard.parked.length === 0) return;
      if (document.hidden) document.addEventListener("visibilitychange", whenSeen, { once: true });
      else putBack(guard.parked);
    };
    // Until the debugger has gone, the page only believes that it is seen.
    setTimeout(whenSeen, 1000);
  }

  if (order === "rest") return rest();
  if (order === "clear") return clear(false);
  if (window !== top) return;
  if (typeof order === "number") {
    // If the debugger was lost and is back, the last suspect was the cause. The others were the page's own.
    if (order !== guard.losses) guard.parked.push(...guard.suspects.splice(-1));
    putBack(guard.suspects);
    guard.losses = order;
  }
  guard.silence = 0;
  guard.timer ||= setInterval(() => {
    // On a busy machine a heartbeat is often late. A page that has also lost its emulated focus has lost the debugger.
    if (++guard.silence > 20) rest();
    else if (guard.silence > (document.hasFocus() ? 6 : 1)) clear(true);
  }, 400);
}

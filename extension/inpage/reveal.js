// Scrolls through a document as a person would, so that it loads and shows all that it has, and keeps what it showed.
// A page that does not answer a quick probe has nothing to reveal, and is not scrolled through.
// Needs: layout, rows, holes

scanner.reveal = (() => {
  const { base, holes, layout, rows } = scanner;
  const { boxOf, drawn, scroll, spillOf, upFrom } = layout;
  const { shownOf } = holes;
  /** How long to wait, in ms: for a timer that scrolling set off, for more of a feed, for movement to end. */
  const patience = { timer: 300, quietFeed: 650, feed: 1000, movement: 700, start: 1500, pictures: 10_000 };
  /** An endless feed stops after this many loads or this long; so do waiting on movement and visiting holes. */
  const bounds = { loads: 50, feedMs: 20_000, movementMs: 10_000, vainVisits: 3 };
  const lookProperties = "display opacity visibility transform translate scale filter clip-path".split(" ");

  /** An element at its most visible. @typedef {{rank: number, shown: number, attributes: Map<string, string>}} Best */
  /** @typedef {{first: Map<string, string | null>, best?: Best & {look: Record<string, string>}}} Restyled */
  /** @typedef {AsyncGenerator<void, void, boolean>} Steps Each yield lets the binary wait for requests in flight. */
  /** @type {Map<Element, Restyled>} */
  const restyled = new Map();
  /** Elements that changed since the last look, and those that never stop. @type {Set<Element>} */
  const moved = new Set();
  let restless = new WeakSet();
  /** The classes that bars, and the body, had before they answered our scrolling. @type {Map<Element, string>} */
  const barClasses = new Map();
  /** @type {ReturnType<typeof layout.survey>} */
  let found;
  /** When the page first answered the probe, and when its content last changed. */
  let [answeredAt, contentChangedAt] = [0, 0];
  let movementMs = 0;
  let limits = { height: 0, until: 0, unseen: false };
  let missing = { endless: false, outOfTime: false, pictures: 0 };
  /** @type {Steps | undefined} */
  let steps;
  /** @type {Set<Element> | undefined} */
  let remembered;

  const now = () => performance.now();
  const late = () => now() > limits.until;

  /** @param {Element[]} scrollers Notes the focus and scroll positions, to come back to them after all else is undone. */
  function remember(scrollers) {
    /** @type {Array<[Element, number, number]>} */
    const places = [];
    const focused = document.activeElement;
    remembered ??= new Set();
    for (const scroller of [layout.page(), ...scrollers]) {
      if (!remembered.has(scroller)) places.push([scroller, scroller.scrollTop, scroller.scrollLeft]);
      remembered.add(scroller);
    }
    base.onUndo(() => {
      remembered = undefined;
      layout.finishAnimations();
      if (focused instanceof HTMLElement && document.activeElement === document.body) {
        focused.focus({ preventScroll: true });
      }
      for (const place of places) scroll(...place);
    });
  }

  /** @param {Element} element Whether it is in a bar or a menu that follows the window, with no pane of its own. */
  function floats(element) {
    for (const above of upFrom(element)) {
      const { position, overflowY } = getComputedStyle(above);
      // A list may draw its rows in a box that sticks, alone in a tall spacer.
      if (
        position === "sticky" &&
        above.matches(":only-child:has(> :nth-child(8))") &&
        !above.closest("nav, aside, table")
      )
        continue;
      if (position === "fixed" || position === "sticky") return above.scrollHeight < 2 * innerHeight;
      if (/auto|scroll/.test(overflowY) && spillOf(above) > 2) return false;
    }
    return false;
  }

  /** @param {MutationRecord[]} records */
  function notice(records) {
    for (const record of records) {
      const { target, attributeName: name, oldValue } = record;
      const node = target instanceof ShadowRoot ? target.host : target;
      const element = node instanceof Element ? node : node.parentElement;
      if (!element || document.head?.contains(element)) continue;
      if (name && element.getAttribute(name) === oldValue) continue;
      if ((name && element.matches("html, body")) || (!moved.has(element) && floats(element))) {
        const isBar = name === "class" && element.clientWidth > innerWidth / 2;
        if (isBar && !barClasses.has(element)) barClasses.set(element, oldValue?.trim() ?? "");
        continue;
      }
      const ofContent = !name || name === "src";
      if (ofContent) rows.note(record);
      if (name && !trackStyle(element).first.has(name)) trackStyle(element).first.set(name, oldValue);
      if (restless.has(element)) continue;
      moved.add(element);
      answeredAt ||= now();
      if (ofContent) contentChangedAt = now();
    }
  }

  /** @param {Element} element */
  function trackStyle(element) {
    const entry = restyled.get(element) ?? { first: new Map() };
    restyled.set(element, entry);
    return entry;
  }

  /** The targets of animations that a script started, or that scrolling drives. */
  const scriptedTargets = () =>
    layout.animations().flatMap((animation) => {
      const target = /** @type {KeyframeEffect | null} */ (animation.effect)?.target;
      const scripted = animation.constructor === Animation || animation.timeline !== document.timeline;
      return scripted && target && !floats(target) ? [target] : [];
    });

  /**
   * Waits for a frame in which nothing changes. What is still changing when time is up is ignored from then on.
   * @param {number} wait the least time to wait
   * @param {() => boolean} [enough] ends that wait early
   * @param {number} [limit] the most time to wait for changes to end
   * @returns {AsyncGenerator<void, Set<Element>, boolean>} the elements that changed
   */
  async function* settle(wait, enough = () => false, limit = patience.movement) {
    let began = 0;
    /** @type {Set<Element>} */
    const changed = new Set();
    for (let [waits, busyFrames, busyMs] = [0, 0, 0]; !late(); ) {
      const frameBegan = now();
      await drawn();
      const spent = now() - frameBegan;
      began ||= now(); // the page hears of a scroll with the next frame, however long that takes
      if ((yield) && ++waits < 10) continue;
      const fresh = [...moved];
      moved.clear();
      for (const element of fresh) changed.add(element);
      if (now() - began < wait && !enough()) continue;
      if (fresh.length === 0) break;
      if (++busyFrames < 3) continue; // an answer takes a frame or two; more is movement
      [busyMs, movementMs] = [busyMs + spent, movementMs + spent];
      if (busyMs > limit) for (const element of fresh) restless.add(element);
      if (busyMs > limit || movementMs > bounds.movementMs) break;
    }
    return changed;
  }

  /** @param {Element} scroller Notes how each restyled element looks when it is best seen, and the rows in view. */
  function look(scroller) {
    for (const target of scriptedTargets()) trackStyle(target);
    layout.finishAnimations();
    const view = scroller === layout.page() ? new DOMRect(0, 0, innerWidth, innerHeight) : boxOf(scroller);
    for (const [element, entry] of restyled) {
      const { top, bottom } = boxOf(element);
      if (bottom <= view.top || top >= view.bottom) continue;
      const shown = shownOf(element);
      const style = getComputedStyle(element);
      const inPlace = new DOMMatrix(style.transform).isIdentity;
      const rank = shown * 1e5 + (inPlace ? 1e4 : 0) - Math.abs(top + bottom - view.top - view.bottom);
      if ((entry.best && entry.best.rank > rank) || style.position === "fixed") continue;
      const attributes = new Map([...element.attributes].map(({ name, value }) => [name, value]));
      const look = Object.fromEntries(lookProperties.map((name) => [name, style.getPropertyValue(name)]));
      entry.best = { rank, shown, attributes, look };
    }
    rows.look(scroller);
  }

  /** @param {Element[]} recycled Brings back what hid again on leaving the screen, but for the rows of these lists. */
  function keepShown(recycled) {
    const entries = [...restyled].filter(
      ([element, { best }]) => best && element.isConnected && ![...upFrom(element)].some((e) => recycled.includes(e)),
    );
    /** @type {Array<[Element, string, string | null]>} */
    const reverted = [];
    for (const [element, { first, best }] of entries) {
      const faded = shownOf(element) < (best?.shown ?? 0);
      for (const [name, original] of first) {
        const [seen, current] = [best?.attributes.get(name) ?? null, element.getAttribute(name)];
        const wentBack = faded || (current ?? "").trim() === (original ?? "").trim();
        if (wentBack && seen !== current && name !== "style") reverted.push([element, name, seen]);
      }
    }
    if (reverted.length > 0) {
      layout.hold(() => {
        for (const attribute of reverted) layout.setAttribute(...attribute);
        layout.finishAnimations();
      });
    }
    const faded = entries.filter(([element, { best }]) => shownOf(element) < (best?.shown ?? 0));
    if (faded.length === 0) return;
    layout.hold(() => {
      for (const [element, { best }] of faded) {
        const held = /** @type {HTMLElement} */ (element).style.getPropertyPriority("opacity");
        if (best && !held) layout.restyle(element, best.look);
      }
    });
  }

  /**
   * Goes through one scroller from top to bottom, a screen at a time, and on for as long as it grows.
   * @param {Element} scroller
   * @param {number} lag how long the page takes to answer a scroll
   * @param {boolean} expectMore whether to wait at the end even if it has not grown
   * @param {number} loads how often it has grown already
   * @returns {Steps}
   */
  async function* sweep(scroller, lag, expectMore, loads) {
    const began = now();
    const whole = scroller === layout.page();
    if (!whole) scroller.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    // Snapping would skip places, and anchoring runs away in a list that moves its spacers.
    layout.restyle(whole ? document.documentElement : scroller, {
      "scroll-snap-type": "none",
      "overflow-anchor": "none",
    });
    observer?.takeRecords();
    const screen = Math.min(scroller.clientHeight, innerHeight);
    scroll(scroller, -1e9);
    const start = scroller.scrollTop; // below zero in a pane that fills from the bottom
    let [end, silentSteps] = [spillOf(scroller), 0];
    for (let y = 0; y < limits.height && !late(); ) {
      scroll(scroller, start + y);
      const scrolledAt = now();
      const changed = yield* settle(lag);
      silentSteps = changed.size > 0 ? 0 : silentSteps + 1;
      if (silentSteps > 8) lag = 0; // it was a clock, not an answer
      if (y >= spillOf(scroller) - 1) {
        const more = loads > 0 || holes.looksBusy(found.holes) || (expectMore && contentChangedAt > scrolledAt);
        const wait = more ? patience.feed : expectMore ? patience.timer : 0;
        if (wait > 0) yield* settle(wait, () => y < spillOf(scroller) - 100);
      }
      look(scroller);
      if (y >= spillOf(scroller) - 1) break;
      if (y >= end - 1) {
        end = spillOf(scroller);
        const tired = ++loads > bounds.loads || (loads > 3 && now() - began > bounds.feedMs);
        missing.endless ||= tired;
        if (tired) break;
      }
      // Entrances often wait for the middle of the screen, which short steps do not skip.
      const entrances = changed.size > 0 && contentChangedAt < scrolledAt;
      y = Math.min(y + screen * (entrances ? 0.5 : 0.85), spillOf(scroller));
    }
  }

  /**
   * Stays a while at each hole that is left, for a page that answers only now and then, or only a reader who stops.
   * @param {Element} scroller
   * @param {Element[]} left
   * @returns {AsyncGenerator<void, boolean, boolean>} whether any was filled
   */
  async function* visitHoles(scroller, left) {
    /** For each kind of hole, whether staying has helped. @type {Map<string, boolean>} */
    const helped = new Map();
    let vain = 0;
    for (const hole of left) {
      const [kind, filled] = [holes.kindOf(hole), () => !hole.checkVisibility() || !holes.isHole(hole)];
      const seen = restyled.has(hole) && !hole.matches("img") ? restyled.get(hole)?.best?.shown === 1 : filled();
      if (seen || helped.get(kind) === false) continue;
      if (late() || vain >= bounds.vainVisits) break;
      hole.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
      yield* settle(patience.timer, () => {
        layout.finishAnimations();
        return filled();
      });
      helped.set(kind, helped.get(kind) || filled());
      vain = filled() ? 0 : vain + 1;
      if (filled()) for (const above of upFrom(hole)) delete restyled.get(above)?.best;
      look(scroller);
    }
    return [...helped.values()].includes(true);
  }

  /**
   * Jumps to the end of each scroller, then squeezes the whole page onto the screen, and sees what answers.
   * @param {Element[]} scrollers
   * @param {number} wait for a late answer
   * @returns {AsyncGenerator<void, {changed: Set<Element>, lag: number}, boolean>}
   */
  async function* probe(scrollers, wait) {
    const heights = scrollers.map(spillOf).join();
    for (const scroller of scrollers) scroll(scroller, scroller.scrollTop < spillOf(scroller) / 2 ? 1e9 : 0);
    let began = now();
    answeredAt = 0;
    let changed = yield* settle(0);
    if (changed.size > 0) {
      // A list that recycles may fill in its rows later still. It must not measure them while they are squeezed.
      changed = changed.union(yield* settle(began + patience.timer - now()));
    } else {
      const { scrollHeight } = layout.page();
      const squeeze = base.addSheet("");
      scroll(layout.page(), 1e9);
      if (scrollHeight > innerHeight) {
        squeeze.replaceSync(`:root { opacity: 0 !important; transition: none !important; transform-origin: 0
          ${scrollHeight}px !important; transform: scaleY(${innerHeight / scrollHeight}) !important }`);
        document.dispatchEvent(new Event("scroll", { bubbles: true }));
        began = now();
      }
      changed = yield* settle(wait, () => answeredAt > 0);
      squeeze.replaceSync("");
    }
    const lag = Math.max(answeredAt, contentChangedAt) - began;
    const grew = heights !== scrollers.map(spillOf).join();
    return { changed, lag: lag > 60 && !grew ? Math.min(lag, patience.timer) + 30 : 0 };
  }

  /** @param {Element} canvas A thumbnail's pixels, or none for a canvas that may not be read. */
  function thumbnail(canvas) {
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
      new OffscreenCanvas(48, 48).getContext("2d", { willReadFrequently: true })
    );
    try {
      context.imageSmoothingQuality = "medium";
      context.drawImage(/** @type {HTMLCanvasElement} */ (canvas), 0, 0, 48, 48);
      return new Uint32Array(context.getImageData(0, 0, 48, 48).data.buffer);
    } catch {
      return new Uint32Array();
    }
  }

  /** @param {Element[]} media Waits for pictures and fonts to load, and for charts to finish drawing themselves. */
  async function loaded(media) {
    const until = Math.min(now() + patience.pictures, limits.until + patience.start);
    const pending = () => media.filter((element) => element instanceof HTMLImageElement && !element.complete).length;
    while ((pending() > 0 || document.fonts.status === "loading") && now() < until) await drawn();
    missing.pictures = pending();
    const canvases = limits.unseen ? [] : media.filter((element) => element.localName === "canvas").slice(0, 20);
    const drawnBy = now() + patience.start;
    for (let [last, still] = ["", 0]; canvases.length > 0 && still < 2 && now() < drawnBy; await drawn()) {
      const pixels = canvases.map(thumbnail).join();
      [last, still] = [pixels, pixels === last ? still + 1 : 0];
    }
  }

  /** Surveys the page, and has the browser load and lay out what it was putting off. */
  function hurry() {
    found = layout.survey(document.scripts.length > 0 && !base.scriptless ? holes.isHole : undefined);
    for (const element of found.media) {
      if (/^lazy$/i.test(element.getAttribute("loading") ?? "")) layout.setAttribute(element, "loading", "eager");
    }
    for (const element of found.deferred) {
      layout.restyle(element, { "content-visibility": "visible", contain: "layout style paint" });
    }
    remember(found.scrollers);
    observer?.takeRecords();
    if (found.deferred.length > 0) found.scrollers = layout.survey().scrollers;
  }
  /** @type {MutationObserver | undefined} */
  let observer;

  /** @returns {Steps} */
  async function* visit() {
    observer = layout.observe(notice);
    if (document.readyState !== "complete") yield* settle(patience.pictures, () => document.readyState === "complete");
    const scripted = document.scripts.length > 0 && !base.scriptless;
    // biome-ignore lint/performance/useDomNodeTextContent: the text of scripts must not count
    const empty = () => (document.body?.innerText ?? "").length < 20 && !document.querySelector("img, canvas, iframe");
    const starting = () => holes.looksBusy(found.holes) || (document.getElementsByTagName("*").length < 100 && empty());
    const started = yield* settle(scripted && starting() ? patience.start : 0, () => !starting(), patience.start);
    if (started.size > 0) hurry();

    const inner = found.scrollers.filter((scroller) => spillOf(scroller) > 2 && scroller.localName !== "textarea");
    const scrollers = spillOf(layout.page()) > 2 ? [layout.page(), ...inner] : inner;
    // Feeds begin short, and a picture with a stand-in address waits for a script.
    const short = scrollers.every((scroller) => scroller.scrollHeight < 8 * innerHeight);
    const standIns = found.media.some((e) => e.matches("img:not([src], [srcset]), [data-src], img[src^='data:']"));
    const ends = scripted
      ? scrollers.filter((scroller) => scroller === layout.page() || layout.isLarge(scroller)).map(holes.endOf)
      : [];
    const mayFeed = ends.includes("marker") || (short && ends.includes("items"));
    const wait = mayFeed ? patience.quietFeed : scripted && (short || standIns) ? patience.timer : 0;
    const heights = scrollers.map(spillOf);
    const { changed, lag } = scrollers.length > 0 ? yield* probe(scrollers, wait) : { changed: started, lag: 0 };
    /** @param {Element} element */
    const paneOf = (element) => [...upFrom(element)].find((above) => inner.includes(above)) ?? layout.page();
    const answering = new Set([...changed, ...scriptedTargets()].map(paneOf));

    /** @type {Element[]} */
    const recycled = [];
    let swept = false;
    for (const [i, scroller] of scrollers.entries()) {
      // The squeeze does not reach into panes, so those large enough to hold a page are always scrolled through.
      const holdsPage =
        scripted &&
        scroller !== layout.page() &&
        scroller.clientHeight > innerHeight / 2 &&
        scroller.clientWidth > innerWidth / 4;
      const grew = spillOf(scroller) > heights[i];
      const answers = answering.has(scroller) || grew;
      if (answers || holdsPage) yield* sweep(scroller, lag, answers, Number(grew));
      const left = found.holes.filter((hole) => paneOf(hole) === scroller && !floats(hole) && layout.reachable(hole));
      if (!(yield* visitHoles(scroller, left)) && !answers && !holdsPage) continue;
      missing.outOfTime ||= late();
      scroll(scroller, -1e9);
      yield* settle(lag);
      look(scroller);
      swept = true;
      observer.disconnect();
      recycled.push(...rows.restore(scroller));
      observer = layout.observe(notice);
    }
    for (const scroller of scrollers) scroll(scroller, -1e9);
    // A header that hid while we went down may take a moment to come back.
    yield* settle(patience.timer, () =>
      [...barClasses].every(([bar, was]) => (bar.getAttribute("class") ?? "").trim() === was),
    );
    if (swept) hurry();
    observer.disconnect();
    layout.finishAnimations();
    keepShown(recycled);
    // A page that follows the wheel by itself hears nothing of our scrolling, and keeps all but its first screen faded.
    if (getComputedStyle(layout.overflowOwner()).overflowY === "hidden" && spillOf(layout.page()) > innerHeight) {
      const below = found.holes.filter((hole) => boxOf(hole).top > innerHeight && shownOf(hole) === 0);
      layout.hold(() => {
        for (const hole of below) if (shownOf(hole) === 0) layout.restyle(hole, { opacity: "1" });
      });
    }
    await loaded(found.media);
    layout.finishAnimations();
  }

  /** Notes what must be put back, and gives the content the whole width of the window, as screenshots do. */
  function prepare() {
    if (document.contentType === "application/pdf") {
      throw base.failure("IS_DOWNLOAD", "The address is a PDF file, not a page.", "Download it instead.");
    }
    if (remembered) return;
    remember([]);
    base.addSheet(":root { scrollbar-width: none !important }");
    hurry();
  }

  /**
   * Starts a visit, which next takes on.
   * @param {number} height the most that will be captured
   * @param {number} time how long the visit may take, in ms
   * @param {boolean} unseen whether no picture will be taken
   */
  function begin(height, time, unseen) {
    prepare();
    limits = { height, until: now() + time, unseen };
    missing = { endless: false, outOfTime: false, pictures: 0 };
    [restless, movementMs, steps] = [new WeakSet(), 0, visit()];
    base.onUndo(() => {
      steps = undefined;
      for (const each of [restyled, moved, barClasses]) each.clear();
      rows.forget();
    });
    return spillOf(layout.page()) > 2 || found.scrollers.length > 0;
  }

  /** @type {(id: string, scrollTo: boolean) => boolean} Whether a child frame is shown. */
  function frameShown(id, scrollTo) {
    const owner = base.allElements().find((element) => base.frameId(element) === id);
    if (scrollTo) owner?.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    return owner !== undefined && layout.reachable(owner);
  }

  /** @param {number} leaving a width that the window is about to leave; it does so a frame or two after it is told */
  async function windowSize(leaving) {
    for (let frames = 0; innerWidth === leaving && frames < 10; frames++) await drawn();
    return { width: innerWidth, height: innerHeight };
  }

  /** @param {boolean} waited Takes the visit one frame on, after a wait for requests or not. At its end, what is missing. */
  async function next(waited) {
    if (!steps) throw base.failure("CAPTURE_FAILED", "The page changed address while it was read.", "Try again.");
    return (await steps.next(waited)).done ? missing : null;
  }

  return { prepare, begin, next, frameShown, windowSize, thumbnail };
})();

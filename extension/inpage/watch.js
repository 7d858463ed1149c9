// What a developer asks of a driven page beside its content: how fast it was, and what it waits for.

scanner.watch = (() => {
  /** Chrome keeps the timing of an interaction, other than the first, only if it took this long. */
  const slowInteractionMs = 104;
  /** Layout shifts count as one burst while they are this close, and for this long. CLS is the worst burst. */
  const burstGapMs = 1000;
  const burstMs = 5000;
  /** INP leaves out the worst of every so many interactions. */
  const interactionsPerOutlier = 50;
  const listed = 5;

  /**
   * The entries of a type that Chrome has kept since the document began.
   * @param {string} type
   * @returns {any[]}
   */
  function entriesOf(type) {
    const observer = new PerformanceObserver(() => {});
    observer.observe({ type, buffered: true });
    const entries = observer.takeRecords();
    observer.disconnect();
    return entries;
  }

  /** Names an element as a selector would, with the start of its text. @param {Node | null | undefined} node */
  function nameOf(node) {
    const element = node instanceof Element ? node : node?.parentElement;
    if (!element) return "(removed)";
    const classes = [...element.classList].slice(0, 2).map((name) => `.${CSS.escape(name)}`);
    const id = element.getAttribute("id");
    const selector = element.localName + (id ? `#${CSS.escape(id)}` : classes.join(""));
    // biome-ignore lint/performance/useDomNodeTextContent: hidden text must not name an element
    const shown = element instanceof HTMLElement ? element.innerText : "";
    const text = (element.getAttribute("alt") ?? shown).replace(/\s+/g, " ").trim().slice(0, 40);
    return text ? `${selector} ${JSON.stringify(text)}` : selector;
  }

  function largestPaint() {
    const entry = entriesOf("largest-contentful-paint").at(-1);
    if (!entry) return null;
    const url = /^https?:/.test(entry.url) ? entry.url : undefined;
    return { ms: Math.round(entry.startTime), element: nameOf(entry.element), url };
  }

  function layoutShift() {
    /** @type {{value: number, entries: any[]}} */
    let burst = { value: 0, entries: [] };
    let worst = burst;
    for (const entry of entriesOf("layout-shift").filter(({ hadRecentInput }) => !hadRecentInput)) {
      const goesOn =
        entry.startTime - burst.entries.at(-1)?.startTime < burstGapMs &&
        entry.startTime - burst.entries[0].startTime < burstMs;
      if (!goesOn) burst = { value: 0, entries: [] };
      burst.value += entry.value;
      burst.entries.push(entry);
      if (burst.value > worst.value) worst = burst;
    }
    const sources = worst.entries.toSorted((a, b) => b.value - a.value).flatMap((entry) => entry.sources);
    const elements = [...new Set(sources.map(({ node }) => nameOf(node)))].slice(0, listed);
    return { score: Number(worst.value.toFixed(4)), elements };
  }

  function slowestInteraction() {
    const events = [...entriesOf("first-input"), ...entriesOf("event").filter(({ interactionId }) => interactionId)];
    const interactions = [...Map.groupBy(events, ({ interactionId }) => interactionId).values()]
      .map((group) => ({ ms: Math.max(...group.map(({ duration }) => duration)), group }))
      .sort((a, b) => b.ms - a.ms);
    if (interactions.length === 0) return null;
    const count = Reflect.get(performance, "interactionCount") ?? interactions.length;
    const { ms, group } = interactions[Math.min(Math.floor(count / interactionsPerOutlier), interactions.length - 1)];
    /** @type {(entry: any) => number} */
    const work = (entry) => entry.processingEnd - entry.processingStart;
    const busiest = group.reduce((a, b) => (work(b) > work(a) ? b : a));
    const target = busiest.target ?? group.find((entry) => entry.target)?.target;
    const atMostMs = ms < slowInteractionMs && count > interactions.length ? slowInteractionMs : undefined;
    return { ms, atMostMs, event: busiest.name, element: nameOf(target) };
  }

  function longTasks() {
    const tasks = entriesOf("longtask");
    const scripts = entriesOf("long-animation-frame").flatMap((frame) => frame.scripts);
    /** @param {PerformanceEntry} task */
    function describe(task) {
      const end = task.startTime + task.duration;
      const within = scripts.filter(({ startTime }) => startTime >= task.startTime - 1 && startTime < end);
      const [longest] = within.sort((a, b) => b.duration - a.duration);
      const script = longest && `${longest.sourceFunctionName || longest.invoker} ${longest.sourceURL}`.trim();
      return { ms: Math.round(task.duration), atMs: Math.round(task.startTime), script };
    }
    return {
      count: tasks.length,
      totalMs: Math.round(tasks.reduce((sum, { duration }) => sum + duration, 0)),
      longest: slowest(tasks).map(describe),
    };
  }

  /** @param {PerformanceEntry[]} entries */
  const slowest = (entries) => entries.toSorted((a, b) => b.duration - a.duration).slice(0, listed);

  function slowestRequests() {
    // A document's duration runs to its load event, so its request is measured to the end of the answer.
    const pages = entriesOf("navigation").map(({ name, responseEnd }) => ({ name, duration: responseEnd }));
    const entries = slowest([...pages, ...entriesOf("resource")]);
    return entries.map(({ name, duration }) => ({ url: name, ms: Math.round(duration) }));
  }

  function vitals() {
    return {
      lcp: largestPaint(),
      cls: layoutShift(),
      inp: slowestInteraction(),
      longTasks: longTasks(),
      slowestRequests: slowestRequests(),
    };
  }

  /** The last key that went down in this document since awaitKey. @type {KeyboardEvent | undefined} */
  let lastKey;
  /** @param {KeyboardEvent} event */
  function noteKey(event) {
    lastKey = event;
  }

  return {
    vitals,
    awaitKey() {
      lastKey = undefined;
      addEventListener("keydown", noteKey, true);
    },
    /** Whether the page has "left" the key to the browser, or has "taken" it. One that went to a frame counts as taken. */
    fateOfKey() {
      removeEventListener("keydown", noteKey, true);
      return lastKey && !lastKey.defaultPrevented ? "left" : "taken";
    },
    /** Whether the page has called close(), which Chrome has yet to carry out. */
    isClosing: () => window.closed,
    /** @param {PermissionName} name */
    permissionState: async (name) => (await navigator.permissions.query({ name })).state,
    /** The version of Chrome, which an emulated device keeps. */
    chromeVersion: () => /Chrome\/(\d+)/.exec(navigator.userAgent)?.[1] ?? "",
    /** @param {string} timeZone */
    knowsTimeZone(timeZone) {
      try {
        return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
      } catch {
        return false;
      }
    },
  };
})();

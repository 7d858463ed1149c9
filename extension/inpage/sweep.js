// Goes through one pane as a person would: back to its start, then a screen at a time to its end, and across where it
// draws only the columns in view. The same steps serve the page, a pane that Chrome scrolls and one that follows the
// wheel. At each stop the text is noted (seen.js), and rows (rows.js), entrances and pinned sections are copied.
// Needs: layout, changes, entrances, holes, panes, rows, seen, slides

scanner.sweep = (() => {
  const { base, changes, entrances, holes, layout, panes, rows, seen, slides } = scanner;
  const { isLate, settle, times } = changes;
  /** How long to wait, in ms: for a timer that scrolling set off, for more of a feed, for rows that must be coming. */
  const timeouts = { timer: 300, feed: 1000, rows: 2000 };
  /** An endless feed stops after this many loads, or after a few that took this long. */
  const feedLimit = { loads: 50, fewLoads: 3, ms: 20_000 };
  /** The share of a screen that a step takes. Entrances often wait for its middle, which short steps do not skip. */
  const strides = { scroll: 0.85, short: 0.5, wheel: 0.7 };
  /** After so many steps with no answer, what answered the probe was a clock. */
  const maxSilentSteps = 8;
  /** After so many waits in a row for rows that did not come, an empty stretch is taken to be just that. */
  const maxVainWaits = 2;
  /** A list that has drawn its rows at once so often, and never late, is not waited for long. */
  const trustedAfterSteps = 3;
  /** A wheel that moves by whole lines may never hit a place exactly. */
  const maxCorrections = 3;
  /** The first turn of a wheel, in px. */
  const nudge = 60;
  /** A turn that moves fewer pixels for a unit of the wheel has met an end. */
  const leastGain = 0.2;

  /** @typedef {InstanceType<typeof panes.Pane>} Pane */
  /** @typedef {ReturnType<typeof seen.linesIn>} Lines */
  /** @template [T=void] @typedef {AsyncGenerator<void, T, boolean>} Steps */
  /**
   * @typedef {object} Options
   * @property {number} lag how long the page takes to answer a scroll
   * @property {boolean} answers whether it answered the probe, so that more may come at the end
   * @property {boolean} grew whether the probe made it load more
   * @property {number} limit the most height that will be captured
   * @property {Element[]} holes
   */

  /** @param {Pane} pane Its lines, placed from its own corner, which the page may move. */
  function landmarks(pane, lines = seen.linesIn(pane.view)) {
    const { x, y } = layout.viewBox(pane.view);
    return lines.map(({ key, box }) => ({ key, box: layout.moved(box, -x, -y) }));
  }

  /** Counts a feed's loads. Each call counts one, and says whether that is enough. */
  function loadCounter(loads = 0) {
    let began = 0;
    return () => {
      began ||= performance.now();
      loads++;
      return loads > feedLimit.loads || (loads > feedLimit.fewLoads && performance.now() - began > feedLimit.ms);
    };
  }

  /** One pane's sweep. */
  class Sweep {
    /** What is in view. @type {Lines} */
    lines = [];
    /** What the last step changed. @type {Set<Element>} */
    changed = new Set();
    /** Whether the page still had more when we stopped. */
    endless = false;

    /** The offset at which the pane was found, once that is known. @type {number | undefined} */
    home;
    #silentSteps = 0;
    #vainWaits = 0;
    #promptSteps = 0;
    #usualGap = 0;
    #steppedAt = 0;
    #recording = false;
    #hollow = false;
    /** Whether more has loaded above, which moves the person's place down. */
    #loadedAbove = false;

    /** @param {Pane} pane Notes what is in view, before anything moves. */
    constructor(pane) {
      this.pane = pane;
      /** @type {Options} */
      this.options = { lag: 0, answers: false, grew: false, limit: 0, holes: [] };
      this.beganAway = pane.position > 1;
      this.beganAtEnd = this.beganAway && pane.remaining < 2;
      this.homeMarks = this.beganAway ? landmarks(pane) : [];
      if (!pane.scroller) this.home = 0;
    }

    /** Whether the pane draws only the rows near the view, so that a gap in view means rows still to come. */
    get recycles() {
      return this.#hollow || rows.mainListBox(this.pane) !== undefined;
    }

    /** The tallest stretch of the view in which the list has no text. */
    #largestGap(lines = this.lines) {
      const view = layout.viewBox(this.pane.view);
      const column = rows.mainListBox(this.pane) ?? view;
      const boxes = lines.map(({ box }) => box).filter((box) => box.right > column.left && box.left < column.right);
      let [reached, largest] = [view.top, 0];
      for (const box of boxes.sort((a, b) => a.top - b.top)) {
        largest = Math.max(largest, box.top - reached);
        reached = Math.max(reached, box.bottom);
      }
      return Math.max(largest, view.top + this.pane.height - reached);
    }

    /**
     * Waits for the rows that belong in view. A list says nothing when it has drawn them, and may take any time to;
     * but until it has, there is a gap where they go, or the old ones have not moved.
     * @param {Lines} before
     * @returns {Steps}
     */
    async *#awaitRows(before) {
      const { pane } = this;
      const isStale = () =>
        before.length > 0 &&
        !before.some(({ pin }) => pin) &&
        before.length === this.lines.length &&
        before.every(
          ({ key, box }, i) =>
            this.lines[i].key === key && this.lines[i].box.y === box.y && this.lines[i].box.x === box.x,
        );
      const areDrawn = () => !isStale() && this.#largestGap() <= 1.5 * this.#usualGap + 20;
      if (!this.recycles || areDrawn()) {
        this.#vainWaits = 0;
        this.#promptSteps++;
        return;
      }
      if (this.#vainWaits >= maxVainWaits) return;
      const isPlain = isStale() || this.#largestGap() > pane.height / 3;
      const mayBeSlow = this.#promptSteps < trustedAfterSteps;
      const changed = yield* settle(isPlain && mayBeSlow ? timeouts.rows : timeouts.timer, () => {
        this.lines = seen.linesIn(pane.view);
        return areDrawn();
      });
      this.changed = this.changed.union(changed);
      this.lines = seen.linesIn(pane.view);
      if (areDrawn()) {
        this.#promptSteps = -Infinity;
        return;
      }
      this.#vainWaits++;
      if (!isPlain) this.#usualGap = this.#largestGap();
    }

    /** Takes in what is in view. */
    look() {
      const { pane } = this;
      const targets = changes.scriptedTargets();
      for (const target of targets) entrances.track(target);
      layout.finishAnimations();
      entrances.look(layout.viewBox(pane.view));
      if (!this.#recording) return;
      this.lines = seen.linesIn(pane.view);
      seen.note(pane.view, this.lines, pane);
      rows.look(pane);
      slides.look(this.lines, [...this.changed, ...targets]);
      if (this.home !== undefined || this.homeMarks.length === 0) return;
      const shift = seen.shiftBetween(this.homeMarks, landmarks(pane, this.lines), { x: 0, y: 0 });
      if (shift) this.home = pane.top - shift.y;
    }

    /**
     * Waits for the page, and notes what it does to the scroll position meanwhile.
     * @param {number} wait
     * @param {() => boolean} [enough]
     * @returns {Steps}
     */
    async *#wait(wait, enough) {
      const { pane } = this;
      const [position, began] = [pane.position, performance.now()];
      this.changed = yield* settle(wait, enough);
      if (times.content > began) pane.drift += position - pane.position;
    }

    /** @param {number} distance Scrolls on or back, and gives whether that moved anything. @returns {Steps<boolean>} */
    async *#scroll(distance) {
      const { pane } = this;
      const [top, before] = [pane.top, this.lines];
      pane.jumpTo(pane.position + distance);
      yield* this.#wait(this.options.lag);
      const position = pane.position;
      this.lines = this.recycles ? seen.linesIn(pane.view) : [];
      if (Math.abs(pane.top - top) > 1) yield* this.#awaitRows(before);
      pane.drift += position - pane.position;
      return Math.abs(pane.top - top) > 0.5;
    }

    /**
     * Turns the wheel, and measures by the text how far that went.
     * @param {number} distance
     * @param {number} patience how long to wait for it to move at all
     * @param {boolean} isGuess whether the gain is a guess, which this turn is to put right
     * @returns {Steps<boolean>} whether it moved
     */
    async *turn(distance, patience = timeouts.timer, isGuess = false) {
      const { pane } = this;
      const before = landmarks(pane);
      const measure = () => seen.shiftBetween(before, landmarks(pane), { x: 0, y: 0 });
      pane.wheel(distance);
      this.changed = yield* settle(patience, () => measure()?.y !== 0);
      layout.finishAnimations();
      if (this.changed.size === 0 && measure()?.y === 0) return false;
      this.lines = seen.linesIn(pane.view);
      if (this.#recording) yield* this.#awaitRows([]);
      const shift = seen.shiftBetween(before, landmarks(pane), { x: 0, y: distance });
      if (!shift && pane.gain < 16) {
        // No line is left to measure by: it went too far, or the page has just rewritten its lines.
        pane.wheel(-distance);
        yield* settle(0);
        pane.gain *= 2;
        return yield* this.turn(distance, patience, true);
      }
      const moved = shift?.y ?? distance;
      pane.wheeled += moved;
      // A turn that meets the end says nothing of the gain, but it is better to go by than a guess.
      const ratio = moved / distance;
      const tellsGain = isGuess ? ratio * pane.gain > leastGain : ratio > 0.9;
      if (tellsGain && Math.abs(distance) >= nudge) pane.gain *= ratio;
      return Math.abs(moved) > 0.5;
    }

    /** @param {number} distance @returns {Steps<boolean>} whether it moved */
    async *#step(distance) {
      this.#steppedAt = performance.now();
      const moved = yield* this.pane.scroller ? this.#scroll(distance) : this.turn(distance);
      this.#silentSteps = this.changed.size > 0 ? 0 : this.#silentSteps + 1;
      if (this.#silentSteps > maxSilentSteps) this.options.lag = 0;
      return moved;
    }

    get #stride() {
      if (!this.pane.scroller) return strides.wheel * this.pane.height;
      const restyles = this.changed.size > 0 && times.content < this.#steppedAt;
      const isPinned = this.lines.some(({ pin }) => pin);
      const screen = Math.min(this.pane.height, innerHeight);
      return screen * (restyles || isPinned ? strides.short : strides.scroll);
    }

    /** Goes to the start, and on for as long as the page loads more above, as a chat does. @returns {Steps} */
    async *#rewind() {
      const { pane } = this;
      const { scroller } = pane;
      const isEnough = loadCounter();
      while (!scroller && -pane.top < this.options.limit && (yield* this.#step(-this.#stride)));
      for (let loaded = false; scroller && !isLate(); loaded = true) {
        const spill = layout.spillOf(scroller);
        const hasMore = () => pane.position > 1 || layout.spillOf(scroller) > spill + 1;
        pane.jumpTo(0);
        const wait = loaded || this.beganAtEnd ? timeouts.feed : timeouts.timer;
        yield* settle(this.beganAway ? wait : this.options.lag, () => this.beganAway && hasMore());
        if (!this.beganAway || !hasMore()) break;
        this.#loadedAbove = true;
        this.endless ||= isEnough();
        if (this.endless) break;
        // What loads more may wait for the start to come into view anew.
        pane.jumpTo(Math.max(pane.position, pane.height));
        yield* settle(0);
      }
      if (this.home !== undefined) this.home -= pane.top;
      [pane.wheeled, pane.drift] = [0, scroller ? -pane.position : 0];
    }

    /**
     * Jumps sideways, and waits for other columns to be drawn.
     * @param {number} left
     * @returns {Steps<boolean>} whether any were
     */
    async *#jumpAcross(left) {
      const { across } = this.pane;
      if (!across) return false;
      const [before, began] = [across.scrollLeft, performance.now()];
      layout.scroll(across, across.scrollTop, left);
      if (across.scrollLeft === before) return false;
      const keys = () =>
        seen
          .linesIn(this.pane.view)
          .map(({ key }) => key)
          .join();
      const stale = keys();
      yield* settle(timeouts.timer, () => times.content > began && keys() !== stale);
      return times.content > began;
    }

    /** Looks at the rows in view, from one side to the other where columns are recycled. @returns {Steps} */
    async *#lookAcross() {
      const { across } = this.pane;
      this.look();
      if (!across) return;
      const towards = layout.startsAtEnd(across, "x") ? -1 : 1;
      const direction = Math.abs(across.scrollLeft) < 1 ? towards : -towards;
      // What sticks to the side hides a part of each screen.
      const stride = direction * strides.short * across.clientWidth;
      while (!isLate()) {
        const [left, before] = [across.scrollLeft, this.lines];
        layout.scroll(across, across.scrollTop, left + stride);
        if (Math.abs(across.scrollLeft - left) < 1) return;
        yield* settle(this.options.lag);
        this.lines = seen.linesIn(this.pane.view);
        yield* this.#awaitRows(before);
        this.look();
      }
    }

    /** Waits at the end for a feed to load more. @param {boolean} hasGrown @returns {Steps} */
    async *#awaitMore(hasGrown) {
      const { pane, options } = this;
      const hasAnswered = options.answers && times.content > this.#steppedAt;
      const isLikely = hasGrown || hasAnswered || holes.looksBusy(options.holes);
      if (isLikely || options.answers)
        yield* this.#wait(isLikely ? timeouts.feed : timeouts.timer, () => pane.remaining > 100);
    }

    /** Goes from the start to the end, and on for as long as there is more. @returns {Steps} */
    async *#goDown() {
      const { pane, options } = this;
      const isEnough = loadCounter(Number(options.grew));
      let [end, hasGrown, stalls] = [pane.top + pane.remaining, options.grew, 0];
      while (!isLate()) {
        if (pane.remaining < 1) {
          this.look(); // a list that drops rows may drop these as it loads more
          yield* this.#awaitMore(hasGrown);
        }
        yield* this.#lookAcross();
        if (pane.remaining < 1 || pane.top >= options.limit) return;
        if (pane.top >= end - 1) {
          [end, hasGrown] = [pane.top + pane.remaining, true];
          if (isEnough()) {
            this.endless = true;
            return;
          }
        }
        // A page that scrolls by script may take a step back. A wheel that moves nothing is at the end.
        stalls = (yield* this.#step(this.#stride)) ? 0 : stalls + 1;
        if (stalls >= (pane.scroller ? 3 : 1)) return;
      }
    }

    /** Goes back to where the pane was found, step by step, since no scroll position leads there. @returns {Steps} */
    async *#goHome() {
      const { pane, home = pane.top } = this;
      let corrections = 0;
      while (Math.abs(home - pane.top) > 0.5 && corrections < maxCorrections && !isLate()) {
        const [top, distance] = [pane.top, home - pane.top];
        if (Math.abs(distance) <= this.#stride) corrections++;
        yield* this.#step(Math.max(-this.#stride, Math.min(distance, this.#stride)));
        if (pane.scroller && pane.position < 1) yield* this.#wait(timeouts.feed, () => pane.position > 1);
        if (pane.top === top) corrections++;
        this.look();
      }
    }

    /** Turns the wheel back by all that it has gone and more, until nothing moves. @returns {Steps} */
    async *#spinBack() {
      const { pane } = this;
      for (let moved = true; moved && !isLate(); ) {
        const before = landmarks(pane);
        pane.wheel(-pane.top - pane.height);
        yield* settle(0);
        layout.finishAnimations();
        moved = before.length === 0 || seen.shiftBetween(before, landmarks(pane), { x: 0, y: 0 })?.y !== 0;
      }
      pane.wheeled = 0;
    }

    /** Sets the pane up for even steps, and finds out whether it recycles columns. @returns {Steps} */
    async *#begin() {
      const { pane } = this;
      panes.bringIntoView(pane.view);
      const { scroller, across } = pane;
      const isHollow = layout.isHollow(pane.isPage ? document.documentElement : (scroller ?? pane.view));
      this.#hollow = isHollow && !pane.isPage;
      // Snapping would skip places, and anchoring runs away in a list that moves its spacers.
      const even = { "scroll-snap-type": "none", ...(isHollow && { "overflow-anchor": "none" }) };
      if (scroller) layout.restyle(pane.isPage ? document.documentElement : scroller, even);
      changes.ignoreOurs();
      if (!across) return;
      const end = layout.startsAtEnd(across, "x") ? -1e9 : 1e9;
      if (yield* this.#jumpAcross(Math.abs(across.scrollLeft) > 1 ? 0 : end)) return;
      layout.scroll(across, across.scrollTop, 0);
      pane.across = undefined;
    }

    /** One pass from the start to the end. @returns {Steps} */
    async *#pass() {
      const { pane } = this;
      this.#recording = false;
      yield* this.#jumpAcross(0);
      yield* this.#rewind();
      this.lines = seen.linesIn(pane.view);
      if (this.lines.length === 0) yield* this.#awaitRows([]);
      [this.#usualGap, this.#vainWaits] = [Math.min(this.#largestGap(), pane.height / 6), 0];
      this.#recording = true;
      rows.restart(pane);
      yield* this.#goDown();
    }

    /** @param {Options} options Goes through the pane, and once more, slowly, if rows went by unseen. @returns {Steps} */
    async *run(options) {
      this.options = options;
      this.#loadedAbove = options.grew && this.beganAway;
      yield* this.#begin();
      yield* this.#pass();
      if (!rows.missedSome(this.pane) || this.endless || isLate()) return;
      this.options.lag = timeouts.timer;
      this.#promptSteps = -Infinity;
      this.beganAway = Math.abs(this.pane.drift) > 1;
      yield* this.#pass();
    }

    /**
     * Leaves the pane at its start, or where it was found if a scroll position could not bring it back there.
     * @param {boolean} disposable whether the tab closes afterwards
     * @returns {Steps<Element[]>} the lists that will be laid out
     */
    async *finish(disposable) {
      const { pane } = this;
      const { scroller } = pane;
      yield* this.#jumpAcross(0);
      if (!scroller) {
        if (disposable) this.home = 0;
        const toStart = (this.home ?? 0) < 1;
        yield* toStart ? this.#spinBack() : this.#goHome();
        return rows.choose(pane, toStart);
      }
      pane.windowed = Math.abs(pane.drift) > pane.height / 2;
      const comesHome = this.home !== undefined && !disposable;
      if (pane.windowed) {
        if (comesHome) yield* this.#goHome();
        if (comesHome) panes.rememberHere(scroller);
        return rows.choose(pane, false);
      }
      if (comesHome && this.#loadedAbove) {
        pane.jumpTo(this.home ?? 0);
        panes.rememberHere(scroller);
      }
      this.#recording = false;
      yield* this.#scroll(-pane.position);
      pane.drift = 0;
      this.look();
      return rows.choose(pane, true);
    }
  }

  /**
   * Finds which of some boxes follow the wheel, by a short turn down or else up.
   * @param {Sweep} sweep
   * @returns {Steps<boolean>}
   */
  async function* followsWheel(sweep) {
    const { pane } = sweep;
    const wait = layout.isHollow(pane.view) ? timeouts.timer : 0;
    base.onUndo(() => {
      const distance = (sweep.home ?? 0) - pane.top;
      if (Math.abs(distance) > 1) pane.wheel(distance); // the sweep was cut short
    });
    return (yield* sweep.turn(nudge, wait, true)) || (yield* sweep.turn(-nudge, wait, true));
  }

  return { Sweep, followsWheel, timeouts };
})();

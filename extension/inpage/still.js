// Makes a document still for drawing: lays out what the sweep has copied, and stops its animations. The page is paused
// by now, unless another process draws this frame, so all here is synchronous.
// Needs: layout, reveal, rows, seen, slides, unfold

scanner.still = (() => {
  const { base, layout, reveal, rows, seen, slides, unfold } = scanner;
  /** The points of an endless animation at which it may be stopped, as shares of one round, in order of preference. */
  const restingPoints = [0, 0.1, 0.25, 0.5];
  /** How many changes there were before enter. @type {number | undefined} */
  let earlier;

  /** @param {Animation} animation Stops it at the same point in every capture: the first at which it shows. */
  function rest(animation) {
    const { currentTime, playbackRate } = animation;
    const effect = /** @type {KeyframeEffect} */ (animation.effect);
    const { duration, delay } = effect.getComputedTiming();
    // Not pause(), which would outrank the page's animation-play-state for good.
    animation.playbackRate = 0;
    base.onUndo(() => Object.assign(animation, { currentTime, playbackRate }));
    // One that starts late takes turns with others, and is meant not to show at first.
    for (const point of delay ? [0] : restingPoints) {
      animation.currentTime = point * Number(duration);
      if (!effect.target || Number(getComputedStyle(effect.target, effect.pseudoElement).opacity) > 0.5) return;
    }
    animation.currentTime = 0;
  }

  function stopAnimations() {
    layout.finishAnimations();
    for (const animation of layout.animations()) {
      if (animation.playState === "running" && animation.timeline === document.timeline) rest(animation);
    }
    for (const drawing of new Set(
      layout.findAll("animate, animateTransform, animateMotion").map((e) => e.closest("svg")),
    )) {
      if (!drawing || drawing.animationsPaused()) continue;
      const time = drawing.getCurrentTime();
      const isEndless = drawing.querySelector("[repeatCount=indefinite]");
      drawing.pauseAnimations();
      drawing.setCurrentTime(isEndless ? 0 : time);
      base.onUndo(() => {
        drawing.setCurrentTime(time);
        drawing.unpauseAnimations();
      });
    }
  }

  /** @param {CSSStyleSheet | CSSGroupingRule} parent Answers its rules' questions about scripts for good, with yes. */
  function pinScriptingQueries(parent) {
    for (const rule of parent.cssRules) {
      if (rule instanceof CSSMediaRule && rule.media.mediaText.includes("scripting")) {
        const { mediaText } = rule.media;
        rule.media.mediaText = mediaText
          .replace(/\(scripting(: enabled)?\)/g, "(min-width: 0)")
          .replace(/\(scripting: [a-z-]+\)/g, "(max-width: 0)");
        base.onUndo(() => Object.assign(rule.media, { mediaText }));
      }
      if (rule instanceof CSSGroupingRule) pinScriptingQueries(rule);
    }
  }

  /** Keeps the page's look when its scripts are switched off for the print. */
  function keepScriptedLook() {
    if (base.scriptless) return;
    base.addSheet("noscript { display: none !important }");
    for (const sheet of document.styleSheets) {
      try {
        pinScriptingQueries(sheet);
      } catch {
        // The rules of another origin's sheet may not be read.
      }
    }
  }

  /** @param {Element} box Its style is asked first, which is several times as fast. */
  const isScrolled = (box) => getComputedStyle(box).overflow !== "visible" && Boolean(box.scrollTop || box.scrollLeft);

  function enter() {
    reveal.prepare();
    earlier = base.changeCount();
    // Staging scrolls everything to its start. A page that hears of that might drop the row that is being edited.
    const scrolled = [layout.page(), ...layout.findAll("*").filter(isScrolled)];
    const places = scrolled.map((box) => ({ box, top: box.scrollTop, left: box.scrollLeft }));
    base.onUndo(() => {
      for (const { box, top, left } of places) layout.scroll(box, top, left);
    });
    base.hidePasswords();
    const html = document.documentElement;
    seen.note(html, seen.linesIn(html), { left: scrollX, top: scrollY });
    unfold.rewindPlanned();
    slides.layOutPinned(rows.layOut());
    stopAnimations();
    keepScriptedLook();
    seen.account();
  }

  /** Takes back all that was done since enter, before the page goes on. */
  function leave() {
    if (earlier !== undefined) base.undo(earlier);
    earlier = undefined;
  }

  return { enter, leave };
})();

// Selectors: CSS, a ref (e12), text=…, role=button[name=…] and a point x,y, within one frame and its shadow roots.
// Needs: aria

scanner.find = (() => {
  const { allElements, childrenOf, failure, frameId, parentOf, shadowOf } = scanner.base;
  const { aria } = scanner;
  /** @type {Map<string, WeakRef<Element>>} */
  const elements = new Map();
  /** @type {WeakMap<Element, string>} */
  const refs = new WeakMap();
  /** The binary hands this counter from frame to frame, so that a ref names one element in a tab, ever. */
  let lastRef = 0;

  /**
   * Wraps a function that hands out refs: it then takes the counter first, and gives it back with its result.
   * @template {unknown[]} Args
   * @param {(...args: Args) => object} give
   * @returns {(refsUsed: number, ...args: Args) => object}
   */
  function counted(give) {
    return (refsUsed, ...args) => {
      lastRef = Math.max(lastRef, refsUsed);
      return { ...give(...args), refsUsed: lastRef };
    };
  }

  /** @param {Element} element */
  function refOf(element) {
    const ref = refs.get(element) ?? `e${++lastRef}`;
    refs.set(element, ref);
    elements.set(ref, new WeakRef(element));
    return ref;
  }

  /** @param {string} selector */
  const invalid = (selector) =>
    failure(
      "BAD_ARGUMENT",
      `${JSON.stringify(aria.cut(selector, 200))} is not a valid selector.`,
      'Use CSS, a ref from snapshot (e12), text=Save, role=button[name="Save"] or a point x,y.',
    );

  /** @type {(x: number, y: number) => Element | null} The topmost element at a point, inside shadow roots too. */
  function elementAt(x, y) {
    let element = document.elementFromPoint(x, y);
    while (element) {
      const inner = shadowOf(element)?.elementFromPoint(x, y);
      if (!inner || inner.getRootNode() !== shadowOf(element)) break;
      element = inner;
    }
    return element;
  }

  /** @param {string} css */
  function byCSS(css) {
    const roots = allElements().flatMap((element) => shadowOf(element) ?? []);
    /** @param {string} part */
    const everywhere = (part) => [document, ...roots].flatMap((root) => [...root.querySelectorAll(part)]);
    const found = everywhere(css);
    if (found.length > 0 || roots.length === 0) return found;
    // CSS stops at a shadow root. Let each descendant combinator cross one.
    const steps = css.replace(/\s*([>+~,])\s*/g, "$1").match(/(?:\[[^\]]*\]|\([^)]*\)|\\.|\S)+/g) ?? [];
    if (!steps.every((step) => CSS.supports(`selector(${step})`))) return [];
    return everywhere(steps.pop() ?? css).filter((element) => {
      /** @type {Element | null} */
      let at = element;
      for (const step of steps.toReversed()) at &&= aria.closest(parentOf(at), (each) => each.matches(step));
      return at;
    });
  }

  /**
   * Reads the text of a selector. Quotes ask for the whole text; letter case and spacing never matter.
   * @param {string} written
   */
  function wanted(written) {
    const quoted = /^(["'])(.*)\1$/s.exec(written.trim());
    const text = aria.squash(quoted ? quoted[2].replace(/\\(.)/g, "$1") : written).toLowerCase();
    return { text, whole: quoted !== null };
  }

  /**
   * Keeps the elements that pass a test, if any does.
   * @param {Element[]} found
   * @param {(element: Element) => unknown} test
   */
  function prefer(found, test) {
    const passed = found.length > 1 ? found.filter(test) : found;
    return passed.length > 0 ? passed : found;
  }

  /**
   * The innermost elements that hold a text, and controls that have it as their name. A whole match beats a part.
   * @param {string} written
   */
  function byText(written) {
    const { text, whole } = wanted(written);
    if (!text) throw invalid(`text=${written}`);
    /** @type {Map<Element, string>} */
    const holders = new Map();
    /** @type {(node: Node) => string} */
    const visit = (node) => {
      if (node instanceof Text) return node.data.toLowerCase();
      if (!(node instanceof Element) || aria.textless.has(node.localName)) return "";
      const before = holders.size;
      let own = node.localName === "br" ? " " : "";
      for (const child of childrenOf(node)) own += visit(child);
      if (node.matches("input:is([type=submit], [type=button], [type=reset])")) own = aria.name(node).toLowerCase();
      if (holders.size === before && aria.squash(own).includes(text)) holders.set(node, aria.squash(own));
      return own;
    };
    visit(document.documentElement);
    const isWhole = (/** @type {Element} */ element) => holders.get(element) === text;
    if (![...holders.keys()].some((element) => isWhole(element) && aria.shown(element))) {
      // Icons, placeholders and text that is split over blocks: what snapshot shows as a name.
      for (const element of allElements()) {
        const named = aria.isControl(element) || element.matches("[aria-label], [alt], [title]");
        if (named && aria.name(element).toLowerCase() === text) holders.set(element, text);
      }
    }
    const found = [...holders.keys()];
    return whole ? found.filter(isWhole) : prefer(prefer(found, aria.shown), isWhole);
  }

  /** @param {string} written such as `button[name="Save"][pressed]` */
  function byRole(written) {
    const filter = /\[\s*(\w+)\s*(?:=\s*("(?:\\.|[^"])*"|'(?:\\.|[^'])*'|[^\]]*?)\s*(?: [is])?)?\]/g;
    const role = written.replace(filter, "").trim().toLowerCase();
    if (!/^[a-z-]+$/.test(role)) throw invalid(`role=${written}`);
    let found = allElements().filter((element) => aria.role(element) === role);
    for (const [, key, value = "true"] of written.matchAll(filter)) {
      const { text } = wanted(value);
      /** @param {Element} element */
      const name = (element) => aria.name(element).toLowerCase();
      if (key === "name") {
        const partly = found.filter((element) => name(element).includes(text));
        found = prefer(prefer(partly, aria.shown), (element) => name(element) === text);
      } else if (key === "level") {
        found = found.filter((element) => (element.ariaLevel ?? element.localName[1]) === text);
      } else if (/^(checked|pressed|selected|expanded|disabled)$/.test(key)) {
        found = found.filter((element) => aria.states(element).includes(key) === (text === "true"));
      } else {
        throw invalid(`role=${written}`);
      }
    }
    return found;
  }

  /** @param {string} selector */
  function pointOf(selector) {
    const match = /^\s*(-?[\d.]+)\s*,\s*(-?[\d.]+)\s*$/.exec(selector);
    return match && Number.isFinite(+match[1] + +match[2]) ? { x: +match[1], y: +match[2] } : null;
  }

  /**
   * Every element of this frame that a selector matches.
   * @param {string} selector
   * @returns {Element[]}
   */
  function all(selector) {
    const [, ref] = /^\s*[[@]?(?:ref=)?(e\d+)\]?\s*$/.exec(selector) ?? [];
    const point = pointOf(selector);
    if (ref || point) {
      const element = point ? elementAt(point.x, point.y) : elements.get(ref)?.deref();
      // A file input that a script made can open a chooser without ever being in the document.
      return element && (element.isConnected || element.matches("input[type=file]")) ? [element] : [];
    }
    const [, kind, rest] = /^\s*(?:(text|role|css)\s*=)?(.*)$/s.exec(selector) ?? [];
    if (kind === "text") return byText(rest);
    if (kind === "role") return byRole(rest);
    try {
      return byCSS(rest);
    } catch {
      throw invalid(selector);
    }
  }

  /**
   * The matches that a person could mean: those shown, those that no modal dialog shuts out, and of a text those in a
   * control rather than in prose.
   * @param {string} selector
   */
  function best(selector) {
    let found = prefer(all(selector), aria.shown);
    if (found.length < 2 || !/^\s*(text|role)\s*=/.test(selector)) return found;
    found = prefer(found, (element) => !aria.closest(element, (e) => e.matches("[inert], [aria-hidden=true]")));
    found = prefer(found, (element) => aria.closest(element, (each) => each.matches(":modal, [aria-modal=true]")));
    found = prefer(found, (element) => aria.closest(element, (e) => aria.isControl(e) || e.localName === "label"));
    // A label and the control that it names are one target.
    const labels = new Set(found.flatMap(aria.labelsOf));
    return prefer(found, (element) => !labels.has(/** @type {HTMLLabelElement} */ (element.closest("label"))));
  }

  /**
   * The one element that a selector means, for other scripts.
   * @param {string} selector
   */
  function one(selector) {
    const found = best(selector);
    if (found.length === 1) return found[0];
    const hint = "Take a snapshot and use a ref from it.";
    if (found.length === 0) throw failure("NO_ELEMENT", `Nothing on the page matches ${selector}.`, hint);
    throw failure("AMBIGUOUS_ELEMENT", `${found.length} elements match ${selector}.`, hint);
  }

  /**
   * A frame element's content box, and how much it is scaled.
   * @param {Element} owner
   */
  function frameBox(owner) {
    const box = owner.getBoundingClientRect();
    const { paddingLeft, paddingTop } = getComputedStyle(owner);
    const scale = box.width / /** @type {HTMLElement} */ (owner).offsetWidth || 1;
    const x = box.x + (owner.clientLeft + Number.parseFloat(paddingLeft)) * scale;
    return { x, y: box.y + (owner.clientTop + Number.parseFloat(paddingTop)) * scale, scale };
  }

  /** @param {string} id */
  const frameOwner = (id) => allElements().find((element) => frameId(element) === id);

  /**
   * Answers the binary's search of this frame with refs for the first matches.
   * @param {string} selector
   * @param {number} limit
   */
  function locate(selector, limit) {
    const found = best(selector);
    const point = pointOf(selector);
    if (point && found[0]?.matches("iframe, frame")) {
      const { x, y, scale } = frameBox(found[0]);
      const inner = `${(point.x - x) / scale},${(point.y - y) / scale}`;
      return { inner, frame: frameId(found[0]) };
    }
    const matches = found.slice(0, limit).map((element) => ({
      ref: refOf(element),
      about: found.length > 1 ? aria.describe(element) : undefined,
    }));
    const radios = found.every(
      (e) => e.matches("[type=radio]") && e.getAttribute("name") === found[0].getAttribute("name"),
    );
    return { matches, count: found.length, shown: found.some(aria.shown), radios };
  }

  /** @param {string} id Whether the element that holds a child frame is shown. */
  function frameShown(id) {
    const owner = frameOwner(id);
    return owner !== undefined && aria.drawn(owner);
  }

  return {
    all,
    one,
    shown: aria.shown,
    locate: counted(locate),
    prefer,
    refOf,
    counted,
    pointOf,
    elementAt,
    frameBox,
    frameOwner,
    frameShown,
    loaded: () => document.readyState === "complete",
  };
})();

// What a reading cannot tell about a design, because it is in the style sheets: which values somebody chose, the
// custom properties, the widths in media queries, and the class or attribute that switches the theme.
// Needs: read

scanner.design = (() => {
  const { base, read } = scanner;
  /** @typedef {Document | ShadowRoot} Root */
  /** @typedef {{selector: string, applies: boolean, media: string}} Context */
  /** @typedef {Context & {style: CSSStyleDeclaration}} Rule */

  /** The properties to which browsers give values of their own, named as in tokens_measure.go. */
  const defaulted = /^(color|background-color|fill|font-(family|size|weight)|(margin|padding|border)-\w+)$/;
  const pseudoElement = /::(before|after|marker|placeholder|first-letter|first-line)/g;
  /** The rules of each root, as `load` found them. @type {Map<Root, Rule[]>} */
  const rulesByRoot = new Map();

  /** @type {(context: Context, query: string) => Context} */
  const underMedia = ({ selector, applies, media }, query) => ({
    selector,
    applies: applies && matchMedia(query).matches,
    media: /^print/.test(query) ? media : media + query,
  });

  /**
   * Flattens every style sheet. If one of another origin cannot be read, the caller calls again with the texts of all
   * the sheets that are not `readable`.
   * @param {Record<string, string>} texts by address
   */
  function load(texts) {
    const [readable, unreadable] = [new Set(), new Set()];
    /** @type {(list: CSSRuleList, outer: Context, rules: Rule[]) => Rule[]} */
    function flatten(list, outer, rules) {
      for (const rule of list) {
        let inner = outer;
        if (rule instanceof CSSStyleRule || rule instanceof CSSScopeRule) {
          const own = (rule instanceof CSSStyleRule ? rule.selectorText : rule.start) ?? "";
          const selector = outer.selector ? own.replace(/(?<!\\)&|:scope/g, () => `:is(${outer.selector})`) : own;
          if (selector.length > 100_000) continue; // nesting can double it at each level
          inner = { ...outer, selector };
        } else if (rule instanceof CSSImportRule && rule.styleSheet) flattenSheet(rule.styleSheet, outer, rules);
        else if (rule instanceof CSSMediaRule) inner = underMedia(outer, rule.conditionText);
        else if (rule instanceof CSSSupportsRule && !CSS.supports(rule.conditionText))
          inner = { ...outer, applies: false };
        const { style, cssRules } = /** @type {CSSStyleRule} */ (rule);
        if (style && inner.selector) rules.push({ ...inner, style });
        if (cssRules?.length) flatten(cssRules, inner, rules);
      }
      return rules;
    }
    /** @type {(address: string) => CSSRuleList} */
    function copyOf(address) {
      const copy = new CSSStyleSheet();
      copy.replaceSync(texts[address] ?? "");
      unreadable.add(address);
      return copy.cssRules;
    }
    /** @type {(sheet: CSSStyleSheet, outer: Context, rules: Rule[]) => Rule[]} */
    function flattenSheet(sheet, outer, rules) {
      let list;
      try {
        list = sheet.cssRules;
        readable.add(sheet.href ?? "");
      } catch {
        list = copyOf(sheet.href ?? "");
      }
      return sheet.disabled ? rules : flatten(list, underMedia(outer, sheet.media.mediaText), rules);
    }
    const top = { selector: "", applies: true, media: "" };
    /** Shadow roots share their sheets. @type {Map<CSSStyleSheet, Rule[]>} */
    const flat = new Map();
    /** @type {(sheet: CSSStyleSheet) => Rule[]} */
    const rulesOf = (sheet) => flat.get(sheet) ?? flat.set(sheet, flattenSheet(sheet, top, [])).get(sheet) ?? [];
    rulesByRoot.clear();
    for (const root of [document, ...base.allElements().flatMap((element) => base.shadowOf(element) ?? [])]) {
      rulesByRoot.set(root, [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(rulesOf));
    }
    // The texts that are left were imported by a sheet of another origin, or reached by a redirect.
    const left = Object.keys(texts).filter((address) => !unreadable.has(address));
    const imported = left.flatMap((address) => flatten(copyOf(address), top, []));
    rulesByRoot.set(document, imported.concat(rulesByRoot.get(document) ?? []));
    return { readable: [...readable], complete: unreadable.size === 0 };
  }

  /**
   * The elements that a rule styles, or whose pseudo-elements it styles.
   * @type {(root: Root, selector: string) => Element[]}
   */
  function matching(root, selector) {
    try {
      const plain = selector.replace(pseudoElement, ":is(*)");
      const found = [...root.querySelectorAll(plain)];
      if (!(root instanceof ShadowRoot)) return found;
      for (const [, inner] of plain.matchAll(/::slotted\((.+?)\)(?:,|$)/g)) {
        found.push(...[...root.host.children].filter((child) => child.matches(inner)));
      }
      const hosts = [...plain.matchAll(/:host(?:\((.+?)\))?(?:,|$)/g)];
      return hosts.some(([, inner]) => root.host.matches(inner ?? "*")) ? [root.host, ...found] : found;
    } catch {
      return []; // a selector that only a style sheet takes
    }
  }

  /**
   * The names in `defaulted` to which a rule gives a value; "fluid" before one says that it follows the window's size.
   * @param {CSSStyleDeclaration} style
   */
  function chosenIn(style) {
    const physical = (/** @type {string} */ name) =>
      name
        .replace(/^border-.*-(color|width|radius)$/, "border-$1")
        .replace("block-start", "top")
        .replace("block-end", "bottom")
        .replace("inline-start", document.dir === "rtl" ? "right" : "left")
        .replace("inline-end", document.dir === "rtl" ? "left" : "right");
    const chosen = (/** @type {string} */ name) =>
      !/^(inherit|unset|revert)/.test(style.getPropertyValue(name)) &&
      (style.getPropertyValue(name) !== "initial" || name.startsWith("border"));
    const fluid = (/** @type {string} */ name) =>
      /^(margin|padding)/.test(name) && /^(?!clamp).*\d([dsl]?v|cq)/.test(style.getPropertyValue(name));
    return [...style]
      .filter((name) => defaulted.test(physical(name)) && chosen(name))
      .map((name) => (fluid(name) ? "fluid " : "") + physical(name));
  }

  /** Says, by the indexes of the last reading, what the rules chose, and reads the custom properties. */
  function describe() {
    /** @type {Map<Node, number>} */
    const indexes = new Map();
    for (let i = 0, node = read.node(0); node; node = read.node(++i)) if (!indexes.has(node)) indexes.set(node, i);
    /** @type {Record<string, Set<number>>} */
    const chosen = {};
    /** @type {Map<string, {index: number, pseudo: string, color: string}>} */
    const tinted = new Map();
    /** @type {Map<string, number>} */
    const queries = new Map();
    const properties = new Map();
    /** @type {(name: string) => Property} */
    const property = (name) =>
      properties.get(name) ?? properties.set(name, { values: [], homes: [], usedIn: new Set() }).get(name);

    /** @type {(style: CSSStyleDeclaration, selector: string, elements: Element[]) => void} */
    function note(style, selector, elements) {
      const drawn = elements.flatMap((element) => indexes.get(element) ?? []);
      const pseudo = selector.match(pseudoElement) ?? [];
      const onElements = selector.split(",").length > pseudo.length;
      for (const name of drawn.length > 0 && onElements ? chosenIn(style) : []) {
        chosen[name] ??= new Set();
        for (const index of drawn) chosen[name].add(index);
      }
      for (const name of pseudo.filter((name) => !/before|after/.test(name) && style.color)) {
        for (const index of drawn) {
          const element = /** @type {Element} */ (read.node(index));
          if (name === "::placeholder" && !element.matches(":placeholder-shown")) continue;
          tinted.set(index + name, { index, pseudo: name, color: getComputedStyle(element, name).color });
        }
      }
      const { cssText } = style;
      if (!cssText.includes("--")) return;
      for (const [, user, value] of cssText.matchAll(/(?:^|; )([^\s:;]+): ([^;]*)/g)) {
        for (const [, wrapper, name] of value.matchAll(
          /(?:\b(rgb|hsl|oklch|oklab|lch|lab)a?\(\s*)?var\(\s*(--[^\s,)]+)/g,
        )) {
          property(name).usedIn.add(user);
          property(name).wrapper ??= wrapper;
          property(name).live ||= drawn.length > 0;
        }
      }
      for (const name of [...style].filter((name) => name.startsWith("--"))) {
        property(name).internal ||= selector.startsWith("*"); // a framework's scratch space, reset on every element
        if (elements.length > 0) property(name).values.push([style.getPropertyValue(name).trim(), elements[0]]);
        property(name).homes.push(...elements.slice(0, 20));
      }
    }

    for (const [root, rules] of rulesByRoot) {
      for (const { style, selector, applies, media } of rules) {
        const widths = media.includes("width");
        const elements = applies || widths ? matching(root, selector) : [];
        if (widths) queries.set(media, (queries.get(media) ?? 0) + 1 + elements.length);
        note(style, selector, applies ? elements : []);
      }
      for (const element of root.querySelectorAll("[style]")) {
        if (element instanceof HTMLElement || element instanceof SVGElement) note(element.style, "", [element]);
      }
    }
    return {
      chosen: Object.fromEntries(Object.entries(chosen).map(([name, set]) => [name, [...set]])),
      tinted: [...tinted.values()],
      queries: Object.fromEntries(queries),
      declared: resolve(properties),
    };
  }

  /**
   * @typedef {object} Property a custom property
   * @property {Array<[string, Element]>} values as written in each rule that matches, and the first that it matches
   * @property {Element[]} homes the elements that those rules match
   * @property {Set<string>} usedIn the properties that refer to it
   * @property {string} [wrapper] the colour function around it, if it holds bare channels
   * @property {boolean} [live] a rule that matches refers to it
   * @property {boolean} [internal]
   */

  /**
   * Has the browser compute each custom property as it would compute a drawn value, on <head>, which is not drawn.
   * @param {Map<string, Property>} properties
   */
  function resolve(properties) {
    if (properties.size === 0 || !document.head || !document.body) return [];
    const probe = /** @type {CSSStyleRule} */ (base.addSheet("head{}").cssRules[0]).style;
    const page = getComputedStyle(document.body);
    const { colorScheme } = page;
    const kinds = `flex-grow color text-indent transition-duration transition-timing-function background-image
      box-shadow font-family`.split(/\s+/);
    const declared = [...properties].map(([name, { values, homes, usedIn, wrapper, live, internal }]) => {
      const scoped = page.getPropertyValue(name) === "";
      const styles = scoped ? homes.map((home) => getComputedStyle(home)) : [page];
      const found = new Set(styles.map((style) => style.getPropertyValue(name).trim()));
      const value = found.size === 1 && !internal && (live || !scoped) ? [...found][0] : "";
      const own = values.filter(([, home]) => scoped || home.contains(document.body));
      const aliases = own.flatMap(([written]) => /^var\(\s*(--[^\s,)]+)/.exec(written)?.[1] ?? []);
      const alias = aliases.findLast((other) => value && styles[0].getPropertyValue(other).trim() === value);
      const channels = /^[\d.]+(%|deg)?([\s,]+[\d.]+%?){2}$/.test(value);
      const text = channels ? `${wrapper ?? (value.endsWith("%") ? "hsl" : "rgb")}(${value})` : value;
      const plain = /currentcolor|url\(|^(inherit|unset|none|normal)$/i.test(text);
      const kind = plain ? undefined : kinds.find((candidate) => CSS.supports(candidate, text));
      return { name, value, alias, scoped, channels, usedIn: [...usedIn], kind, computed: text };
    });
    for (const one of declared) {
      if (!one.kind) continue;
      probe.cssText = `color-scheme:${colorScheme}`;
      probe.setProperty(one.kind, one.computed, "important");
      one.computed = getComputedStyle(document.head).getPropertyValue(one.kind);
    }
    probe.cssText = "";
    return declared;
  }

  /** Takes transitions to their end, and with `animations` those too, so that no colour is read half way. */
  function settle(animations = false) {
    // The end of a transition on an inherited property starts another on the children.
    for (let round = 0, running = true; running && round < 8; round++) {
      running = false;
      for (const animation of [...rulesByRoot.keys()].flatMap((root) => root.getAnimations())) {
        if (animation.playState !== "running" || !(animations || animation instanceof CSSTransition)) continue;
        running = true;
        try {
          animation.finish();
        } catch {
          animation.cancel(); // it has no end
        }
      }
    }
  }

  /** How much lighter the text is than what is behind it: near 1 on a dark page, near -1 on a light one. */
  function darkness() {
    settle();
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const texts = base.allElements().filter((one) => one.childElementCount === 0 && one.textContent?.trim());
    const shown = texts.filter((element) => element.checkVisibility());
    const sample = shown.filter((_, i) => i % Math.ceil(shown.length / 50) === 0);
    /** @param {string[]} layers */
    function lightness(layers) {
      if (!canvas) return 0;
      for (canvas.fillStyle of ["white", ...layers]) canvas.fillRect(0, 0, 1, 1);
      const [r, g, b] = canvas.getImageData(0, 0, 1, 1).data;
      return (r + g + b) / 765;
    }
    let sum = 0;
    for (const element of sample) {
      const layers = [];
      for (let at = /** @type {Element | null} */ (element); at; at = base.parentOf(at)) {
        layers.unshift(getComputedStyle(at).backgroundColor);
      }
      sum += lightness([...layers, getComputedStyle(element).color]) - lightness(layers);
    }
    return sum / (sample.length || 1);
  }

  /** The classes and attributes in selectors that may name a theme, the most styled first. Not `.btn-dark`. */
  function themeSwitches() {
    const pattern = /(html|body|:root)?(?:\.([\w-]+)|\[([\w-]+)(?:[~*|^$]?="([\w -]+)"(?: i)?)?\])/g;
    /** @type {Map<string, {attribute: string, value: string, dark: boolean, weight: number}>} */
    const found = new Map();
    for (const { selector, style } of [...rulesByRoot.values()].flat()) {
      if (!/dark|light|night|theme|scheme|mode\b|skin/i.test(selector)) continue;
      for (const [, onRoot, className, attribute = "class", value = className ?? ""] of selector.matchAll(pattern)) {
        const key = `${attribute}=${value}`;
        const dark = /dark|night/i.test(key) && value !== "false";
        const named = attribute !== "class" || onRoot || /theme|mode|scheme|^(\w\w-)?(dark|light|night)$/i.test(value);
        if (!named || !/dark|light|night|(theme|scheme|mode|skin)=|=theme-|-theme$/i.test(key)) continue;
        // A class that only paints some part of the page, such as one dark section, would paint the root as well.
        const paints = selector === `.${className}` && !/--|color-scheme/.test(style.cssText);
        if (paints && document.querySelector(`body ${selector}`)) continue;
        found.set(key, { attribute, value, dark, weight: (found.get(key)?.weight ?? 0) + style.length });
      }
    }
    return [...found.values()].sort((a, b) => b.weight - a.weight).slice(0, 12);
  }

  /**
   * Tries each switch until one makes the page plainly darker, or lighter, and keeps that one until undo.
   * @param {boolean} dark
   * @returns {string} the switch that worked
   */
  function switchTheme(dark) {
    const switches = themeSwitches();
    const isOn = (/** @type {Element} */ element, /** @type {typeof switches[0]} */ { attribute, value }) =>
      attribute === "class" ? element.classList.contains(value) : element.getAttribute(attribute) === value;
    const before = switches.length > 0 ? darkness() : 0;
    if (dark ? before > 0.4 : before < -0.4) return "";
    const wrappers = document.querySelectorAll("html, body, body > *, body > * > :only-child");
    const hosts = [...wrappers].filter((element, i) => i < 2 || switches.some((one) => isOn(element, one)));
    // A theme's name need not say that it is dark. Last comes no switch at all, with the opposite one taken off.
    const wanted = switches.filter((one) => (dark ? !/light/i.test(one.value) : !one.dark));
    for (const one of [...wanted.filter((one) => one.dark), ...wanted.filter((one) => !one.dark), undefined]) {
      for (const host of hosts.slice(0, 4)) {
        const opposite = switches.filter((other) => other.dark !== dark && isOn(host, other));
        if (one ? isOn(host, one) : opposite.length === 0) continue;
        const old = switches.map(({ attribute }) => ({ attribute, value: host.getAttribute(attribute) }));
        const restore = () => {
          for (const { attribute, value } of old) {
            value === null ? host.removeAttribute(attribute) : host.setAttribute(attribute, value);
          }
        };
        for (const { attribute, value } of opposite) {
          attribute === "class" ? host.classList.remove(value) : host.removeAttribute(attribute);
        }
        if (one?.attribute === "class") host.classList.add(...one.value.trim().split(/ +/));
        else if (one) host.setAttribute(one.attribute, one.value);
        if ((darkness() - before) * (dark ? 1 : -1) > 0.25) {
          base.onUndo(restore);
          if (!one) return "";
          return one.attribute === "class" ? `.${one.value}` : `[${one.attribute}${one.value && `="${one.value}"`}]`;
        }
        restore();
      }
    }
    return "";
  }

  /** Puts a tab of ours at rest in one scheme. @param {boolean} dark */
  async function showScheme(dark) {
    // A fade that a script drives shows only as writes to a style attribute.
    let [stillFrames, until] = [0, performance.now() + 1000];
    const observer = new MutationObserver(() => (stillFrames = 0));
    observer.observe(document, { subtree: true, attributeFilter: ["style"] });
    while (stillFrames++ < 2 && performance.now() < until) await base.nextFrame();
    observer.disconnect();
    settle(true);
    const selector = switchTheme(dark);
    settle(true);
    return selector;
  }

  /** Every link, those in closed menus too, with all that tells what it does. */
  function links() {
    const anchors = base.allElements().filter((one) => one instanceof HTMLAnchorElement && one.href);
    const metas = [...document.querySelectorAll('meta[name="robots" i], meta[name="page-scanner" i]')];
    const all = /** @type {HTMLAnchorElement[]} */ (anchors).map((link) => {
      const parts = [link, ...link.querySelectorAll("*")].slice(0, 20);
      const values = (/** @type {string[]} */ names) =>
        parts.flatMap((part) => names.flatMap((name) => part.getAttribute(name) || []));
      const named = link.ariaLabelledByElements ?? [];
      const texts = [...parts, ...named].map((part) => part.textContent ?? "");
      const labels = new Set([...texts, ...values(["aria-label", "title", "alt"])]);
      return {
        href: link.href,
        labels: [...labels].map((label) => label.trim().slice(0, 200)),
        marks: values(["id", "class", "data-testid", "data-icon"]).join(" "),
        attrs: Object.fromEntries([...link.attributes].map(({ name, value }) => [name, value.slice(0, 500)])),
      };
    });
    return {
      links: all,
      nofollow: metas.some((meta) => /\b(nofollow|none)\b/i.test(meta.getAttribute("content") ?? "")),
    };
  }

  /**
   * The styles that elements of the last reading have now.
   * @param {number[]} indexes
   * @param {string[]} names
   */
  function stylesOf(indexes, names) {
    settle();
    return indexes.map((index) => {
      const style = getComputedStyle(/** @type {Element} */ (read.node(index)));
      return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(name)]));
    });
  }

  /** Where elements of the last reading are now. @param {number[]} indexes */
  const cornersOf = (indexes) =>
    indexes.map((index) => {
      const { left, top } = /** @type {Element} */ (read.node(index)).getBoundingClientRect();
      return { x: Math.round(left + scrollX), y: Math.round(top + scrollY) };
    });

  return { load, showScheme, describe, links, stylesOf, cornersOf };
})();

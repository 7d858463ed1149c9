// Judges a layer: consent banner, chat widget, promotion, or part of the page. It takes two independent signs, from
// the layer's place, controls, words and names, and none that it is content or in use.
// Needs: layers, words

scanner.popups = (() => {
  const { coverage, isShown, signs, summarize } = scanner.layers;
  const { count, has, isUnfamiliar, size } = scanner.words;
  const dialogs = "dialog, [role$=dialog], [aria-modal=true]";

  /**
   * @typedef {object} Popup
   * @property {Element} layer
   * @property {Summary} sum
   * @property {DOMRect} box
   * @property {boolean} modal It stands before the page as a dialog does, not as a fixed pane of an app.
   * @property {boolean} late It came by itself while we were looking.
   */

  /** @param {Summary} sum */
  const labelsOf = (sum) => [...sum.buttons, ...sum.links.map(({ label }) => label)].filter((text) => text.length < 40);
  /** @param {Summary} sum */
  const canClose = (sum) =>
    has("close", sum.names + sum.buttons) || sum.buttons.some((text) => /^[×✕✖xX]?$/.test(text));
  /** @param {DOMRect} box */
  const isBar = (box) => box.width > 0.6 * innerWidth && box.height < innerHeight / 2 && box.bottom > innerHeight - 40;
  /** @param {Element} layer */
  const pageBehind = (layer) => summarize(undefined, (element) => element === layer);
  /** @param {Popup} popup */
  const isAside = ({ layer, sum }) => pageBehind(layer).text.length > sum.text.length;
  /** @param {Summary} sum */
  const isTask = (sum) => has("task", `${sum.buttons} ${sum.prose.slice(0, 20)}`) || sum.buttons.includes("Save");

  /**
   * Where a layer is drawn: one with no size of its own is only an anchor for its children.
   * @param {Element} layer
   * @returns {DOMRect}
   */
  function boxOf(layer) {
    const box = layer.getBoundingClientRect();
    if (box.width * box.height > 0) return box;
    const inner = [...scanner.base.childrenOf(layer)].filter((node) => node instanceof Element).map(boxOf);
    return inner.find(({ width, height }) => width * height > 0) ?? box;
  }

  /**
   * Whether the person opened a layer or is using it.
   * @param {Popup} popup
   */
  function isAskedFor({ layer, sum, late }) {
    if (sum.typed) return true;
    const ids = [layer, ...layer.querySelectorAll(dialogs)].map(({ id }) => id).filter(Boolean);
    const heading = layer.querySelector("h1, h2, h3, h4, h5")?.textContent.toLowerCase() ?? "";
    const mayHaveClicked = navigator.userActivation.hasBeenActive && !late;
    const openers = mayHaveClicked ? "button, [role=button], a[href^='#']" : "[aria-expanded=true]";
    return [...document.querySelectorAll(openers)].some((opener) => {
      if (layer.contains(opener)) return false;
      const targets = [...opener.attributes].filter(({ name }) => /target|controls|href|commandfor|onclick/.test(name));
      if (targets.some(({ value }) => value.split(/[^\w:-]/).some((id) => ids.includes(id)))) return true;
      const label = opener.textContent.trim().toLowerCase();
      if (!mayHaveClicked || size(label) < 6 || opener.closest("form")) return false;
      return (heading.includes(label) || (has("promotion", label) && has("promotion", heading))) && isShown(opener);
    });
  }

  /**
   * @param {Summary} sum
   * @param {DOMRect} box
   */
  function isConsent(sum, box) {
    const named = /cookie|consent|gdpr|\bcmp\b/.test(sum.names);
    // The little button that brings a banner back.
    if (sum.prose === "" && sum.links.length === 0 && box.width < 220 && box.height < 100) return named;
    if (sum.fields.some((type) => type !== "select") || size(sum.prose) < (named ? 5 : 15)) return false;
    const labels = sum.links.length > 4 ? sum.buttons : labelsOf(sum);
    const cookie = has("cookie", sum.buttons.length > 0 ? sum.text : sum.prose);
    const accepts = has("accept", labels.join()) && (sum.buttons.length > 0 || box.width > 300);
    const answers = accepts || (cookie && labels.some((label) => label.length < 16 && has("acknowledge", label)));
    const asks = isUnfamiliar(sum.prose) && size(sum.prose) > 40 && sum.buttons.length > 0 && sum.buttons.length < 6;
    const isNotice = asks || isBar(box) || canClose(sum) || (sum.buttons.length > 0 && box.top > 5 && box.height < 400);
    if (!answers && (!isNotice || isTask(sum) || sum.links.length > 4)) return false;
    // Addresses and class names tend to be English in any language.
    const policy = /privacy|cookie.?policy/i.test(sum.names + sum.links.map(({ href }) => href));
    const shaped = asks && isBar(box) && !/\d/.test(sum.prose) && !scanner.words.knowsCookie();
    // A bakery says "cookie" in its names and in its text alike, so the two make one sign.
    const inPassing = !cookie && !named && has("english", sum.text) ? 1 : 0; // an invitation is accepted too
    return signs(cookie || named, policy || count("privacy", sum.text) > inPassing, answers, asks, shaped) >= 2;
  }

  /** @param {Popup} popup */
  function isChat(popup) {
    const { layer, sum, box } = popup;
    const atSide = Math.min(box.left, innerWidth - box.right) < 110;
    const isLow = innerHeight - box.bottom < 130 || (box.width < 80 && box.top > innerHeight / 3);
    const isSmall = box.width <= 520 && box.height >= 28 && box.height < 0.92 * innerHeight && coverage(layer) < 0.4;
    if (!atSide || !isLow || !isSmall || layer.matches("[role=status], [role=alert], :has(video)")) return false;
    if (sum.links.some(({ href }) => href.startsWith(`${location.href.split("#")[0]}#`))) return false; // contents
    const chat = has("chat", sum.text + sum.names) || sum.links.some(({ href }) => /\/\/(wa|m)\.me\//.test(href));
    const help = has("help", sum.text + sum.names);
    if (sum.fields.length > 0) {
      if (!sum.fields.includes("text") || sum.fields.length > 3 || box.height < 150) return false;
      const converses = sum.fields.length === 1 && size(sum.prose) > 25 && !isTask(sum);
      // With more to read than the page around it, a thread is what the page is for.
      return (chat || help || converses) && isAside(popup);
    }
    if (chat || (help && (sum.frames > 0 || /[?？؟]/.test(sum.text))))
      return sum.links.length < 3 && size(sum.text) < 300;
    // A round button that does not say what it is for, as a back-to-top or a compose button would.
    if (box.width < 48 || box.width > 110 || Math.abs(box.width - box.height) > 12 || /[^\d\s]/.test(sum.text))
      return false;
    const isRound = [layer, ...scanner.base.builtIn(layer, "children")].some(
      (e) => Number.parseFloat(getComputedStyle(e).borderRadius) >= 24,
    );
    const label = sum.buttons.join("") || (layer.getAttribute("aria-label") ?? layer.getAttribute("title") ?? "");
    const isGuest = Number(getComputedStyle(layer).zIndex) > 99999; // A widget outbids any site that it is put in.
    const hasUse = /\b(top|up|scroll|add|fab|menu|theme|cart)\b/.test(sum.names) || layer.matches("a, :has(a)");
    return (isRound || sum.frames > 0) && !hasUse && (label === "" || help || isGuest);
  }

  /** @param {Popup} popup */
  function isPromotion({ layer, sum, box, modal, late }) {
    const isForm = sum.fields.includes("password") || sum.fields.length > 3;
    if (isForm || sum.links.length > 5 || size(sum.text) > 900) return false;
    const wantsEmail = sum.fields.includes("email");
    const refusal = has("refusal", labelsOf(sum).join());
    const leadsOn = sum.links.length === 1 && sum.fields.length === 0;
    const isPane = coverage(layer) > 0.35 && coverage(layer) < 0.95;
    if (!modal && (isPane || !(canClose(sum) || refusal || wantsEmail || (leadsOn && isBar(box))))) return false;
    const words = count("promotion", sum.text);
    const urges =
      words > 1 || sum.fields.length > 0 || labelsOf(sum).some((label) => label.length > 1 && !has("close", label));
    const percent = urges && /\d ?[%％]|[%％] ?\d/.test(sum.text) && !sum.fields.includes("number");
    const isPoster = modal && leadsOn && sum.pictures === 1 && sum.prose === "";
    const found = signs(
      words > 0,
      words > 1,
      percent,
      /newsletter|promo|subscri|paywall|exit intent|\boffer|campaign|interstitial/.test(sum.names),
      refusal,
      wantsEmail || isPoster || (leadsOn && (words > 0 || (percent && modal))),
      (wantsEmail || isPoster) && !navigator.userActivation.hasBeenActive,
      modal && late,
    );
    return found >= (isTask(sum) || layer.querySelector("table, dl, progress") ? 4 : 2);
  }

  /** @param {Popup} popup */
  function classify(popup) {
    const { layer, sum, box, modal } = popup;
    const isPinned = getComputedStyle(layer).position === "fixed";
    // What sticks or is placed within an article, or beside it, is part of it, such as a sample banner.
    const isInset = layer.closest("main, article, [role=main]") || (box.width < 0.6 * innerWidth && !modal);
    if ((sum.long && !modal) || (!isPinned && isInset && !layer.matches("[aria-modal=true]"))) return "";
    const accepts = has("accept", sum.buttons.join());
    if (isConsent(sum, box) && (accepts || modal || coverage(layer) < 0.35)) {
      if (sum.landmark) return accepts && sum.links.length < 4 && isAside(popup) ? "consent" : "";
      return !has("cookie", sum.text + sum.names) && isPromotion(popup) ? "overlays" : "consent";
    }
    const isHeader = sum.links.length > 1 || layer.matches("header, [role=banner], :has(header, h1)");
    if (sum.landmark || (isHeader && box.top < 5 && box.height < 200)) return "";
    if (isPinned && isChat(popup)) return "chat";
    return isPromotion(popup) ? "overlays" : "";
  }

  /**
   * The kind of clutter that a layer is, if any.
   * @param {Element} layer
   * @param {boolean} veiled some layer tints the whole window
   * @param {boolean} late
   */
  function kindOf(layer, veiled, late) {
    const [sum, box] = [scanner.layers.summarizeLayer(layer), boxOf(layer)];
    const isCentral =
      Math.abs(box.left + box.right - innerWidth) < 40 &&
      box.top < innerHeight / 2 &&
      box.bottom > innerHeight / (veiled ? 5 : 3);
    const modal = layer.matches(`${dialogs}, :has(${dialogs})`) || (isCentral && (veiled || coverage(layer) < 0.35));
    const popup = { layer, sum, box, modal, late };
    const kind = classify(popup);
    // With nothing behind it, the layer is the page.
    return kind && !isAskedFor(popup) && !scanner.layers.isEmpty(pageBehind(layer)) ? kind : "";
  }

  /**
   * Whether an element in the flow is a consent notice across the top or the foot of the page.
   * @param {Element} element
   */
  function isConsentStrip(element) {
    const box = element.getBoundingClientRect();
    const atEdge = box.top + scrollY < 120 || box.bottom + scrollY > document.documentElement.scrollHeight - 40;
    if (!atEdge || box.width < 0.6 * innerWidth || box.height < 20 || box.height > innerHeight / 2) return false;
    const isSite =
      element.closest("main, article, [role=main]") || element.matches("header, footer, :has(header, footer, h1)");
    if (isSite) return false;
    const sum = scanner.layers.summarizeLayer(element);
    if (sum.landmark || sum.links.length > 3 || !has("cookie", sum.prose)) return false;
    const buttons = sum.buttons.join();
    return (has("accept", buttons) || has("acknowledge", buttons) || isUnfamiliar(sum.prose)) && isConsent(sum, box);
  }

  return { kindOf, isConsentStrip };
})();

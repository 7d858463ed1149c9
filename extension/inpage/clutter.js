// Hides advertisements, consent banners, chat widgets and unasked-for promotions, until undo. Nothing is clicked.
// Needs: layers, words, challenge, read
//
// A known vendor's element is hidden on sight. Anything else needs two independent signs, from its place, its
// controls, its words or its names, and is left alone at the first sign that it is content or in use.

scanner.clutter = (() => {
  const { setStyles, parentOf, frameId, onUndo } = scanner.base;
  const { walk, floats, closest, coverage, isShown, signs, summarize, summarizeLayer } = scanner.layers;
  const { count, has, isAdLabel, isUnfamiliar, size } = scanner.words;

  /** @type {(hosts: string) => string} */
  const framesFrom = (hosts) => hosts.replace(/\S+/g, 'iframe[src*="$&"],').slice(0, -1);
  const vendors = Object.entries({
    consent: `#onetrust-consent-sdk, #CybotCookiebotDialog, #CookiebotWidget, #usercentrics-root, #usercentrics-cmp-ui,
      #didomi-host, .qc-cmp2-container, [id^=sp_message_container], #truste-consent-track, .truste_box_overlay,
      .fc-consent-root, .osano-cm-window, #iubenda-cs-banner, .cky-consent-container, #cmplz-cookiebanner-container,
      #cmpwrapper, #cmpbox, #axeptio_overlay, #tarteaucitronRoot, #BorlabsCookieBox, #cookiescript_injected,
      #hs-eu-cookie-confirmation, #shopify-pc__banner, #transcend-consent-manager, #cc-main, .cc-window, .cc-revoke`,
    chat: `#intercom-container, .intercom-lightweight-app, #hubspot-messages-iframe-container, .crisp-client,
      [id^=drift-frame], #drift-widget-container, #tidio-chat, #chat-widget-container, #fc_frame, #beacon-container,
      .woot-widget-holder, .woot--bubble-holder, iframe#launcher, iframe#webWidget, .zsiq_floatmain, jdiv,
      .fb-customerchat, #gorgias-chat-container, #olark-wrapper, .embeddedServiceHelpButton, ${framesFrom("tawk.to/")}`,
    overlays: `.klaviyo-form[role=dialog], #privy-container, .om-holder, #onesignal-slidedown-container, .smartbanner,
      #attentive_overlay, .mc-modal, .leadinModal, #branch-banner-iframe, #credential_picker_container`,
    ads: `ins.adsbygoogle, [id^=div-gpt-ad], [id^=google_ads_iframe], [data-ad-slot], [data-ad-unit], [data-google-query-id], amp-ad,
      [id^=taboola-], .OUTBRAIN, #carbonads, [data-ea-publisher], [id^=yandex_rtb], ${framesFrom(`doubleclick.net/
      googlesyndication.com/ amazon-adsystem.com/ adnxs.com/ criteo.com/ taboola.com/ outbrain.com/ adform.net/`)}`,
  });
  const anyVendor = vendors.map(([, selector]) => selector).join();
  const adName = /(^|[\s_-])(ads?|advert\w*|ads?(slot|unit|box|banner|container)|sponsored|dfp)([\s_-]|$)/i;
  const adSlotName = /\b(ads? ?(slot|unit|box|banner|container|wrapper)|banner ad|advertisement)\b/;
  /** The sizes in which advertisements are sold. */
  const adSizes = new Set(
    "300x250 336x280 728x90 970x90 970x250 468x60 320x50 320x100 300x50 300x600 160x600 120x600 300x1050".split(" "),
  );

  /** @type {Map<Element, string>} What is hidden, with the kind that it counts as, if any. */
  const hidden = new Map();
  /** @type {Set<Element> | undefined} The layers on screen at the first look. Later ones came by themselves. */
  let firstSeen;
  /** @type {Element[]} The frames and the layers that the last look found. */
  let frames = [];
  /** @type {Element[]} */
  let layers = [];

  /** @type {(outer: Element, inner: Element) => boolean} */
  const holds = (outer, inner) => closest(inner, (element) => element === outer) !== null;
  /** @param {Element} element */
  const isGone = (element) => closest(element, (ancestor) => hidden.has(ancestor)) !== null;
  /** @param {Summary} sum */
  const isEmpty = (sum) => sum.text === "" && sum.pictures + sum.frames + sum.fields.length === 0;
  /** @param {CSSStyleDeclaration} style */
  const tints = (style) =>
    /[,/] 0\.\d+\)/.test(style.backgroundColor) || Number(style.opacity) < 1 || style.backdropFilter !== "none";
  /** @param {Summary} sum */
  const labelsOf = (sum) => [...sum.buttons, ...sum.links.map(({ label }) => label)].filter((text) => text.length < 40);
  /** @param {Summary} sum */
  const canClose = (sum) =>
    has("close", sum.names + sum.buttons) || sum.buttons.some((label) => /^[×✕✖xX]?$/.test(label));
  const dialogs = "dialog, [role$=dialog], [aria-modal=true]";

  /**
   * Whether a layer stands before the page as a dialog does. A fixed pane of an app does not.
   * @param {Element} layer
   */
  function isModal(layer) {
    if (layer.matches(dialogs) || layer.querySelector(dialogs)) return true;
    const { left, right, top, bottom } = boxOf(layer);
    const isCentral = Math.abs(left + right - innerWidth) < 40 && top < innerHeight / 2 && bottom > innerHeight / 3;
    const isVeil = (/** @type {Element} */ other) => tints(getComputedStyle(other)) && coverage(other) > 0.9;
    return isCentral && (coverage(layer) < 0.35 || layers.some(isVeil));
  }

  /**
   * Whether the person opened a layer or is using it.
   * @param {Element} layer
   * @param {Summary} sum
   */
  function isAskedFor(layer, sum) {
    if (sum.typed) return true;
    const ids = [layer, ...layer.querySelectorAll(dialogs)].map(({ id }) => id).filter(Boolean);
    const heading = layer.querySelector("h1, h2, h3, h4, h5")?.textContent.toLowerCase() ?? "";
    const mayHaveClicked = navigator.userActivation.hasBeenActive && firstSeen?.has(layer);
    const openers = mayHaveClicked ? "button, [role=button], a[href^='#']" : "[aria-expanded=true]";
    return [...document.querySelectorAll(openers)].some((opener) => {
      if (layer.contains(opener)) return false;
      const targets = [...opener.attributes].filter(({ name }) => /target|controls|href|commandfor/.test(name));
      if (targets.some(({ value }) => ids.includes(value.replace("#", "")))) return true;
      const label = opener.textContent.trim().toLowerCase();
      const echoes = heading.includes(label) || (has("promotion", label) && has("promotion", heading));
      return (
        mayHaveClicked && size(label) > 5 && echoes && isShown(opener) && !closest(opener, (e) => e.matches("form"))
      );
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
    if (sum.fields.some((type) => type !== "select") || size(sum.prose) < 15) return false;
    const labels = labelsOf(sum).join();
    const cookie = has("cookie", sum.text);
    // Addresses and class names tend to be English in any language.
    const policy = /privacy|cookie.?policy/i.test(sum.names + sum.links.map(({ href }) => href));
    const accepts = has("accept", sum.links.length > 4 ? sum.buttons.join() : labels) && labels.length < 400;
    const answers = (accepts && (sum.buttons.length > 0 || box.width > 300)) || (cookie && has("acknowledge", labels));
    const asks = isUnfamiliar(sum.prose) && size(sum.prose) > 50 && sum.buttons.length > 0 && sum.buttons.length < 6;
    const isBar = box.width > 0.6 * innerWidth && box.height < innerHeight / 2 && box.bottom > innerHeight - 40;
    if (!answers) {
      const isNotice = asks || (sum.buttons.length > 0 && box.top > 5 && box.height < 400) || isBar || canClose(sum);
      if (!isNotice || has("task", sum.buttons.join()) || sum.links.length > 4) return false;
    }
    // A bakery says "cookie" in its names and in its text alike, so the two make one sign.
    const privacy = policy || has("privacy", sum.text);
    return signs(cookie || named, privacy, answers, asks, asks && isBar && !/\d/.test(sum.prose)) >= 2;
  }

  /**
   * @param {Element} layer
   * @param {Summary} sum
   * @param {DOMRect} box
   */
  function isChat(layer, sum, box) {
    const atSide = Math.min(box.left, innerWidth - box.right) < 110;
    const isLow = innerHeight - box.bottom < 130 || (box.width < 80 && box.top > innerHeight / 3);
    const isSmall = box.width <= 520 && box.height >= 28 && box.height < 0.92 * innerHeight && coverage(layer) < 0.4;
    if (!atSide || !isLow || !isSmall || layer.matches("[role=status], [role=alert], :has(video)")) return false;
    const chat = has("chat", sum.text + sum.names) || sum.links.some(({ href }) => /\/\/(wa|m)\.me\//.test(href));
    const help = has("help", sum.text + sum.names);
    if (sum.fields.length > 0) {
      const composes = sum.fields.includes("text") && sum.fields.length < 4 && box.height > 150;
      // With more to read than the page around it, a thread is what the page is for.
      const isAside = summarize(undefined, (element) => element === layer).text.length > sum.text.length;
      const sends = /\b(message|send)\b/i.test(sum.names + sum.buttons) && sum.fields.length === 1;
      return composes && isAside && (chat || help || sends || isUnfamiliar(sum.text));
    }
    const offers = chat || (help && (sum.frames > 0 || /[?？؟]/.test(sum.text)));
    if (offers) return sum.links.length < 3 && size(sum.text) < 300;
    // A round button that does not say what it is for, as a back-to-top or a compose button would.
    const isRound = [layer, ...layer.children].some((e) => Number.parseFloat(getComputedStyle(e).borderRadius) >= 24);
    const label = sum.buttons.join("") || (layer.getAttribute("aria-label") ?? layer.getAttribute("title") ?? "");
    const hasUse = /\b(top|up|scroll|add|fab|menu|theme|cart)\b/.test(sum.names) || (label !== "" && !help);
    const isButton = box.width >= 48 && box.width <= 110 && Math.abs(box.width - box.height) < 12;
    return isButton && (isRound || sum.frames > 0) && !hasUse && sum.links.length === 0 && !/[^\d\s]/.test(sum.text);
  }

  /**
   * @param {Element} layer
   * @param {Summary} sum
   */
  function isPromotion(layer, sum) {
    const isForm = sum.fields.includes("password") || sum.fields.length > 3;
    if (isForm || sum.links.length > 5 || size(sum.text) > 900) return false;
    const wantsEmail = sum.fields.includes("email");
    const refusal = has("refusal", labelsOf(sum).join());
    const modal = isModal(layer);
    const isPane = coverage(layer) > 0.35 && coverage(layer) < 0.95;
    if (!modal && (isPane || !(canClose(sum) || refusal || wantsEmail))) return false;
    const words = count("promotion", sum.text);
    const isPoster = modal && sum.pictures === 1 && sum.links.length === 1 && sum.prose === "";
    const found = signs(
      words > 0,
      words > 1,
      /\d ?[%％]|[%％] ?\d/.test(sum.text) && !sum.fields.includes("number"),
      /newsletter|promo|subscri|paywall|exit intent|\boffer|campaign|interstitial/.test(sum.names),
      refusal,
      wantsEmail || isPoster,
      (wantsEmail || isPoster) && !navigator.userActivation.hasBeenActive,
      modal && !firstSeen?.has(layer),
    );
    const isTask = sum.buttons.some((label) => has("task", label) || /^save$/i.test(label));
    return found >= (isTask || layer.querySelector("table, dl, progress") ? 4 : 2);
  }

  /**
   * Whether a box is an advertisement. A class called "ad" is one sign only: classified listings use it too.
   * @param {Element} slot
   */
  function isAd(slot) {
    if (slot.closest("figure") || slot.querySelector("h1, figcaption, [allowfullscreen], video[controls]"))
      return false;
    const sum = summarize(slot);
    if (sum.long || sum.landmark || size(sum.text) > 300 || sum.fields.length > 0 || sum.links.length > 6) return false;
    if (slot.getBoundingClientRect().height < 40 && isAdLabel(sum.text)) return false; // The label goes with its slot.
    const parts = [slot, ...slot.querySelectorAll("*")].filter((part) => part.checkVisibility());
    const isListing = [slot.previousElementSibling, slot.nextElementSibling].some(
      (e) => slot.className !== "" && e?.className === slot.className,
    );
    const named =
      parts.some((part) => adName.test(`${part.id} ${part.getAttribute("class")}`)) && !(isListing && sum.text);
    const spoken = parts.flatMap((part) => ["aria-label", "title", "alt"].map((name) => part.getAttribute(name) ?? ""));
    const written = [...spoken, getComputedStyle(slot, "::before").content].some(isAdLabel);
    const labelled = written || parts.some(isLabel) || isLabel(slot.previousElementSibling);
    const sized = parts.some((part) => {
      const { width, height } = part.getBoundingClientRect();
      return (
        adSizes.has(`${part.clientWidth}x${part.clientHeight}`) ||
        adSizes.has(`${Math.round(width)}x${Math.round(height)}`)
      );
    });
    const leaves = sum.links.length > 0 && sum.links.every(({ href }) => URL.parse(href)?.host !== location.host);
    const paid = parts.some((part) => part.matches("[rel~=sponsored]")) && sum.pictures > 0;
    const isFrame = parts.some((part) => part.matches("iframe") && (named || labelled || isAnonymous(part)));
    const isBanner = sum.pictures > 0 && sum.prose === "" && !/\.(jpe?g|png|webp)$/.test(sum.links[0]?.href ?? "");
    const foreign = isFrame || (leaves && (isBanner || named || labelled));
    return signs(named, named && adSlotName.test(sum.names), labelled, sized, foreign, paid) >= 2;
  }

  /**
   * Whether a frame comes from another site and does not say what it shows, as a map or a player would.
   * @param {Element} frame
   */
  const isAnonymous = (frame) =>
    !frame.getAttribute("title") && !(/** @type {HTMLIFrameElement} */ (frame).contentDocument);

  /**
   * Whether an element is the small print that marks an advertisement.
   * @param {Element | null} element
   */
  function isLabel(element) {
    const text = element?.firstChild;
    if (!element || !(text instanceof Text) || text.length > 60 || !isAdLabel(text.data.trim())) return false;
    return (
      !element.closest("a, button, td, th, dt, code, h1, h2, h3") &&
      (!text.nextSibling || element.matches("div, aside"))
    );
  }

  /**
   * Widens an element to the wrappers that hold nothing else but an advertisement's label or close button.
   * @param {Element} element
   */
  function slotOf(element) {
    for (let parent = parentOf(element); parent && !parent.matches("body, main, td"); parent = parentOf(element)) {
      if (parent.childElementCount > 4) break;
      const rest = summarize(parent, (child) => child === element);
      const isBare = rest.pictures + rest.frames + rest.links.length + rest.fields.length === 0;
      if (!isBare || rest.buttons.join("").length > 8 || (rest.prose !== "" && !isAdLabel(rest.prose.trim()))) break;
      if (parent.clientHeight > element.getBoundingClientRect().height + 200) break;
      element = parent;
    }
    return element;
  }

  /**
   * The kind of clutter that a layer is, if any.
   * @param {Element} layer
   */
  function kindOf(layer) {
    const sum = summarizeLayer(layer);
    if (sum.landmark || (sum.long && !isModal(layer))) return "";
    const box = boxOf(layer);
    const isPinned = getComputedStyle(layer).position === "fixed";
    // What sticks or is placed within an article is part of it, such as a sample banner.
    if (!isPinned && layer.closest("main, article, [role=main]") && !layer.matches("[aria-modal=true]")) return "";
    const isHeader = box.top < 5 && box.height < 200 && layer.matches("header, [role=banner], :has(header, h1)");
    let kind = "";
    if (isConsent(sum, box) && (coverage(layer) < 0.35 || isModal(layer) || has("accept", sum.buttons.join())))
      kind = "consent";
    else if (isHeader) return "";
    else if (isPinned && isAd(layer)) kind = "ads";
    else if (isPinned && isChat(layer, sum, box)) kind = "chat";
    else if (isPromotion(layer, sum)) kind = "overlays";
    if (!kind || scanner.challenge.isCheck(layer, sum) || isAskedFor(layer, sum)) return "";
    // With nothing behind it, the layer is the page.
    return isEmpty(summarize(undefined, (element) => element === layer)) ? "" : kind;
  }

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
   * Whether an element in the flow is a consent notice across the top or the foot of the page.
   * @param {Element} element
   */
  function isConsentStrip(element) {
    const box = element.getBoundingClientRect();
    const atEdge = box.top + scrollY < 120 || box.bottom + scrollY > document.documentElement.scrollHeight - 40;
    if (!atEdge || box.width < 0.6 * innerWidth || box.height < 20 || box.height > innerHeight / 2) return false;
    if (element.closest("main, article, [role=main]") || element.matches("header, footer, :has(header, footer, h1)"))
      return false;
    const sum = summarizeLayer(element);
    const answers = has("accept", sum.buttons.join()) || has("acknowledge", sum.buttons.join());
    const isSolid = !sum.landmark && sum.links.length < 4 && (answers || isUnfamiliar(sum.prose));
    return isSolid && has("cookie", sum.prose) && isConsent(sum, box) && !scanner.challenge.isCheck(element, sum);
  }

  /**
   * @param {Element} element
   * @param {string} kind
   */
  function conceal(element, kind) {
    const parent = parentOf(element);
    // Taking a cell out of a grid would move the content into its column.
    const isCell = parent && !floats(element) && getComputedStyle(parent).gridTemplateColumns.includes(" ");
    const parts = [element, ...scanner.base.allElements(element).slice(0, 300)];
    const seen = parts.some((part) => {
      const { width, height } = part.getBoundingClientRect();
      const onScreen = coverage(part) > 0 || !closest(part, floats);
      return width * height > 1 && ((onScreen && isShown(part)) || part.getAnimations().length > 0);
    });
    hidden.set(element, hidden.get(element) || (seen ? kind : ""));
    scanner.read.omit(element);
    setStyles(element, isCell ? { visibility: "hidden", opacity: "0" } : { display: "none" });
  }

  /**
   * Takes away the backdrops, blur and scroll locks of what was hidden, unless a dialog that stays still needs them.
   */
  function release() {
    const left = layers.filter((layer) => !isGone(layer) && isShown(layer));
    const veils = left.filter((layer) => isEmpty(summarize(layer)));
    const front = closest(scanner.layers.topAt(), floats);
    const isDialog = (/** @type {Element} */ layer) => {
      if (veils.includes(layer)) return false;
      if (layer.matches(":modal, [aria-modal=true]")) return true;
      // The layer in front may also be an app's shell, which has no tint and fills much of the window.
      return layer === front && (coverage(layer) < 0.6 || tints(getComputedStyle(layer)));
    };
    /** @type {Set<Element>} */
    const holders = new Set();
    for (const element of hidden.keys()) for (let e = parentOf(element); e; e = parentOf(e)) holders.add(e);
    for (const veil of veils) if (holders.has(veil)) conceal(veil, "");
    if (left.some(isDialog)) return;
    for (const veil of veils) {
      const style = getComputedStyle(veil);
      const inFront =
        (veil === front && tints(style)) || (Number(style.zIndex) > 9 && style.backgroundImage === "none");
      if (inFront && coverage(veil) > 0.9) conceal(veil, "");
    }
    for (const holder of holders) {
      for (const pseudo of ["before", "after"]) {
        const style = getComputedStyle(holder, `::${pseudo}`);
        if (style.position !== "fixed" || style.display === "none" || !(Number(style.zIndex) > 0 && tints(style)))
          continue;
        setStyles(holder, { [`--no-${pseudo}`]: "1" });
        const root = /** @type {Document | ShadowRoot} */ (holder.getRootNode());
        scanner.base.addSheet(`[style*="--no-${pseudo}"]::${pseudo} { display: none !important }`, root);
      }
    }
    unlock(document.documentElement, getComputedStyle(document.documentElement));
    walk((element, style, depth) => {
      if (depth > 3) return false;
      const isPart = depth < 2 || element.clientHeight > innerHeight / 3 || element.matches("header, nav, footer");
      if (isPart && style.filter.includes("blur") && element.textContent.trim()) setStyles(element, { filter: "none" });
      if (element.clientWidth > 0.9 * innerWidth && element.clientHeight > 0.9 * innerHeight) unlock(element, style);
    });
  }

  /**
   * Lets a page-sized element show what it cuts off. An app's shell, whose panes scroll, cuts off nothing.
   * @param {Element} element
   * @param {CSSStyleDeclaration} style
   */
  function unlock(element, style) {
    const isRoot = element === document.body || element === document.documentElement;
    const isTall = Math.max(element.scrollHeight, isRoot ? document.body.scrollHeight : 0) > innerHeight + 1;
    if (!isTall || (!isRoot && document.documentElement.scrollHeight > innerHeight + 1)) return;
    if (isRoot && style.position === "fixed") setStyles(element, { position: "static" });
    if (!/hidden|clip/.test(style.overflowY)) return;
    setStyles(element, { "overflow-x": "visible", "overflow-y": "visible" });
  }

  /**
   * Gathers, in one walk, the elements worth judging.
   * @param {boolean} withAds
   */
  function gather(withAds) {
    /** @type {Element[][]} */
    const [known, strips, slots, labels] = [[], [], [], []];
    [frames, layers] = [[], []];
    /** @param {Document | ShadowRoot} root */
    const query = (root) => {
      for (const element of root.querySelectorAll(anyVendor)) known.push(element);
      for (const frame of root.querySelectorAll("iframe")) frames.push(frame);
      for (const picture of withAds ? root.querySelectorAll("a img") : []) {
        if (picture.clientWidth >= 120) slots.push(picture.closest("a") ?? picture);
      }
    };
    query(document);
    walk((element, style, depth) => {
      const shadow = scanner.base.shadowOf(element);
      if (shadow) query(shadow);
      if (floats(element, style)) layers.push(element);
      else if (depth > 0 && depth < 4 && strips.length < 2000) strips.push(element);
      if (withAds && adName.test(`${element.id} ${element.getAttribute("class")}`)) slots.push(element);
      if (withAds && isLabel(element)) labels.push(element);
    });
    return { known, strips, slots: withAds ? [...slots, ...frames] : [], labels };
  }

  /**
   * Hides the given kinds. Call it again for what arrives later: the counts are of all that is hidden so far.
   * @param {string[]} kinds
   */
  function hide(kinds) {
    const { known, strips, slots, labels } = gather(kinds.includes("ads"));
    if (!firstSeen) {
      firstSeen = new Set(layers.filter((layer) => isShown(layer) && coverage(layer) > 0));
      onUndo(() => {
        firstSeen = undefined;
        hidden.clear();
      });
    }
    // The page may have shown again what an earlier call hid.
    for (const [element, kind] of hidden)
      if (element.checkVisibility({ opacityProperty: true })) conceal(element, kind);

    /** @type {Element[]} Clutter of a kind that was not asked for, whose parts are not to be judged again. */
    const spared = [];
    /** @param {Element} element */
    const isOpen = (element) => !isGone(element) && !spared.some((other) => holds(other, element));
    /** @type {(elements: Element[], judge: (element: Element) => string) => void} */
    const sweep = (elements, judge) => {
      for (const element of elements) {
        const kind = isOpen(element) ? judge(element) : "";
        if (kinds.includes(kind)) conceal(kind === "ads" ? slotOf(element) : element, kind);
        else if (kind) spared.push(element);
      }
    };
    sweep(known, (element) => {
      const kind = vendors.find(([, selector]) => element.matches(selector))?.[0] ?? "";
      // A site may use one of these names for something of its own, which would not float.
      return kind === "ads" || layers.some((layer) => holds(element, layer)) ? kind : "";
    });
    sweep(layers, kindOf);
    sweep(strips, (element) => (isConsentStrip(element) ? "consent" : ""));
    /** @param {Element} slot */
    const adOrNot = (slot) => (!slot.matches("body, main") && isAd(slotOf(slot)) ? "ads" : "");
    sweep(slots, adOrNot);
    for (const label of labels) {
      const next = label.nextElementSibling ?? label;
      const isOuter = next === label || !label.previousElementSibling;
      if (!hidden.has(next)) sweep([label, (isOuter && parentOf(label)) || label, next], adOrNot);
      if (hidden.has(next) && isOpen(label)) conceal(label, "");
    }
    const wasInTheWay = (/** @type {[Element, string]} */ [element, kind]) =>
      kind === "consent" || kind === "overlays" || (kind === "ads" && layers.includes(element));
    if ([...hidden].some(wasInTheWay)) release();

    frames = frames.filter((frame) => frame.clientHeight > 30 && isShown(frame) && isOpen(frame));
    const counts = Object.fromEntries(kinds.map((kind) => [kind, 0]));
    for (const kind of hidden.values()) if (kind in counts) counts[kind]++;
    return { counts, frames: frames.some((frame) => isFloating(frame) || isLarge(frame)), sealed: isSealed(strips) };
  }

  /**
   * Whether something floats in a closed shadow root: its host then answers for a point that lies outside it.
   * @param {Element[]} hosts
   */
  function isSealed(hosts) {
    const empty = hosts.filter((host) => !host.firstElementChild && !scanner.base.shadowOf(host) && !host.clientHeight);
    if (!empty.some((host) => /^div$|-/.test(host.localName))) return false;
    const [x, y] = [50 / innerWidth, 50 / innerHeight];
    const points = [
      [0.5, 0.5],
      [0.5, y / 2],
      [0.5, 1 - y / 2],
      [x, 1 - y],
      [1 - x, 1 - y],
    ];
    return points.some((point) => empty.includes(scanner.layers.topAt(...point) ?? document.body));
  }

  /** @param {Element} frame */
  const isFloating = (frame) => closest(frame, floats) !== null;
  /** @param {Element} frame */
  const isLarge = (frame) => frame.clientWidth >= 400 && frame.clientHeight >= 250;

  return {
    hide,
    /** The ids of the frames that the last hide left: those that may be clutter, and those that may hold some. */
    floatingFrames: () => frames.filter(isFloating).map(frameId),
    largeFrames: () => frames.filter(isLarge).map(frameId),
  };
})();

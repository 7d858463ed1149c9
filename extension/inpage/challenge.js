// Tells which human checks block a page. It only looks: a check is for the person to pass.
// Needs: layers, words

scanner.challenge = (() => {
  const { allElements, parentOf, frameId } = scanner.base;
  const { closest, coverage, floats, isShown, signs, summarize, summarizeLayer } = scanner.layers;
  const { has, isUnfamiliar, size } = scanner.words;

  /** Each vendor's widget, its pop-up puzzle, and the field that holds a token once it is solved. */
  const vendors = [
    {
      type: "recaptcha",
      widget: `.g-recaptcha:not(button, input, a), iframe[src*="recaptcha/"]:not([src*="/bframe"]),
        iframe[title="reCAPTCHA" i]`,
      puzzle: `iframe[src*="recaptcha/"][src*="/bframe"], iframe[title^="recaptcha challenge" i]`,
      answer: `[name^="g-recaptcha-response"]`,
    },
    {
      type: "hcaptcha",
      widget: `.h-captcha:not(button, input, a), h-captcha, iframe[src*="hcaptcha"],
        iframe[data-hcaptcha-widget-id], iframe[title*="hCaptcha"]`,
      puzzle: `iframe[src*="hcaptcha"][src*="frame=challenge"]`,
      answer: `[name="h-captcha-response"]`,
    },
    {
      // The real frame is in a closed shadow root, so the answer field stands in for it.
      type: "turnstile",
      widget: `.cf-turnstile, iframe[src*="challenges.cloudflare.com"], iframe[src*="/turnstile/"],
        iframe[id^="cf-chl-widget"], input[name="cf-turnstile-response"]`,
      puzzle: ":not(*)",
      answer: `[name="cf-turnstile-response"]`,
    },
  ];
  const anyWidget = vendors.map(({ widget, puzzle }) => `${widget}, ${puzzle}`).join();
  const passive = `.grecaptcha-badge, [data-size="invisible"], [size="invisible"], [src*="size=invisible"], [src*="checkbox-invisible"]`;
  /** @type {Element[]} The frames that the last detect found worth a look of their own. */
  let openFrames = [];

  /** @param {Element} element */
  const isFixed = (element) => element !== document.body && getComputedStyle(element).position === "fixed";

  /** @param {Element} element */
  const isFurniture = (element) => element.matches("nav, header, footer, aside");

  /** @param {string} text What a page says itself, without what it quotes. */
  const unquoted = (text) => text.replace(/["“„«][^"“”„«»]{1,200}["”“»]/g, " ");

  const firstHeading = (root = /** @type {ParentNode} */ (document)) =>
    root.querySelector("h1, h2, [role=heading]")?.textContent.trim() ?? "";

  /**
   * Whether a widget is there to be solved.
   * @param {Element} element
   * @param {string} answer
   */
  function isPending(element, answer) {
    const widget = element.localName === "input" ? (parentOf(element) ?? element) : element;
    if (widget.closest(passive) || widget.querySelector(passive) || !isShown(widget)) return false;
    // An empty container is one that the vendor's script has yet to fill.
    const awaited = widget.matches("div:not(:has(*), [data-appearance=interaction-only], [data-appearance=execute])");
    if (!awaited && widget.getBoundingClientRect().height < 20) return false;
    if (widget.getAttribute("data-hcaptcha-response")) return false;
    const field = closest(widget, (holder) => holder.querySelector(answer) !== null)?.querySelector(answer);
    return !(/** @type {HTMLInputElement | undefined} */ (field)?.value);
  }

  /**
   * Whether a widget stands in the way. One under an article's comment form does not, until that form is in use.
   * @param {Element} widget
   */
  function blocks(widget) {
    const layer = closest(widget, floats);
    if (layer && closest(scanner.layers.topAt(), floats) && size(summarize(layer).prose) < 900) return true;
    const form = widget.closest("form");
    if (form && summarize(form).typed) return true;
    const rest = summarize(undefined, (element) => element === form || isFurniture(element));
    if (widget.closest("footer, aside") && size(rest.text) > 100) return false;
    const besideArticle = document.querySelector("article")?.contains(widget) === false;
    return size(rest.prose) < (coverage(widget) > 0 && !besideArticle ? 1500 : 400);
  }

  /** @param {Summary} page */
  function isCloudflare(page) {
    const scripts = [...document.scripts].map((script) => script.src || script.text.slice(0, 2000)).join();
    const ids = `#challenge-form, #challenge-running, #challenge-stage, #challenge-error-text, #cf-challenge-running,
      #cf-please-wait, .cf-browser-verification, form[action*=__cf_chl]`;
    const text = unquoted(page.text);
    const title = /^(just a moment|attention required|checking your browser( before .*)?)\W*(cloudflare)?$/i;
    const ray = /ray id\W*[\da-f]*\d/i.test(text);
    const marks =
      document.querySelectorAll(ids).length + signs(title.test(document.title) || title.test(firstHeading()), ray);
    const says = [
      /checking (if|your)|verify(ing)? (that )?you are (a )?human|security of your connection/i,
      /security (check|verification)|enable javascript and cookies/i,
    ].some((phrase) => phrase.test(text));
    const named = /cloudflare/i.test(document.title + text) && !ray;
    return (
      /_cf_chl_opt|\/orchestrate\/(chl_|managed|jsch|captcha)/.test(scripts) ||
      (marks > 0 && marks + signs(named, says) >= 2)
    );
  }

  const onGoogle = () => /(^|\.)(google(\.com?)?\.[a-z]+|youtube\.com)$/.test(location.hostname);

  /** @param {Summary} page */
  function isGoogleSorry(page) {
    const atSorry = /^\/sorry(\/|$)/.test(location.pathname);
    const form = document.querySelector(`form#captcha-form, form[action*="/sorry/"]`) !== null;
    const text = unquoted(page.text);
    const says = /unusual traffic from your|sending automated queries/i.test(text);
    const itself = /our systems have detected/i.test(text) || /^(https?:|sorry)/i.test(document.title);
    return signs(atSorry, form, says, atSorry && onGoogle(), says && itself) >= 2;
  }

  /**
   * @param {Element} element a page's body, or a layer that covers it
   * @param {Summary} sum
   */
  function isGoogleConsent(element, sum) {
    if (onGoogle() && location.hostname.startsWith("consent.")) return true;
    const form = `form[action*="consent.google."], form[action*="consent.youtube."], input[name=set_eom]`;
    if (element.querySelector(form)) return true;
    const heading = firstHeading(element) || sum.text.slice(0, 50);
    // Many a cookie banner names Google as a partner; only a page of its own may leave the name out of the heading.
    const isAlone = element === document.body && has("googleConsent", document.title);
    const titled = has("googleConsent", heading) && /google|youtube/i.test(isAlone ? sum.text + sum.names : heading);
    const ownDialog = onGoogle() && element !== document.body && has("cookie", sum.prose);
    return (titled || ownDialog) && has("accept", sum.buttons.join());
  }

  /**
   * Whether a page or a dialog asks for the visitor's age, and offers a way to answer.
   * @param {Summary} sum
   * @param {boolean} isDialog
   */
  function isAgeGate(sum, isDialog) {
    const labels = [...sum.buttons, ...sum.links.map((link) => link.label)].filter((label) => label.length < 60);
    const personal = sum.fields.length > 0 && /\b(name|phone|address)\b/i.test(sum.text);
    const isSignUp = personal || sum.fields.some((type) => /email|password/.test(type)) || sum.fields.length > 4;
    if (sum.long || isSignUp || labels.length === 0 || sum.links.length > 10) return false;
    const declares = labels.some((label) => /\b(18|21)\b/.test(label) && has("enter", label));
    if (!isDialog && !declares && size(sum.prose) >= 600) return false;
    const mentions = sum.text.match(/.{0,16}(?<![\d$€£.,:])(1[689]|2[01])(?![\d%]|[.,:]\d).{0,16}/g) ?? [];
    const unfamiliar = isUnfamiliar(sum.text) && /[?？؟]/.test(sum.prose);
    const age = mentions.some((near) => unfamiliar || /\d\+|at least/i.test(near) || has("age", near));
    const asks = has("ageCheck", sum.text) || (age && /\bconfirm (that )?you\b/i.test(sum.text));
    const named = /\bage ?(gate|verif|check|confirm)/.test(sum.names);
    const birth = sum.fields.length > 0 && (has("birth", sum.text + sum.names) || sum.fields.includes("date"));
    const sells = has("promotion", sum.text) || has("refusal", sum.text);
    if (!(age || named || birth || has("age", sum.text)) || (sells && !asks && !named)) return false;
    const answers = labels.some((label) => has("enter", label) || /\b(18|21)\b/.test(label));
    if (answers || birth || (unfamiliar && labels.length === 2)) return age || asks || named;
    const goesOn = isDialog || labels.some((label) => /^(continue|confirm|proceed|verify|(i )?agree)\b/i.test(label));
    return goesOn && signs(age, asks, named, /\bage[ -](verif|check|restrict)/i.test(sum.text)) >= 2;
  }

  /** The layers on screen, if one of them is in front of the middle of the window. */
  function coveringLayers() {
    /** @type {Element[]} */
    const layers = [];
    if (!closest(scanner.layers.topAt(), floats)) return layers;
    scanner.layers.walk((element, style) => {
      if (floats(element, style) && coverage(element) > 0.005 && isShown(element)) layers.push(element);
    });
    return layers;
  }

  /** The checks that block this document, and whether its frames need a look too. */
  function detect() {
    const found = new Set();
    // A page that is a check and nothing else is short, so a long one need not be read.
    const page = document.body && document.documentElement.scrollHeight < 3 * innerHeight ? summarize() : undefined;
    const prose = page && !page.long ? size(page.prose) : Number.POSITIVE_INFINITY;
    if (page) {
      if (prose < 1800 && isCloudflare(page)) found.add("cloudflare");
      if (prose < 1800 && isGoogleSorry(page)) found.add("google_sorry");
      if (prose < 3000 && isGoogleConsent(document.body, page)) found.add("google_consent");
      if (prose < 2500 && isAgeGate(summarize(undefined, isFurniture), false)) found.add("age_gate");
    }
    const layers = coveringLayers();
    for (const layer of layers) {
      const sum = summarizeLayer(layer);
      if (isGoogleConsent(layer, sum)) found.add("google_consent");
      if (isAgeGate(sum, !sum.landmark)) found.add("age_gate");
    }
    // Searching every shadow root is too slow for each long page; on those, only a layer can hold what blocks.
    const roots = prose > 1500 ? layers.filter((layer) => !summarize(layer).long) : [document];
    const selector = "iframe, h-captcha, .g-recaptcha, .h-captcha, .cf-turnstile, input[name=cf-turnstile-response]";
    const inShadows = roots.flatMap((root) => allElements(root).filter((element) => element.matches(selector)));
    const elements = [...new Set([...document.querySelectorAll(selector), ...inShadows])];
    for (const { type, widget, puzzle, answer } of vendors) {
      const isUp = (/** @type {Element} */ element) =>
        element.matches(puzzle)
          ? isShown(element) && coverage(element) > 0
          : element.matches(widget) && isPending(element, answer) && blocks(element);
      if (elements.some(isUp)) found.add(type);
    }
    openFrames = elements.filter((element) => {
      if (element.matches(anyWidget) || !isShown(element)) return false;
      return coverage(element) > (prose < 900 || closest(element, isFixed) === element ? 0.05 : 0.6);
    });
    const loading = document.readyState === "loading";
    return {
      challenges: [...found],
      frames: openFrames.length > 0,
      loading,
      ...scanner.base.describe(),
    };
  }

  /**
   * Whether a layer is a human check, which nothing may hide.
   * @param {Element} layer
   */
  function isCheck(layer) {
    const sum = summarizeLayer(layer);
    // A form of its own beside the widget makes it a guarded newsletter box, not a check on the page.
    const guarded = layer.matches(anyWidget) || layer.querySelector(anyWidget) !== null;
    return isAgeGate(sum, true) || (guarded && !sum.fields.includes("email"));
  }

  return { detect, isCheck, frames: () => openFrames.map(frameId) };
})();

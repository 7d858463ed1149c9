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
      widget: `div.g-recaptcha, iframe[src*="recaptcha/"][src*="/anchor"], iframe[title="reCAPTCHA" i]`,
      puzzle: `iframe[src*="recaptcha/"][src*="/bframe"], iframe[title^="recaptcha challenge" i]`,
      answer: `[name^="g-recaptcha-response"]`,
    },
    {
      type: "hcaptcha",
      widget: `div.h-captcha, iframe[src*="hcaptcha"], iframe[data-hcaptcha-widget-id], iframe[title*="hCaptcha"]`,
      puzzle: `iframe[src*="hcaptcha"][src*="frame=challenge"]`,
      answer: `[name="h-captcha-response"]`,
    },
    {
      // The real frame is in a closed shadow root, so the answer field stands in for it.
      type: "turnstile",
      widget: `div.cf-turnstile, iframe[src*="challenges.cloudflare.com"], iframe[src*="/turnstile/"],
        iframe[id^="cf-chl-widget"], input[name="cf-turnstile-response"]`,
      puzzle: ":not(*)",
      answer: `[name="cf-turnstile-response"]`,
    },
  ];
  const anyWidget = vendors.map(({ widget, puzzle }) => `${widget}, ${puzzle}`).join();
  const passive = `.grecaptcha-badge, [data-size="invisible"], [src*="size=invisible"], [src*="checkbox-invisible"]`;
  /** @type {Element[]} The frames that the last detect found worth a look of their own. */
  let openFrames = [];

  /** @param {Element} element */
  const isFixed = (element) => element !== document.body && getComputedStyle(element).position === "fixed";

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
    const layer = closest(widget, isFixed);
    if (layer && closest(scanner.layers.topAt(), isFixed) && size(summarize(layer).prose) < 900) return true;
    const form = widget.closest("form");
    if (form && summarize(form).typed) return true;
    const rest = summarize(undefined, (element) => element === form || element.matches("nav, header, footer, aside"));
    const besideArticle = document.querySelector("article")?.contains(widget) === false;
    return size(rest.prose) < (coverage(widget) > 0 && !besideArticle ? 1500 : 400);
  }

  /** @param {Summary} page */
  function isCloudflare(page) {
    const scripts = [...document.scripts].map((script) => script.src || script.text.slice(0, 2000)).join();
    const ids = `#challenge-form, #challenge-running, #challenge-stage, #challenge-error-text, #cf-challenge-running,
      #cf-please-wait, .cf-browser-verification`;
    const marks = signs(
      /^(just a moment|attention required|checking your browser)/i.test(document.title),
      document.querySelector(ids) !== null,
      /ray id/i.test(page.text),
    );
    const says = /checking (if|your)|verify(ing)? (that )?you are (a )?human|security of your connection/i;
    const named = /cloudflare/i.test(document.title + page.text) && !/ray id/i.test(page.text);
    return (
      /_cf_chl_opt|\/orchestrate\/(chl_|managed|jsch|captcha)/.test(scripts) ||
      (marks > 0 && marks + signs(named, says.test(page.text)) >= 2)
    );
  }

  const onGoogle = () => /(^|\.)(google(\.com?)?\.[a-z]+|youtube\.com)$/.test(location.hostname);

  /** @param {Summary} page */
  function isGoogleSorry(page) {
    const atSorry = /^\/sorry(\/|$)/.test(location.pathname);
    const form = document.querySelector(`form#captcha-form, form[action*="/sorry/"]`) !== null;
    const says = /unusual traffic from your|sending automated queries/i.test(page.text);
    return signs(atSorry, form, says, atSorry && onGoogle(), says && /^(https?:|sorry)/i.test(document.title)) >= 2;
  }

  /**
   * @param {Element} element a page's body, or a layer that covers it
   * @param {Summary} sum
   */
  function isGoogleConsent(element, sum) {
    if (onGoogle() && location.hostname.startsWith("consent.")) return true;
    const form = `form[action*="consent.google."], form[action*="consent.youtube."], input[name=set_eom]`;
    if (element.querySelector(form)) return true;
    const heading = element.querySelector("h1, h2, [role=heading]")?.textContent ?? "";
    const titled = has("googleConsent", heading) && /google|youtube/i.test(heading);
    const ownDialog = onGoogle() && element !== document.body && has("cookie", sum.prose);
    return (titled || ownDialog) && has("accept", sum.buttons.join());
  }

  /** @param {Summary} sum */
  function isAgeGate(sum) {
    const labels = [...sum.buttons, ...sum.links.map((link) => link.label)];
    const isSignUp = sum.fields.some((type) => type === "email" || type === "password") || sum.fields.length > 4;
    if (sum.long || isSignUp || labels.length === 0 || sum.links.length > 10) return false;
    const mentions = sum.text.match(/.{0,16}(?<![\d$€£.,:])(1[89]|2[01])(?![\d%]|[.,:]\d).{0,16}/g) ?? [];
    const unfamiliar = isUnfamiliar(sum.text) && /[?？؟]/.test(sum.prose);
    const age = mentions.some((near) => unfamiliar || /\d\+/.test(near) || has("age", near));
    const asks = has("ageCheck", sum.text);
    const named = /\bage ?(gate|verif|check|confirm)/.test(sum.names);
    const answers = labels.some((label) => label.length < 40 && (has("enter", label) || /\b(18|21)\b/.test(label)));
    const birth = sum.fields.length > 0 && (has("birth", sum.text + sum.names) || sum.fields.includes("date"));
    const choice = answers || birth || (unfamiliar && labels.length === 2);
    return (
      signs(age, asks, named) + signs(choice, age && asks && sum.buttons.length > 0) >= (choice ? 2 : 3) &&
      (age || named || has("age", sum.text) || birth)
    );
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
      if (prose < 900 && isCloudflare(page)) found.add("cloudflare");
      if (prose < 1800 && isGoogleSorry(page)) found.add("google_sorry");
      if (prose < 3000 && isGoogleConsent(document.body, page)) found.add("google_consent");
      if (prose < 600 && isAgeGate(page)) found.add("age_gate");
    }
    const layers = coveringLayers();
    for (const layer of layers) {
      const sum = summarizeLayer(layer);
      if (isGoogleConsent(layer, sum)) found.add("google_consent");
      if (!sum.landmark && isAgeGate(sum)) found.add("age_gate");
    }
    // Searching every shadow root is too slow for each long page; on those, only a layer can hold what blocks.
    const roots = prose > 1500 ? layers.filter((layer) => !summarize(layer).long) : [document];
    const selector = "iframe, .g-recaptcha, .h-captcha, .cf-turnstile, input[name=cf-turnstile-response]";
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
      url: location.href,
      title: document.title,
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
    return isAgeGate(sum) || (guarded && !sum.fields.includes("email"));
  }

  return { detect, isCheck, frames: () => openFrames.map(frameId) };
})();

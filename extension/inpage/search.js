// Reads a search engine's result page by its structure: the results are the largest set of links that are built
// alike and each come with some text.
// Needs: words

scanner.search = (() => {
  const { isAdLabel, size } = scanner.words;
  const headings = "h1, h2, h3, h4, h5, [role=heading]";
  const furniture = "nav, aside, [role=navigation], [role=contentinfo], [role=banner], [role=complementary]";

  /** An address written out for the reader, perhaps as a trail. */
  const address = /^[!-~]+\.[a-z]{2}[!-~]*( ›.*)?$/;

  /** @param {Element} element */
  // biome-ignore lint/performance/useDomNodeTextContent: the text as it is drawn, with its line breaks
  const textOf = (element) => /** @type {HTMLElement} */ (element).innerText?.trim() ?? "";

  /**
   * The address that a link leads to, past an engine's click counter.
   * @param {URL} url
   */
  function unwrap(url) {
    const redirects = /^\/(url|l|ck\/a|link|r|out|go|goto|redirect|redir|click)\/?$/.test(url.pathname);
    const values = [...url.searchParams]
      .filter(([name]) => redirects || (url.host === location.host && /^(u|to)$|url$|^(target|dest|redir)/i.test(name)))
      .map(([, value]) => value);
    try {
      // Yahoo keeps the address in the path, and Bing in base64 after "a1".
      values.push(decodeURIComponent(url.pathname.match(/\/RU=([^/]+)/)?.[1] ?? ""));
      const packed = values.find((value) => value.startsWith("a1aHR0c"));
      if (packed) values.push(atob(packed.slice(2).replaceAll("-", "+").replaceAll("_", "/")));
    } catch {
      // Not an address after all: the link stands as it is.
    }
    return URL.parse(values.find((value) => /^https?:\/\//.test(value)) ?? "") ?? url;
  }

  /**
   * Whether a link is part of the engine's own page: another query, the next page, a paid click.
   * @param {URL} url
   */
  function isEngines(url) {
    if (/^\/(pagead\/)?(aclk|aclick|y\.js)$/.test(url.pathname)) return true;
    return url.host === location.host && (url.pathname === location.pathname || url.pathname === "/");
  }

  /**
   * What links that are built alike share: the level of their heading, or else their path of tags.
   * @param {Element} link
   */
  function shapeOf(link) {
    const heading = link.querySelector(headings) ?? link.closest(headings);
    if (heading) return `#${heading.localName}`;
    const { display, fontSize } = getComputedStyle(link);
    const isCard = display !== "inline" && link.childElementCount > 1;
    let path = `${isCard ? "card" : link.previousElementSibling?.localName} ${fontSize}`;
    for (let parent = link.parentElement; parent; parent = parent.parentElement) path += ` ${parent.localName}`;
    return path;
  }

  /** @param {Element} link Its heading, or else the line that it sets largest. */
  function titleOf(link) {
    const fontSize = (/** @type {Element} */ e) => Number.parseFloat(getComputedStyle(e).fontSize);
    const parts = textOf(link).includes("\n") ? [...link.querySelectorAll("*")].filter(textOf) : [];
    const largest = parts.reduce((best, part) => (fontSize(part) > fontSize(best) ? part : best), link);
    return textOf(link.querySelector(headings) ?? largest).split("\n")[0];
  }

  /** @param {Element} link Whether it has a badge that marks it as paid, or stands in a section that has one. */
  function isBadged(link) {
    const isBadge = (/** @type {Element} */ e) => !e.matches("a, b, em, mark, strong") && isAdLabel(textOf(e));
    const item = link.closest("li, article, div");
    const opening = item?.querySelectorAll("a[href]").length === 1 ? item.querySelectorAll("span:first-child") : [];
    if ([...opening].some((e) => !link.contains(e) && isBadge(e))) return true;
    const section = link.closest("section")?.firstElementChild;
    return Boolean(section && !section.contains(link) && isBadge(section));
  }

  /**
   * The title and the lines of text that go with each link: those in the largest box that holds no other link of the set, and in
   * the boxes that follow it, as in a table or a definition list.
   * @param {Element[]} links
   */
  function textsOf(links) {
    /** @type {Map<Node, number>} */
    const held = new Map();
    for (const link of links) {
      for (let e = /** @type {Element | null} */ (link); e; e = e.parentElement) held.set(e, (held.get(e) ?? 0) + 1);
    }
    return links.map((link) => {
      let item = link;
      // A lone result has no neighbour to stop at, so stop at the first box that adds a sentence.
      const isWhole = () =>
        links.length === 1 && (item.matches("li") || textOf(item).length > textOf(link).length + 40);
      while (item.parentElement && held.get(item.parentElement) === 1 && !isWhole()) {
        if (item.parentElement.matches("body, main") || item.parentElement.querySelector("input")) break;
        item = item.parentElement;
      }
      let text = textOf(item);
      for (const table of item.querySelectorAll(`table:has(${headings})`)) {
        if (!table.contains(link)) text = text.replace(textOf(table), "");
      }
      const isFlat = item.matches(`a, tr, dt, ${headings}`);
      for (let next = item.nextSibling; isFlat && next && !held.has(next); next = next.nextSibling) {
        if (next instanceof Element && next.matches(`${furniture}, footer, script, style`)) break;
        text += `\n${next instanceof Element ? textOf(next) : next instanceof Text ? next.data : ""}`;
      }
      // A sentence that leads to the result too is its snippet.
      const labels = [link, ...item.querySelectorAll("a, cite, button")].flatMap((e) => {
        const same = e.getAttribute("href") === link.getAttribute("href");
        return textOf(e)
          .split("\n")
          .filter((line) => !same || line.split(" ").length < 5 || line.includes("›"));
      });
      const heading = address.test(titleOf(link)) ? item.querySelector(headings) : null;
      const linked = [heading ? textOf(heading) : titleOf(link), ...labels];
      const lines = text
        .split("\n")
        .map((line) => line.replace(linked[0], (title, at) => (at < 6 ? "" : title)).trim());
      const isProse = (/** @type {string} */ line) =>
        /\p{L}/u.test(linked.reduce((rest, label) => rest.replace(label, ""), line));
      return { title: linked[0], lines: lines.filter((line) => isProse(line) && !address.test(line)) };
    });
  }

  /** The results on this page, in order. */
  function results() {
    const links = scanner.base.allElements().flatMap((link) => {
      if (!link.matches("a[href]")) return [];
      const href = URL.parse(/** @type {HTMLAnchorElement} */ (link).href);
      const inResult = link.closest("article, li, header :is(h2, h3, h4)");
      const outside = link.closest(furniture) || (link.closest("header, footer") && !inResult);
      if (!href || !/^https?:/.test(href.protocol) || outside || !link.checkVisibility({ visibilityProperty: true }))
        return [];
      const url = unwrap(href);
      return titleOf(link) && !isEngines(url) ? [{ link, url }] : [];
    });
    let best = { score: 0, found: /** @type {{title: string, url: string, snippet: string}[]} */ ([]) };
    for (const [shape, alike] of Map.groupBy(links, ({ link }) => shapeOf(link))) {
      // A table or a list within a result holds further links to the same site.
      const nested = alike.filter(({ link }) => link.closest("table, li li"));
      const set = nested.includes(alike[0]) ? alike : alike.filter((each) => !nested.includes(each));
      const texts = textsOf(set.map(({ link }) => link));
      const found = new Map();
      let score = 0;
      for (const [i, { link, url }] of set.entries()) {
        const { title, lines } = texts[i];
        const beside = [...lines, ...textOf(link).split("\n").slice(1)];
        const isPaid = isBadged(link) || beside.some((line) => isAdLabel(line.split("·")[0].trim()));
        if (found.has(url.href) || isPaid || link.closest("#tads, #bottomads, [data-text-ad]")) continue;
        const snippet = lines
          .join(" ")
          .replace(/\s+/g, " ")
          .replace(/^[-–—:·] /, "");
        found.set(url.href, { title, url: url.href, snippet });
        const described = size(snippet) > 20;
        const isListed = link.closest("li") !== null && url.host !== location.host;
        // Bare headings that stay on the site are most often its menu.
        const asHeading = described || url.host !== location.host ? 3 : 0.25;
        const worth = (shape[0] === "#" ? asHeading : 0) + (described ? 2 : 0) + (isListed ? 0.5 : 0);
        score += address.test(titleOf(link)) ? worth / 4 : worth * (url.host === location.host ? 1 : 1.5);
      }
      // One plain link in a sentence is what a page with no results has too.
      const isLone = found.size === 1 && shape[0] !== "#" && !set[0].link.closest("li, article, dt, tr");
      if (score > best.score && !isLone) best = { score, found: [...found.values()] };
    }
    return best.found;
  }

  /** The results, and the address of the next page if it is on the same site. */
  function read() {
    const next = document.querySelector("a[rel~=next], a#pnnext, a[aria-label^='next page' i]");
    return { results: results(), next: next instanceof HTMLAnchorElement && next.origin === origin ? next.href : "" };
  }

  return { read };
})();

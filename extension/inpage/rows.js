// Lists that recycle their rows: copies each row as it scrolls by, and at the end lays all the copies out.
// Needs: layout, read

scanner.rows = (() => {
  const { base, layout, read } = scanner;
  const { boxOf, px, restyle } = layout;
  /**
   * A row as it was seen. Its box is within the scrolled content, as is listTop; wrappers stand between it and its list.
   * @typedef {{row: Element, content: string, box: DOMRect, listTop: number, copy: Element, wrappers: Element[]}} Seen
   */
  /** @type {Map<Element, Seen[]>} */
  const lists = new Map();
  /** The children that each element has had rewritten. @type {Map<Element, Set<Element>>} */
  const rewritten = new Map();

  /** @param {MutationRecord} record Notes the elements that may be lists: their children come, go or are rewritten. */
  function note({ target, addedNodes, removedNodes }) {
    const element = target instanceof ShadowRoot ? target.host : target;
    const suspect = (/** @type {Element} */ list) => lists.has(list) || lists.set(list, []);
    if (element instanceof Element && [...addedNodes, ...removedNodes].some((node) => node instanceof Element)) {
      suspect(element);
    }
    for (const child of layout.upFrom(element instanceof Element ? element : element.parentElement)) {
      const parent = base.parentOf(child);
      if (!parent) return;
      const children = rewritten.get(parent) ?? new Set();
      if (children.has(child)) return;
      if (rewritten.set(parent, children.add(child)) && children.size > 2) suspect(parent);
    }
  }

  /** @param {Element} row What tells one row from another; empty for a spacer. */
  function contentOf(row) {
    const media = [row, ...row.querySelectorAll("img, svg, canvas, video")].filter((e) => "src" in e || e !== row);
    const text = `${row.textContent}${base.shadowOf(row)?.textContent ?? ""}`.trim();
    const paint = row.getAttribute("style")?.match(/background[^;]*/) ?? "";
    return text + media.map((element) => element.getAttribute("src") ?? element.localName).join() + paint;
  }

  /**
   * The rows in a list, through wrappers that hold a screenful of them.
   * @param {Element} list
   * @param {number} viewHeight
   * @returns {Element[]}
   */
  function rowsOf(list, viewHeight) {
    return [...base.childrenOf(list)].flatMap((child) => {
      if (!(child instanceof Element) || /fixed|sticky/.test(getComputedStyle(child).position)) return [];
      const { height } = boxOf(child);
      const wraps = height > viewHeight * 0.8 && (child.childElementCount > 7 || child.matches("table, tbody"));
      return wraps ? rowsOf(child, viewHeight) : height > 0 ? [child] : [];
    });
  }

  /**
   * Notes what cloneNode leaves out, shadow roots and drawings, and gives the step that puts it into the copy. That
   * step comes once the copy is in the document, where a custom element has made what it makes for itself.
   * @param {Element | ShadowRoot} from
   * @param {Element | DocumentFragment} to
   * @returns {() => void}
   */
  function restOf(from, to) {
    const within = (/** @type {ParentNode} */ node) => [node, ...node.querySelectorAll("*")];
    const copies = within(to);
    const steps = within(from).flatMap((element, i) => {
      const [copy, shadow] = [copies[i], element instanceof Element && base.shadowOf(element)];
      if (copy instanceof HTMLInputElement) copy.removeAttribute("name"); // a radio button would uncheck its twin
      if (element instanceof HTMLCanvasElement && copy instanceof HTMLCanvasElement && copy.width * copy.height > 0) {
        copy.getContext("2d")?.drawImage(element, 0, 0);
      }
      if (!shadow || !(copy instanceof Element)) return [];
      const inside = new DocumentFragment();
      inside.append(...[...shadow.childNodes].map((node) => node.cloneNode(true)));
      const deeper = restOf(shadow, inside);
      return () => {
        const root = copy.shadowRoot ?? copy.attachShadow({ mode: "open" });
        root.adoptedStyleSheets = [...shadow.adoptedStyleSheets];
        root.replaceChildren(inside);
        deeper();
      };
    });
    return () => {
      for (const step of steps) step();
    };
  }
  /** @type {WeakMap<Element, () => void>} */
  const completions = new WeakMap();

  /** @param {Element} row */
  function copyOf(row) {
    const copy = /** @type {HTMLElement} */ (row.cloneNode(true));
    completions.set(copy, restOf(row, copy));
    if (row instanceof HTMLTableRowElement) {
      // Out of its table's flow, a row is a table of its own.
      Object.assign(copy.style, { display: "table", tableLayout: "fixed", borderSpacing: "0" });
      [...row.cells].forEach((cell, i) => {
        const { style } = /** @type {HTMLElement} */ (copy.children[i]);
        Object.assign(style, { boxSizing: "border-box", width: px(boxOf(cell).width) });
      });
    }
    // A stripe that :nth-child gave the row would change with the copy's place.
    copy.style.backgroundColor = getComputedStyle(row).backgroundColor;
    return copy;
  }

  /** @param {Element} scroller The part of its content that shows, and how to measure within that content. */
  function viewOf(scroller) {
    const whole = scroller === layout.page();
    const origin = whole ? new DOMPoint() : boxOf(scroller);
    const { scrollTop, scrollLeft } = scroller;
    /** @param {Element} element */
    const place = (element) => {
      const { x, y, width, height } = boxOf(element);
      return new DOMRect(x - origin.x + scrollLeft, y - origin.y + scrollTop, width, height);
    };
    const height = whole ? innerHeight : scroller.clientHeight;
    return { top: scrollTop, bottom: scrollTop + height, height, place };
  }

  /** @type {(outer: DOMRect, inner: DOMRect) => boolean} Whether one box holds the middle of another. */
  function covers(outer, inner) {
    const [x, y] = [inner.x + inner.width / 2, inner.y + inner.height / 2];
    return y >= outer.top && y < outer.bottom && x >= outer.left && x <= outer.right;
  }

  /** @param {Element} scroller The suspected lists that it scrolls, outermost first. */
  function listsIn(scroller) {
    /** @param {Element} element */
    const scrolls = (element) =>
      element === scroller || (layout.spillOf(element) > 2 && /auto|scroll/.test(getComputedStyle(element).overflowY));
    /** @type {Element[]} */
    const top = [document.documentElement, layout.overflowOwner()];
    return [...lists.keys()]
      .map((list) => ({ list, path: [...layout.upFrom(list)].filter((element) => !top.includes(element)) }))
      .filter(({ list, path }) => list.isConnected && path.length > 0)
      .filter(({ path }) => (path.find(scrolls) ?? layout.page()) === scroller)
      .sort((a, b) => a.path.length - b.path.length)
      .map(({ list }) => list);
  }

  /**
   * The rows of a list that pass a test of their box, as they are now.
   * @param {Element} list
   * @param {ReturnType<typeof viewOf>} view
   * @param {(box: DOMRect) => boolean} wanted
   * @returns {Seen[]}
   */
  function see(list, view, wanted) {
    const known = new Map(
      lists
        .get(list)
        ?.slice(-500)
        .map((seen) => [seen.row, seen]),
    );
    const listTop = view.place(list).y;
    return rowsOf(list, view.height).flatMap((row) => {
      const box = view.place(row);
      const content = box.height < 4 * innerHeight && wanted(box) && contentOf(row);
      if (!content) return [];
      const path = [...layout.upFrom(row)];
      const copy = known.get(row)?.content === content ? known.get(row)?.copy : undefined;
      return { row, content, box, listTop, copy: copy ?? copyOf(row), wrappers: path.slice(1, path.indexOf(list)) };
    });
  }

  /** @param {Element} scroller Copies the rows in view. The newest look at a place replaces the earlier ones. */
  function look(scroller) {
    const view = viewOf(scroller);
    const band = new DOMRect(-1e9, view.top, 2e9, view.height);
    const seenRows = new Set();
    for (const list of listsIn(scroller)) {
      if ([...layout.upFrom(list)].some((above) => seenRows.has(above))) continue; // the cells of a row
      const now = see(list, view, (box) => box.bottom > view.top && box.top < view.bottom);
      const near = (/** @type {DOMRect} */ box) => box.bottom > view.top - view.height && box.top < view.bottom;
      /** @param {Seen} seen */
      const stands = ({ box }) => !covers(band, box) && !(near(box) && now.some((seen) => covers(seen.box, box)));
      lists.set(list, [...(lists.get(list) ?? []).filter(stands), ...now]);
      if (now.length > 2) for (const { row } of now) seenRows.add(row);
    }
  }

  /**
   * Puts copies of the rows where they were seen, in place of the few that the page now has.
   * @param {Element} list
   * @param {Seen[]} rows
   * @param {Element} scroller
   */
  function fill(list, rows, scroller) {
    if (getComputedStyle(list).position === "static") restyle(list, { position: "relative" });
    for (const above of layout.upFrom(list)) {
      if (above === scroller || above === document.body) break;
      if (boxOf(above).height < rows[rows.length - 1].box.bottom - rows[0].box.top - 2) {
        restyle(above, { overflow: "visible", contain: "none" });
      }
    }
    const copies = new DocumentFragment();
    /** @type {ParentNode} */
    let parent = copies;
    let wrapping = "";
    for (const { copy, box, wrappers } of rows) {
      const tags = wrappers.map((wrapper) => wrapper.localName).join();
      if (tags !== wrapping) {
        wrapping = tags;
        parent = wrappers.reduceRight((/** @type {ParentNode} */ outer, wrapper) => {
          const shell = /** @type {HTMLElement} */ (wrapper.cloneNode());
          shell.style.display = "contents";
          return outer.appendChild(shell);
        }, copies);
      }
      const { style } = /** @type {HTMLElement} */ (parent.appendChild(copy));
      style.cssText += `position: absolute; inset: 0 auto auto 0; margin: 0; transform: none; translate: none;
        box-sizing: border-box; width: ${box.width}px; height: ${box.height}px; transition: none; animation: none`;
    }
    /** @type {Set<Element>} */
    const ours = new Set(copies.children);
    const hidden = new WeakSet();
    const home = base.shadowOf(list) ?? list;
    const { height, place } = viewOf(scroller);
    base.onUndo(() => {
      for (const copy of ours) copy.remove();
    });
    layout.hold(() => {
      for (const copy of ours) if (!copy.isConnected) home.append(copy);
      for (const row of home.children) {
        if (ours.has(row) || hidden.has(row) || /fixed|sticky/.test(getComputedStyle(row).position)) continue;
        if (boxOf(row).height >= 4 * innerHeight && rowsOf(row, height).length < 8) continue; // never copied
        hidden.add(row);
        restyle(row, { visibility: "hidden", opacity: "0" });
        read.omit(row);
      }
    });
    for (const { copy } of rows) completions.get(copy)?.();
    const origin = place(rows[0].copy);
    for (const { copy, box } of rows) {
      Object.assign(/** @type {HTMLElement} */ (copy).style, { top: px(box.y - origin.y), left: px(box.x - origin.x) });
    }
  }

  /** @param {Element} scroller Fills each of its lists that has dropped rows, and gives those lists. */
  function restore(scroller) {
    const view = viewOf(scroller);
    /** @type {Element[]} */
    const filled = [];
    for (const list of listsIn(scroller)) {
      const rows = lists.get(list) ?? [];
      if (rows.length === 0 || [...layout.upFrom(list)].some((above) => filled.includes(above))) continue;
      const { y, height } = view.place(list);
      rows.sort((a, b) => a.box.y - b.box.y || a.box.x - b.box.x);
      if (rows[rows.length - 1].box.bottom - rows[0].box.top < height * 1.1) {
        // The list spans its rows, so it does not slide along under them: if it has moved since, so have they.
        for (const seen of rows) seen.box.y += y - seen.listTop;
      }
      const gone = rows.filter(({ row, content }) => !row.isConnected || contentOf(row) !== content);
      const live = gone.length > 0 ? see(list, view, () => true) : [];
      /** @param {Seen} old */
      const replaced = (old) =>
        live.some((now) => covers(now.box, old.box) && now.content.length >= old.content.length);
      // A few rows that say the same, and then go, were a feed's word that it was loading.
      const lost = gone.filter((old) => !replaced(old));
      if (lost.length < rows.length / 4 && new Set(lost.map(({ content }) => content)).size < 3) continue;
      rows.push(...live.filter((now) => !rows.some(({ box }) => covers(box, now.box) || covers(now.box, box))));
      rows.sort((a, b) => a.box.y - b.box.y || a.box.x - b.box.x);
      fill(list, rows, scroller);
      filled.push(list);
    }
    return filled;
  }

  function forget() {
    lists.clear();
    rewritten.clear();
  }

  return { note, look, restore, forget };
})();

// Lists and grids that recycle their rows and columns: copies each as it goes by, and lays all the copies out.
//
// Any element whose children come, go or are rewritten may be such a list. Each look at it is joined to the one before
// where they overlap, as the pictures of a panorama are, so it does not matter what moved it or what the page did to
// the scroll position. A list is laid out only if rows that were seen have left the document.
// Needs: layout, read, seen, unfold

scanner.rows = (() => {
  const { base, layout, read, seen, unfold } = scanner;
  const { boxOf, holdsMiddle, px, restyle, upFrom } = layout;
  /** An element that is so many windows tall is no row, and one that holds this many children wraps rows. */
  const tallestRow = 4;
  const fewestWrapped = 8;
  /** The rows at the end of a record that a new look can overlap. */
  const recentRows = 500;
  const shiftSlack = 2;
  const textMargin = 16;

  /** @typedef {InstanceType<typeof scanner.panes.Pane>} Pane */
  /**
   * A row or a cell as it was seen. Its box is within the scrolled content. Wrappers stand between it and its list. A
   * row that is wider than its pane has its cells apart from its copy.
   * @typedef {{element: Element, key: string, box: DOMRect, copy: HTMLElement, wrappers: Element[], cells?: Piece[]}} Piece
   */
  /**
   * What has been seen of a list. The correction is how far it has moved apart from its pane; last is the last look, on
   * screen, with the pane's offset then; listTop is where the list itself was at first. Moves counts the looks at which
   * its rows had gone by, and stays those at which they had kept their place on screen.
   * @typedef {{left: number, top: number, pinTop: number, span: DOMRect, marks: Array<{key: string, box: DOMRect}>}} Look
   * @typedef {{pane: Pane, pieces: Piece[], correction: {x: number, y: number}, last?: Look, listTop: number, moves: number, stays: number}} Log
   */
  /** @type {Set<Element>} */
  const suspects = new Set();
  /** The children that each element has had rewritten. @type {Map<Element, Set<Element>>} */
  const rewritten = new Map();
  /** @type {Map<Element, Log>} */
  const logs = new Map();
  /** The lists that will be laid out. @type {Set<Element>} */
  const chosen = new Set();
  /** @type {WeakMap<Element, () => void>} */
  const completions = new WeakMap();

  /** @param {MutationRecord} record Notes the elements that may be lists. */
  function note({ target, addedNodes, removedNodes }) {
    const node = target instanceof ShadowRoot ? target.host : target;
    const element = node instanceof Element ? node : node.parentElement;
    if (element && [...addedNodes, ...removedNodes].some((child) => child instanceof Element)) suspects.add(element);
    for (const child of upFrom(element)) {
      const parent = base.parentOf(child);
      if (!parent) return;
      const children = rewritten.get(parent) ?? new Set();
      if (children.has(child)) return;
      rewritten.set(parent, children.add(child));
      if (children.size > 2) suspects.add(parent);
    }
  }

  /** @param {Element} row What tells one row from another; empty for a spacer. */
  function keyOf(row) {
    const media = [row, ...row.querySelectorAll("img, svg, canvas, video")].filter((e) => "src" in e || e !== row);
    const fields = [...row.querySelectorAll("input")].map((field) => field.value || field.type);
    const text = `${row.textContent}${base.shadowOf(row)?.textContent ?? ""}`.trim();
    const paint = row.getAttribute("style")?.match(/background[^;]*/) ?? "";
    return text + media.map((element) => element.getAttribute("src") ?? element.localName).join() + fields + paint;
  }

  /** @param {Element} copy */
  const styleOf = (copy) => base.builtIn(copy, "style");

  /** @param {Element} element */
  const sticks = (element) => /fixed|sticky/.test(getComputedStyle(element).position);

  /**
   * Whether an element fills the view with a list in it, as the layers of an editor do. A tall row may too, but only
   * for a while, and is copied as it comes or goes.
   * @type {(element: Element, view: DOMRect) => boolean}
   */
  function isFrame(element, view) {
    const fills = layout.intersect(boxOf(element), view).height > 0.9 * view.height;
    return fills && [...suspects].some((list) => list !== element && element.contains(list));
  }

  /**
   * The rows of a list whose boxes pass a test, through wrappers that hold a screenful of them.
   * @param {Element} list
   * @param {DOMRect} view
   * @param {(box: DOMRect) => boolean} wanted
   * @returns {Element[]}
   */
  function rowsOf(list, view, wanted) {
    return layout.partsOf(list).flatMap((child) => {
      const box = boxOf(child);
      if (box.height === 0 || !wanted(box) || sticks(child)) return [];
      const holdsRows = child.childElementCount >= fewestWrapped || child.matches("table, tbody");
      if (box.height > view.height * 0.8 && holdsRows) return rowsOf(child, view, wanted);
      return box.height < tallestRow * innerHeight && !isFrame(child, view) ? [child] : [];
    });
  }

  /**
   * The cells of a wide row that are in view. One that sticks to a side counts only while it covers no other.
   * @param {Element} row
   * @param {Pane} pane
   * @returns {Element[]}
   */
  function cellsOf(row, pane) {
    const view = layout.viewBox(pane.view);
    const toEnd = pane.across ? layout.sidewaysSpillOf(pane.across) - Math.abs(pane.left) : 0;
    return layout.partsOf(row).flatMap((cell) => {
      const box = boxOf(cell);
      if (box.width > view.width && cell.childElementCount > 1) return cellsOf(cell, pane);
      if (box.right <= view.left || box.left >= view.right) return [];
      const atItsSide = box.left - view.left < view.right - box.right ? pane.left === 0 : toEnd < 1;
      return !sticks(cell) || atItsSide ? [cell] : [];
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
      if (copy instanceof HTMLImageElement) copy.loading = "eager"; // nothing loads once the page is paused
      if (copy instanceof HTMLSelectElement && element instanceof HTMLSelectElement) copy.value = element.value;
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

  /** @param {Element} element Call complete on its copy once that is in the document. */
  function copyOf(element, deep = true) {
    const copy = /** @type {HTMLElement} */ (element.cloneNode(deep));
    if (deep) completions.set(copy, restOf(element, copy));
    if (deep && element instanceof HTMLTableRowElement && getComputedStyle(element).display === "table-row") {
      // Out of its table's flow, a row is a table of its own.
      Object.assign(copy.style, { display: "table", tableLayout: "fixed", borderSpacing: "0" });
      [...element.cells].forEach((cell, i) => {
        const { style } = /** @type {HTMLElement} */ (copy.children[i]);
        Object.assign(style, { boxSizing: "border-box", width: px(boxOf(cell).width) });
      });
    }
    // A stripe that :nth-child gave the row would change with the copy's place.
    styleOf(copy).backgroundColor = getComputedStyle(element).backgroundColor;
    return copy;
  }

  /** @param {Element} row An empty copy. It takes over the rule below it from the groups of cells, which are not copied. */
  function shellOf(row) {
    const shell = copyOf(row, false);
    const ruled = [row, ...layout.partsOf(row)]
      .map((part) => getComputedStyle(part))
      .find((style) => style.borderBottomStyle !== "none");
    if (ruled) shell.style.borderBottom = ruled.borderBottom;
    return shell;
  }

  /** @param {Element} copy */
  const complete = (copy) => completions.get(copy)?.();

  /** @param {Pane} pane The suspected lists that it moves, outermost first. */
  function listsIn(pane) {
    /** @param {Element} element */
    const scrollsItself = (element) =>
      element !== pane.scroller &&
      layout.spillOf(element) > 2 &&
      /auto|scroll/.test(getComputedStyle(element).overflowY);
    /** @param {Element[]} path */
    function isMoved(path) {
      const at = pane.isPage ? path.length : path.indexOf(pane.view);
      if (at >= 0) return !path.slice(0, at).some((above) => above !== pane.across && scrollsItself(above));
      // A grid's heading moves sideways with its body, from outside it. What holds the body is no heading.
      const around = [...upFrom(pane.view)];
      if (!pane.across || around.includes(path[0])) return false;
      return around.slice(1, 4).some((above) => path.includes(above));
    }
    for (const list of suspects) if (!list.isConnected) suspects.delete(list);
    return [...suspects]
      .map((list) => ({ list, path: [...upFrom(list)].filter((element) => !layout.isWindow(element)) }))
      .filter(({ list, path }) => path.length > 0 && !chosen.has(list) && isMoved(path))
      .sort((a, b) => a.path.length - b.path.length)
      .map(({ list }) => list);
  }

  /**
   * The rows of a list that pass a test of their box, with their boxes on screen.
   * @param {Element} list
   * @param {Log} log
   * @param {(box: DOMRect) => boolean} wanted
   * @returns {Piece[]}
   */
  function piecesOf(list, { pane, pieces }, wanted) {
    const known = new Map(pieces.slice(-recentRows).map((piece) => [piece.element, piece]));
    /** @type {(element: Element, wrappers?: Element[]) => Piece | []} */
    function pieceOf(element, wrappers = []) {
      const [key, earlier] = [keyOf(element), known.get(element)];
      if (!key) return [];
      const copy = earlier?.key === key && !earlier.cells ? earlier.copy : copyOf(element);
      return { element, key, box: boxOf(element), copy, wrappers };
    }
    return rowsOf(list, layout.viewBox(pane.view), wanted).flatMap((row) => {
      const path = [...upFrom(row)];
      const wrappers = path.slice(1, path.indexOf(list));
      const width = Math.max(boxOf(row).width, row.scrollWidth);
      const isWide = pane.across && row.childElementCount > 0 && width > pane.across.clientWidth + 1;
      if (!isWide) return pieceOf(row, wrappers);
      const cells = cellsOf(row, pane).flatMap((cell) => pieceOf(cell));
      if (cells.length === 0) return [];
      return { element: row, key: keyOf(row), box: boxOf(row), copy: shellOf(row), wrappers, cells };
    });
  }

  /** @param {Piece[]} pieces */
  const leavesOf = (pieces) => pieces.flatMap((piece) => piece.cells ?? piece);

  /**
   * Takes boxes from the screen to the list's content.
   * @param {Log} log
   * @returns {(box: DOMRect) => DOMRect}
   */
  function placer({ pane, correction }) {
    const { x, y } = layout.viewBox(pane.view);
    return (box) => layout.moved(box, pane.left + correction.x - x, pane.top + correction.y - y);
  }

  /** @type {(pieces: Piece[], place: (box: DOMRect) => DOMRect) => Piece[]} */
  const placed = (pieces, place) =>
    pieces.map((piece) => ({ ...piece, box: place(piece.box), cells: piece.cells && placed(piece.cells, place) }));

  /** @param {Element} list The pinned section that it is in. */
  const pinOf = (list) => [...upFrom(list)].find((above) => layout.stageOf(above));

  /** @type {(list: Element, log: Log, now: Piece[]) => void} Measures how a list has moved since the last look at it. */
  function follow(list, log, now) {
    const { pane, last, correction } = log;
    const view = layout.viewBox(pane.view);
    const marks = leavesOf(now).map(({ key, box }) => ({ key, box: layout.moved(box, -view.x, -view.y) }));
    const pinTop = boxOf(pinOf(list) ?? pane.view).top;
    const span = layout.union(marks.map(({ box }) => box));
    const staysPut = last && last.top !== pane.top && last.span.top === span.top && span.height < view.height / 2;
    if (staysPut) log.stays++;
    log.last = { left: pane.left, top: pane.top, pinTop, span, marks };
    if (!last) return;
    const expected = { x: pane.left - last.left, y: pane.top - last.top };
    const shift = seen.shiftBetween(last.marks, marks, expected);
    if (!shift) return;
    correction.x += shift.x - expected.x;
    correction.y += shift.y - expected.y;
    if (Math.abs(shift.y + pinTop - last.pinTop) > shiftSlack) log.moves++;
  }

  /**
   * Adds a look to a record. The newest look at a place replaces the earlier ones.
   * @param {Piece[]} earlier
   * @param {Piece[]} now
   * @param {DOMRect} band what was looked at
   */
  function merged(earlier, now, band) {
    const reach = layout.union([band, ...now.map(({ box }) => box)]);
    /** @type {Piece[]} */
    const kept = [];
    for (const old of earlier) {
      const near = old.box.bottom > reach.top && old.box.top < reach.bottom;
      const successor = near ? now.find(({ box }) => holdsMiddle(box, old.box)) : undefined;
      if (successor?.cells && old.cells) successor.cells = merged(old.cells, successor.cells, new DOMRect());
      if (!successor && !(near && !old.cells && holdsMiddle(band, old.box))) kept.push(old);
    }
    return [...kept, ...now];
  }

  /** @param {Pane} pane Copies the rows in view. */
  function look(pane) {
    const view = layout.viewBox(pane.view);
    const seenRows = new Set();
    for (const list of listsIn(pane)) {
      if ([...upFrom(list)].some((above) => seenRows.has(above))) continue; // the cells of a row
      const inside = pane.isPage || layout.holds(pane.view, list);
      if (logs.get(list)?.pane !== pane) {
        const listTop = boxOf(list).y - view.y + pane.top;
        logs.set(list, { pane, pieces: [], correction: { x: 0, y: 0 }, listTop, moves: 0, stays: 0 });
      }
      const log = /** @type {Log} */ (logs.get(list));
      const now = piecesOf(list, log, (box) => !inside || (box.bottom > view.top && box.top < view.bottom));
      if (now.length === 0) continue;
      follow(list, log, now);
      const place = placer(log);
      const band = pane.across ? view : new DOMRect(-1e9, view.y, 2e9, view.height);
      log.pieces = merged(log.pieces, placed(now, place), place(band));
      if (now.length > 2 || now.some(({ cells }) => cells)) for (const { element } of now) seenRows.add(element);
    }
  }

  /** @param {Pane} pane Starts its records anew. */
  function restart(pane) {
    for (const [list, log] of logs) if (log.pane === pane) logs.delete(list);
  }

  /** @param {Piece} piece */
  const isGone = ({ element, key }) => !element.isConnected || keyOf(element) !== key;

  /** @param {Pane} pane The records of its lists that have dropped rows. */
  const droppingIn = (pane) =>
    [...logs.values()].filter((log) => log.pane === pane && leavesOf(log.pieces).filter(isGone).length > 2);

  /** @param {Pane} pane The part of the screen that its longest list takes, if it has a list of any length. */
  function mainListBox(pane) {
    const own = [...logs].filter(([, log]) => log.pane === pane && (log.last?.marks.length ?? 0) > 4);
    const [longest] = own.sort(([, a], [, b]) => b.pieces.length - a.pieces.length);
    return longest && boxOf(longest[0]);
  }

  /** @param {Log} log The first stretch in the middle of a list for which no row was seen. */
  function holeIn({ pane, pieces }) {
    const boxes = pieces.map(({ box }) => box).sort((a, b) => a.y - b.y);
    let reached = boxes[0].bottom;
    for (const box of boxes) {
      if (box.top - reached > Math.max(pane.height / 2, 3 * box.height)) return reached;
      reached = Math.max(reached, box.bottom);
    }
    return undefined;
  }

  /** @param {Pane} pane Whether rows went by uncopied, so that it is worth going through again. */
  function missedSome(pane) {
    const dropping = droppingIn(pane);
    if (dropping.length === 0) return false;
    const copied = new Set();
    for (const { copy } of leavesOf(dropping.flatMap(({ pieces }) => pieces))) {
      const walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) copied.add(seen.keyOf(/** @type {Text} */ (walker.currentNode)));
    }
    const uncopied = seen.goneFrom(pane.view).filter(({ key, pin }) => !pin && !copied.has(key));
    return (copied.size > 0 && uncopied.length > 2) || holeIn(longestOf(dropping)) !== undefined;
  }

  /** @param {Log[]} some */
  const longestOf = (some) => some.reduce((a, b) => (b.pieces.length > a.pieces.length ? b : a));

  /** @type {(a: Piece, b: Piece) => number} */
  const inReadingOrder = (a, b) => (Math.abs(a.box.y - b.box.y) < 1 ? a.box.x - b.box.x : a.box.y - b.box.y);

  /** @param {Element} list Whether it is in a row of a chosen list. What sticks there, such as a gutter, is no row. */
  function isInChosen(list) {
    const path = [...upFrom(list)];
    const at = path.findIndex((above) => chosen.has(above));
    return at >= 0 && !path.slice(0, at).some(sticks);
  }

  /** @param {Log} log Whether all its rows were in lists within it, which are still there and are the better choice. */
  const onlyWraps = ({ pieces }) =>
    pieces.every(({ wrappers }) => wrappers.some((wrapper) => wrapper.isConnected && logs.has(wrapper)));

  /**
   * Chooses the lists of a pane that have lost rows, and completes their records with the rows that they have now.
   * @param {Pane} pane
   * @param {boolean} atStart whether the pane is back where its records began
   */
  function choose(pane, atStart) {
    for (const list of listsIn(pane)) {
      const log = logs.get(list);
      if (log?.pane !== pane || isInChosen(list) || onlyWraps(log)) continue;
      // A heading that floats over the pane moves too, now and then, as the next one pushes it away.
      const floats = log.stays > log.moves && !pane.across;
      const isRewrittenInPlace = log.moves === 0 && pinOf(list);
      if (floats || isRewrittenInPlace) continue;
      const gone = leavesOf(log.pieces).filter(isGone);
      if (gone.length === 0) continue;
      if (atStart) realign(list, log);
      const live = placed(
        piecesOf(list, log, () => true),
        placer(log),
      );
      /** @param {Piece} old A much shorter successor is a stand-in. */
      const isReplaced = (old) =>
        leavesOf(live).some((now) => holdsMiddle(now.box, old.box) && now.key.length >= old.key.length * 0.6);
      const lost = gone.filter((old) => !isReplaced(old));
      // A few rows that say the same, and then go, were a feed's word that it was loading.
      const areAlike = new Set(lost.map(({ key }) => key)).size < 3;
      if (lost.length === 0 || (areAlike && lost.length < log.pieces.length / 4 && !pane.across)) continue;
      /** @param {Piece} now */
      const isNew = (now) => !log.pieces.some(({ box }) => holdsMiddle(box, now.box) || holdsMiddle(now.box, box));
      log.pieces = [...log.pieces, ...live.filter(isNew)].sort(inReadingOrder);
      chosen.add(list);
    }
    return [...chosen].filter((list) => logs.get(list)?.pane === pane);
  }

  /** @type {(list: Element, log: Log) => void} Brings a record in line with a pane that is back at its start. */
  function realign(list, log) {
    log.correction = { x: 0, y: 0 };
    const { y, height } = placer(log)(boxOf(list));
    const span = layout.union(log.pieces.map(({ box }) => box));
    // A list that spans its rows does not slide along under them: if it has moved since, so have they.
    if (span.height < height * 1.1) log.pieces = placed(log.pieces, (box) => layout.moved(box, 0, y - log.listTop));
  }

  /**
   * Gathers the copies of a list's rows, each within empty copies of its wrappers, which the page's styles may need.
   * @param {Piece[]} pieces
   */
  function assemble(pieces) {
    const copies = new DocumentFragment();
    /** @type {ParentNode} */
    let parent = copies;
    let wrapping = "";
    for (const { copy, box, wrappers, cells } of pieces) {
      const tags = wrappers.map((wrapper) => wrapper.localName).join();
      if (tags !== wrapping) {
        wrapping = tags;
        parent = wrappers.reduceRight((/** @type {ParentNode} */ outer, wrapper) => {
          const shell = /** @type {HTMLElement} */ (wrapper.cloneNode());
          styleOf(shell).display = "contents";
          return outer.appendChild(shell);
        }, copies);
      }
      styleOf(parent.appendChild(copy)).cssText +=
        `position: absolute; inset: 0 auto auto 0; margin: 0; transform: none;
        translate: none; box-sizing: border-box; width: ${box.width}px; height: ${box.height}px; transition: none;
        animation: none; content-visibility: visible`;
      if (cells) copy.replaceChildren(assemble(cells.sort(inReadingOrder)));
    }
    return copies;
  }

  /**
   * Moves copies from the corner of what they are in to their places.
   * @param {Piece[]} pieces
   * @param {{x: number, y: number}} corner where that is, within the scrolled content
   */
  function position(pieces, corner) {
    for (const { copy, box, cells } of pieces) {
      complete(copy);
      Object.assign(styleOf(copy), { top: px(box.y - corner.y), left: px(box.x - corner.x) });
      if (cells) position(cells, box);
    }
  }

  /**
   * The element to put a list's copies in. An editor would take them for typing, so there they go into an empty
   * copy of it.
   * @param {Element} list
   */
  function homeFor(list) {
    if (!(list instanceof HTMLElement && list.isContentEditable)) return list;
    const twin = /** @type {HTMLElement} */ (list.cloneNode());
    Object.assign(twin.style, layout.sizeOf(getComputedStyle(list)));
    list.after(twin);
    base.onUndo(() => twin.remove());
    restyle(list, { position: "absolute", visibility: "hidden", opacity: "0" });
    read.omit(list);
    return twin;
  }

  /** @type {(list: Element, log: Log) => Element} Puts copies of the rows in place of the few that the page has. */
  function fill(list, { pane, pieces }) {
    const home = homeFor(list);
    if (getComputedStyle(home).position === "static") restyle(home, { position: "relative" });
    const copies = assemble(pieces);
    /** @type {Set<Element>} */
    const ours = new Set(copies.children);
    const hidden = new WeakSet();
    const parent = base.shadowOf(home) ?? home;
    base.onUndo(() => {
      for (const copy of ours) copy.remove();
    });
    layout.hold(() => {
      for (const copy of ours) if (!copy.isConnected) parent.append(copy);
      for (const row of layout.partsOf(home)) {
        if (ours.has(row) || hidden.has(row) || sticks(row)) continue;
        const neverCopied = boxOf(row).height >= tallestRow * innerHeight && row.childElementCount < fewestWrapped;
        if (neverCopied && !row.matches("table, tbody")) continue;
        hidden.add(row);
        restyle(row, { visibility: "hidden", opacity: "0" });
        read.omit(row);
      }
    });
    const [view, corner] = [layout.viewBox(pane.view), boxOf(pieces[0].copy)];
    const scrolled = pane.scroller ? pane.position : 0;
    position(pieces, { x: corner.x - view.x + pane.left, y: corner.y - view.y + scrolled });
    return home;
  }

  /**
   * Lets a list's copies show through the boxes that were made for a few of them.
   * @param {Element} home
   * @param {Log} log
   * @returns {Element[]} those boxes that are outside the pane
   */
  function unclip(home, { pane, pieces }) {
    const span = layout.union(leavesOf(pieces).map(({ copy }) => boxOf(copy)));
    const path = [...upFrom(home)];
    const between = path.slice(
      0,
      path.findIndex((above) => layout.isWindow(above) || layout.holds(above, pane.view)),
    );
    const clipping = between.filter((box) => {
      const part = layout.intersect(boxOf(box), span);
      return part.height < span.height - 2 || part.width < span.width - 2;
    });
    if (!pane.isPage && !path.includes(pane.view)) return clipping;
    for (const box of clipping) restyle(box, { overflow: "visible", contain: "none", "clip-path": "none" });
    // A page that shifts its rows keeps no room for the others, and what follows the list must stay below it.
    const own = boxOf(home);
    const needsRoom = pane.windowed && home !== pane.view && span.bottom > own.bottom;
    if (needsRoom) restyle(home, { "min-height": px(span.bottom - own.top) });
    return [];
  }

  /** @param {Element} view How wide it must be for its text. Its rows may be as wide as a sheet of a million pixels. */
  function widthOfText(view) {
    const { left, width } = boxOf(view);
    const { right } = layout.union(seen.linesIn(view, seen.everywhere).map(({ box }) => box));
    return right - left > width ? right - left + textMargin : 0;
  }

  /** @type {(pane: Pane, lists: Element[]) => void} */
  function layOutPane(pane, lists) {
    const own = lists.map((list) => /** @type {Log} */ (logs.get(list)));
    const headings = lists.flatMap((list, i) => unclip(fill(list, own[i]), own[i]));
    const span = layout.union(leavesOf(own.flatMap(({ pieces }) => pieces)).map(({ box }) => box));
    const main = longestOf(own);
    const hole = main.pieces.length > 10 ? holeIn(main) : undefined;
    if (hole !== undefined) seen.report({ reason: "rows", element: pane.view, offset: hole });
    if (pane.isPage) return;
    // Chrome knows how much there is, unless a script moves the pane or the rows at its end were never drawn.
    const unfinished =
      pane.scroller === pane.view &&
      layout
        .blanksIn(pane.view)
        .some(
          ({ from, length }) =>
            from >= boxOf(pane.view).top - pane.position + span.bottom - pane.height && length > 1.5 * pane.height,
        );
    if (unfinished) seen.report({ reason: "rows", element: pane.view, offset: span.bottom });
    const measured = pane.scroller !== pane.view || unfinished;
    if (pane.scroller && pane.scroller !== pane.view) unfold.leave(pane.scroller);
    unfold.plan(pane.view, { ...(measured && { height: span.bottom, width: widthOfText(pane.view) }), headings });
  }

  /** Lays out every chosen list, and gives them. */
  function layOut() {
    const lists = [...chosen].filter((list) => list.isConnected);
    for (const [pane, own] of Map.groupBy(lists, (list) => /** @type {Log} */ (logs.get(list)).pane))
      layOutPane(pane, own);
    return lists;
  }

  /** The pictures in the copies that will be laid out. */
  const pictures = () =>
    leavesOf([...chosen].flatMap((list) => logs.get(list)?.pieces ?? [])).flatMap(({ copy }) => [
      ...copy.querySelectorAll("img"),
    ]);

  function forget() {
    for (const each of [suspects, rewritten, logs, chosen]) each.clear();
  }

  return { note, look, restart, mainListBox, missedSome, choose, layOut, pictures, copyOf, complete, forget };
})();

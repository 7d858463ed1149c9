// For a tab that is open only to be read: its page can neither print nor start a download.
//
// Each script in this folder is one function that runs in the page's own world, where what it needs lives. The page can
// see it there, so none holds anything that the page may not know.

// biome-ignore lint/correctness/noUnusedVariables: run over the DevTools protocol
function blockPrintAndDownloads() {
  // Chrome's print dialog would stop the page, and our own printing with it.
  window.print = new Proxy(window.print, { apply() {} });

  // What a script makes up itself never passes the network, where other downloads are stopped.
  Reflect.get(window, "navigation")?.addEventListener("navigate", (/** @type {any} */ event) => {
    const madeUp = /^(blob|data):/.test(event.destination.url) && !event.destination.sameDocument;
    if (event.downloadRequest !== null || (madeUp && window === top)) event.preventDefault();
  });
}

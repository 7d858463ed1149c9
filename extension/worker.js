// The service worker: it keeps the link to the daemon while the person wants one, and answers the daemon's requests.

import { releaseAll, reviewAll } from "./attach.js";
import { editorOpen, editorPart, startEditor } from "./editor/background.js";
import { dialHelper, dialPort, Failure, Link, protocol } from "./link.js";
import { prompt } from "./prompt.js";
import { allowPause, callScript, installScript, loadScripts, relay } from "./relay.js";
import { noteActivity, readSettings, settings, showState } from "./store.js";
import { attachTab, closeTab, closeUnattended, detachTab, dropSiteZoom, listTabs, openTab } from "./tabs.js";

/**
 * Every request that the daemon can make, beside the DevTools calls that policy.js lists.
 * @type {Record<string, (params: any, link: Link, cancelled: AbortSignal) => Promise<unknown>>}
 */
const requests = {
  listTabs,
  openTab,
  closeTab,
  attach: attachTab,
  detach: detachTab,
  loadScripts,
  installScript,
  callScript,
  allowPause,
  dropSiteZoom,
  prompt,
  editorPart,
  editorOpen,
};

/** @type {Link | undefined} */
let link;
let looping = false;
/** Whether the helper may start the daemon: after `page-scanner stop` it waits for a client to do that. */
let mayStart = true;
let wake = () => {};

/** @type {import("./link.js").Answerer} */
async function answer({ method, sessionId, params = {} }, from, cancelled) {
  try {
    if (sessionId) return await relay(sessionId, method, params);
    if (Object.hasOwn(requests, method)) return await requests[method](params, from, cancelled);
    throw new Failure("VERSION_MISMATCH", `The extension has no ${method}.`, "Run `page-scanner install` again.");
  } catch (error) {
    if (error instanceof Failure && error.kind === "NOT_ALLOWED") noteActivity("Was refused", error.message);
    throw error;
  }
}

const policy = () => ({ drive: settings.access === "drive", hide: settings.hide });

/** Says who we are. A daemon that has written newer files for us has us reload, once. @param {Link} to */
async function introduce(to) {
  const kept = await chrome.storage.local.get({ id: `chrome-${crypto.randomUUID().slice(0, 6)}`, reloadedFor: "" });
  const { version, version_name: build } = chrome.runtime.getManifest();
  const daemon = await to.request("hello", { protocol, id: kept.id, name: settings.name, version, build, ...policy() });
  await chrome.storage.local.set({ id: kept.id, reloadedFor: daemon.reloadFor });
  if (daemon.reloadFor && daemon.reloadFor !== kept.reloadedFor) return chrome.runtime.reload();
  await to.request("lend", {});
  showState("connected", `Lent as ${kept.id}, through page-scanner ${daemon.version}.`);
}

/** Makes one connection, and gives the reason why it ended. */
async function connectOnce() {
  const current = new Link();
  link = current;
  const start = mayStart;
  mayStart = false;
  try {
    if (settings.through === "port") await dialPort(current, settings.port, settings.token);
    else await dialHelper(current, start, (detail) => showState("waiting", detail));
    await Promise.all([current.serve(answer), introduce(current)]);
  } catch (error) {
    current.close(Failure.of(error));
  }
  await releaseAll();
  await closeUnattended();
  return Failure.of(current.cause);
}

async function stayConnected() {
  await readSettings();
  if (looping) return;
  looping = true;
  await closeUnattended();
  // Chrome ends a worker that calls none of its functions for 30 s. If it ends ours anyway, an alarm starts it again.
  const pulse = setInterval(chrome.runtime.getPlatformInfo, 20_000);
  // An alarm rings at most every 30 s, which is as long as a call waits for a browser. So several take turns.
  for (const ms of settings.enabled ? [5000, 12_500, 20_000, 27_500] : []) {
    chrome.alarms.create(String(ms), { when: Date.now() + ms, periodInMinutes: 0.5 });
  }
  while (settings.enabled) {
    const began = Date.now();
    const cause = await connectOnce();
    if (cause.kind === "CANCELLED") continue;
    const waiting = cause.kind === "DAEMON_UNAVAILABLE" && !cause.hint;
    mayStart ||= !waiting;
    showState(waiting ? "waiting" : "failed", `${cause.message} ${cause.hint}`.trim());
    await new Promise((resolve) => {
      wake = () => resolve(null);
      setTimeout(wake, began + (waiting ? 1000 : 3000) - Date.now());
    });
  }
  looping = false;
  clearInterval(pulse);
  chrome.alarms.clearAll();
  showState("off", "No agent can reach this browser until you press Connect.");
}

chrome.storage.local.onChanged.addListener(async (changes) => {
  await readSettings();
  if (["enabled", "name", "through", "port", "token"].some((key) => key in changes)) {
    mayStart = true;
    link?.close(new Failure("CANCELLED", "The settings changed."));
    wake();
    stayConnected();
  } else if (changes.access || changes.hide) {
    link?.notify("policy", policy());
  }
  if (changes.blocked) reviewAll();
});

// What the person asks for in the editor is reason to start the daemon, and to wait a moment for it.
startEditor(async () => {
  await readSettings();
  if (settings.enabled && !link?.serving && !mayStart) {
    mayStart = true;
    link?.close(new Failure("CANCELLED", "The editor needs the daemon."));
    wake();
  }
  for (let tries = 0; settings.enabled && !link?.serving && tries < 40; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  return link?.serving ? link : undefined;
});

chrome.runtime.onInstalled.addListener(async ({ reason }) => {
  // An extension given on the command line counts as installed at each start.
  const { welcomed } = await chrome.storage.local.get("welcomed");
  await chrome.storage.local.set({ welcomed: true });
  if (reason === "install" && !welcomed) chrome.runtime.openOptionsPage();
});
chrome.runtime.onStartup.addListener(stayConnected);
chrome.alarms.onAlarm.addListener(stayConnected);
stayConnected();

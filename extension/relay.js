// Carries DevTools calls to an attached tab, and its events back, as far as policy.js lets them through.

import { holds, noTab } from "./attach.js";
import { Failure } from "./link.js";
import {
  blockedSite,
  checkCommand,
  checkFunction,
  checkInstall,
  isBlocked,
  isRelayed,
  refusalOf,
  stripCredentials,
} from "./policy.js";
import { noteActivity } from "./store.js";
import { noteUnattended } from "./tabs.js";

/** @typedef {import("./attach.js").Hold} Hold */
/** @typedef {{tabId: number, session?: string, contextId: number, script: string, function: string, args?: object[], noWait?: boolean}} ScriptCall */

/** The calls that take back lasting state, each with the call that sets it. @type {Record<string, string>} */
const undoes = {
  "Emulation.clearDeviceMetricsOverride": "Emulation.setDeviceMetricsOverride",
  "Page.stopScreencast": "Page.startScreencast",
};

/** The calls that set lasting state. */
const lastingMethod = /\.(enable|set[A-Z]\w+|startScreencast|emulateNetworkConditions)$/;

/** What the settings page says that an agent did, for the calls that have no function of their own here. */
/** @type {Record<string, string>} */
const activities = {
  "Fetch.fulfillRequest": "Answered a request in its server's place",
  "Network.getResponseBody": "Read the answer to a request",
  "Page.captureScreenshot": "Captured",
  "Page.close": "Closed",
  "Page.printToPDF": "Captured",
  "Page.reload": "Reloaded",
};

/** @param {number} tabId */
function holdOf(tabId) {
  const hold = holds.get(tabId);
  if (!hold) throw noTab(tabId);
  return hold;
}

/**
 * @param {string} address The tab's id, a slash, and the session of a cross-origin frame if the call is for one.
 * @param {string} method
 * @param {Record<string, any>} params
 */
export async function relay(address, method, params) {
  const [tabId, session] = address.split("/");
  const hold = holdOf(Number(tabId));
  checkCommand(method, params, hold);
  if (method.startsWith("Input.") || method === "Runtime.evaluate" || method === "Runtime.callFunctionOn") {
    return drive(hold, method, params, session || undefined);
  }
  if (method === "Page.navigate") return navigate(hold, params.url);
  if (method === "Fetch.enable" && !session) {
    hold.patterns = params.patterns ?? [];
    hold.signsIn = Boolean(params.handleAuthRequests);
    return hold.intercept(hold.send.bind(hold));
  }
  if (Object.hasOwn(activities, method)) noteActivity(activities[method], hold.top.url);
  const result = await hold.send(method, params, session || undefined);
  if (method.startsWith("Network.")) stripCredentials(result);
  if (session) return result;
  if (method === "Page.getFrameTree" && !hold.top.id) hold.top = result.frameTree.frame;
  if (method === "Page.getNavigationHistory") {
    for (const entry of result.entries)
      if (isBlocked(entry.url)) Object.assign(entry, { url: "", userTypedURL: "", title: "" });
  }
  if (lastingMethod.test(method)) hold.replayOnReattach.set(method, params);
  else hold.replayOnReattach.delete(undoes[method] ?? method.replace(/\.disable$/, ".enable"));
  return result;
}

/**
 * Sends input or script text, never twice.
 * @param {Hold} hold
 * @param {string} method
 * @param {object} params
 * @param {string} [session]
 */
async function drive(hold, method, params, session) {
  hold.actedAt = Date.now();
  noteActivity(method.startsWith("Input.") ? "Clicked or typed" : "Ran a script", hold.top.url);
  if (method.startsWith("Input.")) return hold.send(method, params, session, () => ({}));
  // A script that went back to the settings page could change the settings before we saw it arrive.
  const { entries } = await hold.send("Page.getNavigationHistory", {});
  if (entries.some((/** @type {{url: string}} */ entry) => entry.url.startsWith(location.origin))) {
    const message = "Scripts do not run in a tab that has shown one of Page Scanner's own pages.";
    throw new Failure("NOT_ALLOWED", message, "Open the address in a new tab.");
  }
  return hold.send(method, params, session, () => {
    const message = "Another extension's frame cut the script's result off; the script may have run.";
    throw new Failure("SCRIPT_ERROR", message, "Look at the page before you run it again.");
  });
}

/**
 * Page.navigate, as if the person had typed the address. Chrome counts the plain call as a link from this extension:
 * it would leave out a site's SameSite=Strict cookies, and give about:blank this extension's origin.
 * @param {Hold} hold
 * @param {string} address
 */
async function navigate(hold, address) {
  const url = new URL(address).href;
  noteActivity("Opened", url);
  hold.actedAt = Date.now();
  if (url === "about:blank") return navigateFromPage(hold, 'location.assign("about:blank")');
  const { cookies } = await hold.send("Network.getCookies", { urls: [url] });
  if (!cookies.some((/** @type {{sameSite?: string}} */ cookie) => cookie.sameSite === "Strict")) {
    return hold.send("Page.navigate", { url });
  }
  // So an empty stand-in is put at the address, with no request to the site, and it reloads itself.
  const send = hold.send.bind(hold);
  const stopped = Promise.withResolvers();
  let standing = false;
  hold.eventHook = (method, { requestId, frameId, resourceType }) => {
    if (method === "Fetch.requestPaused" && resourceType === "Document" && frameId === hold.top.id && !standing) {
      standing = true;
      const responseHeaders = [{ name: "Content-Type", value: "text/html" }];
      hold.raw("Fetch.fulfillRequest", { requestId, responseCode: 200, responseHeaders, body: "" }).catch(() => {});
      return true;
    }
    if (standing && method === "Page.frameStoppedLoading") stopped.resolve(null);
    return standing && /^(Network\.|Page\.(load|frameStopped))/.test(method);
  };
  try {
    await hold.intercept(send, [{ resourceType: "Document" }]);
    const result = await hold.send("Page.navigate", { url });
    if (!standing || result.errorText) return result; // it stayed in the document, or a service worker answered
    setTimeout(stopped.resolve, 2000);
    await stopped.promise;
  } finally {
    hold.eventHook = undefined;
    await hold.intercept(send);
  }
  return navigateFromPage(hold, "location.reload()");
}

/**
 * Has the page navigate itself, and answers as Page.navigate would.
 * @param {Hold} hold
 * @param {string} expression
 */
async function navigateFromPage(hold, expression) {
  const outcome = Promise.withResolvers();
  const result = { frameId: hold.top.id, loaderId: "", errorText: "net::ERR_ABORTED", isDownload: false };
  hold.eventHook = (method, { frameId, frame, loaderId, requestId, errorText }) => {
    if (method === "Page.frameStartedNavigating" && frameId === result.frameId) result.loaderId = loaderId;
    if (method === "Network.loadingFailed" && requestId === result.loaderId) result.errorText = errorText;
    if (method === "Page.downloadWillBegin") result.isDownload = true;
    if (method === "Page.frameNavigated" && frame.id === result.frameId) {
      outcome.resolve(frame.unreachableUrl ? result : { frameId: frame.id, loaderId: frame.loaderId });
    } else if (method === "Page.frameStoppedLoading" && frameId === result.frameId && result.loaderId) {
      setTimeout(outcome.resolve, 100, result); // a download is announced just after
    }
    return false;
  };
  const { eventHook } = hold;
  setTimeout(outcome.resolve, 60_000, result);
  await hold.send("Network.enable", {});
  await hold.evaluate(expression);
  return outcome.promise.finally(() => {
    if (hold.eventHook === eventHook) hold.eventHook = undefined;
  });
}

/** The text of the scripts that run in pages, by their path in this extension. @type {Map<string, Promise<string>>} */
const sources = new Map();
let scriptCalls = Date.now();

/** @type {(folder: string, script: string) => Promise<string> | undefined} */
function sourceOf(folder, script) {
  if (!/^[a-z]+$/.test(script)) throw new Failure("NOT_ALLOWED", "The extension runs only its own scripts.");
  const path = `${folder}/${script}.js`;
  if (!sources.has(path)) {
    sources.set(
      path,
      fetch(path).then((response) => response.text()),
    );
  }
  return sources.get(path);
}

/**
 * Loading scripts only defines their functions.
 * @param {{tabId: number, session?: string, contextId: number, scripts: string[]}} load
 */
export async function loadScripts({ tabId, session, contextId, scripts }) {
  const sources = await Promise.all(scripts.map((script) => sourceOf("inpage", script)));
  return holdOf(tabId).send("Runtime.evaluate", { expression: sources.join(""), contextId }, session);
}

/** Runs a script of mainworld/ in a session's documents, and in those to come. @param {ScriptCall} call */
export async function installScript({ tabId, session, script, args = [] }) {
  const hold = holdOf(tabId);
  checkInstall(script, hold);
  const method = "Page.addScriptToEvaluateOnNewDocument";
  const argument = JSON.stringify(Reflect.get(args[0] ?? {}, "value") ?? null);
  const params = { source: `(${await sourceOf("mainworld", script)})(${argument})`, runImmediately: true };
  if (script === "unattended" && !session) {
    hold.unattended = true;
    hold.replayOnReattach.set(method, params);
    noteUnattended(tabId);
  }
  return hold.send(method, params, session);
}

/**
 * Runs in the page. It remembers a call for a while, so that asking again after a lost debugger does not run it twice.
 * @param {number} id
 * @param {[string, string, ...unknown[]]} args
 */
function callOnce(id, ...args) {
  const calls = Reflect.get(globalThis, "scannerCalls") ?? new Map();
  Reflect.set(globalThis, "scannerCalls", calls);
  const forget = () => setTimeout(() => calls.delete(id), 12_000);
  if (!calls.has(id)) {
    calls.set(id, Reflect.get(globalThis, "scannerCall")(...args));
    Promise.resolve(calls.get(id)).then(forget, forget);
  }
  return calls.get(id);
}

/** @param {ScriptCall} call */
export async function callScript({ tabId, session, contextId, script, function: name, args = [], noWait }) {
  checkFunction(`${script}.${name}`);
  const hold = holdOf(tabId);
  if (script === "act" || script === "fill") hold.actedAt = Date.now();
  if (script === "read" || script === "snapshot") noteActivity("Read", hold.top.url);
  // Only these two keys: Chrome would run an `unserializableValue` as script text.
  const given = args.map((/** @type {{value?: unknown, objectId?: string}} */ { value, objectId }) => ({
    value,
    objectId,
  }));
  const all = [{ value: ++scriptCalls }, { value: script }, { value: name }, ...given];
  const params = {
    functionDeclaration: `${callOnce}`,
    executionContextId: contextId,
    arguments: all,
    awaitPromise: !noWait,
  };
  return hold.send("Runtime.callFunctionOn", params, session);
}

/**
 * Has Chrome honour the debugger statement in inpage/pause.js, or no longer. The daemon gets nothing else of the
 * Debugger domain: no method, and no event.
 * @param {{tabId: number, allowed: boolean}} request
 */
export async function allowPause({ tabId, allowed }) {
  const hold = holdOf(tabId);
  if (allowed) {
    await hold.send("Debugger.setBlackboxPatterns", { patterns: ["^(?!page-scanner-pause$)"], skipAnonymous: true });
  }
  await hold.send(allowed ? "Debugger.enable" : "Debugger.disable", {});
  return {};
}

/**
 * Decides on a request that Chrome has paused, and says whether that is left to the daemon.
 * @param {Hold} hold
 * @param {any} paused
 */
function screenRequest(hold, { request, requestId, resourceType, frameId, responseStatusCode, responseErrorReason }) {
  if (isBlocked(request.url)) {
    const leaving = resourceType === "Document" && frameId === hold.top.id;
    // The person may take their tab to the site; then it is no longer the agent's.
    chrome.tabs.get(hold.tabId).then(async ({ active }) => {
      const byPerson = leaving && active && !hold.isActing();
      const refusing = byPerson || hold.raw("Fetch.failRequest", { requestId, errorReason: "Aborted" }).catch(() => {});
      if (leaving) hold.end(blockedSite());
      await refusing;
    });
    return false;
  }
  const wanted = hold.patterns.some(
    (one) => one.requestStage !== "Response" && (one.resourceType ?? resourceType) === resourceType,
  );
  if (wanted || responseStatusCode || responseErrorReason) return true;
  hold.raw("Fetch.continueRequest", { requestId }).catch(() => {});
  return false;
}

chrome.debugger.onEvent.addListener(({ tabId = 0, sessionId }, method, /** @type {any} */ params) => {
  const hold = holds.get(tabId);
  if (!hold || hold.cause) return;
  if (method === "Target.attachedToTarget") hold.children.add(params.sessionId);
  if (method === "Target.detachedFromTarget") hold.children.delete(params.sessionId);
  if (method === "Page.javascriptDialogOpening") hold.dialog = params.type;
  if (!sessionId) {
    if (method === "Page.frameNavigated" && !params.frame.parentId) hold.top = params.frame;
    if (method === "Page.frameStartedNavigating" && params.url.startsWith(location.origin))
      hold.end(refusalOf(params.url));
    if (hold.eventHook?.(method, params)) return;
    if (method === "Fetch.requestPaused" && !screenRequest(hold, params)) return;
  }
  if (!isRelayed(method) || hold.eventFilter?.test(method) === false) return;
  if (/^(Network|Fetch)\./.test(method)) stripCredentials(params);
  hold.emit(method, params, sessionId);
});

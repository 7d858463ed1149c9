// Shows a frame as password managers do: bare or in a closed shadow root, at once or when a field gets the focus.

function showMenu() {
  const frame = document.createElement("iframe");
  frame.src = chrome.runtime.getURL("menu.html");
  const host = document.createElement("vault-menu");
  (location.search.includes("closed") ? host.attachShadow({ mode: "closed" }) : host).append(frame);
  document.body.append(host);
}

if (location.search.includes("load")) showMenu();
else document.querySelector("input")?.addEventListener("focus", showMenu, { once: true });

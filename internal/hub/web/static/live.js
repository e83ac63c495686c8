// Keeps a page up to date, follows its log, and sends its forms without leaving it.

const period = 1000;
const logTail = 64 << 10; // how much of a log is read at first
const logKept = 1 << 20; // and how much a page holds
const asText = { Accept: "text/plain" };

// morph makes a node like another, and leaves alone what the reader has typed, opened or selected.
function morph(live, next) {
  if (live.nodeType !== Node.ELEMENT_NODE) {
    if (live.data !== next.data) live.data = next.data;
    return;
  }
  for (const name of new Set([...live.getAttributeNames(), ...next.getAttributeNames()])) {
    if (name === "open" || live.getAttribute(name) === next.getAttribute(name)) continue;
    if (next.hasAttribute(name)) live.setAttribute(name, next.getAttribute(name));
    else live.removeAttribute(name);
  }
  if (live.matches("[data-log]")) return;
  // An answer that is being written must not be pushed off the page by newer questions.
  if (live.id === "todos" && live.querySelector("textarea:focus")?.value) return;

  // Children pair up by id, or else in order.
  const key = (node) => `${node.nodeName} ${node.id ?? ""}`;
  const spare = Map.groupBy(live.childNodes, key);
  const children = [...next.childNodes].map((node) => {
    const partner = spare.get(key(node))?.shift();
    if (partner) morph(partner, node);
    return partner ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();

  // An element that is moved loses its focus and its scroll, so text moves around elements.
  let cursor = live.firstChild;
  for (const node of children) {
    if (node.nodeType === Node.ELEMENT_NODE && node.parentNode === live) {
      while (cursor !== node && cursor.nodeType !== Node.ELEMENT_NODE) {
        const text = cursor;
        cursor = cursor.nextSibling;
        text.remove();
      }
    }
    if (node === cursor) cursor = cursor.nextSibling;
    else live.insertBefore(node, cursor);
  }
}

// load has the browser parse the page, since the security policy lets no script make markup of a string.
function load(url) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "document", timeout: 30 * period });
    request.onload = () => resolve(request);
    request.onerror = request.ontimeout = reject;
    request.open("GET", url);
    request.send();
  });
}

let newest = 0;

async function refresh() {
  const turn = ++newest;
  const request = await load(location.href).catch(() => null);
  if (turn !== newest) return;
  const offline = document.getElementById("offline");
  offline.hidden = request?.status === 200;
  if (!offline.hidden) {
    const why = request?.response?.querySelector(".sentence")?.textContent ?? "the hub does not answer.";
    const text = `This page is no longer live: ${why}`;
    if (offline.textContent !== text) offline.textContent = text;
    return;
  }
  document.title = request.response.title;
  for (const id of ["top", "main"]) morph(document.getElementById(id), request.response.getElementById(id));
  track();
}

let revealed;

// track follows the log, and scrolls the graph to the step in focus if that has changed and is out of sight.
function track() {
  document.querySelectorAll("[data-log]").forEach(follow);
  const graph = document.getElementById("graph");
  const step = graph?.querySelector("[aria-current=true]");
  if (!step || step === revealed) return;
  revealed = step;
  const [frame, box] = [graph.getBoundingClientRect(), step.getBoundingClientRect()];
  const shift = (from, to) => (box[from] < frame[from] || box[to] > frame[to] ? (box[from] + box[to] - frame[from] - frame[to]) / 2 : 0);
  graph.scrollBy(shift("left", "right"), shift("top", "bottom"));
}

// visible drops a terminal's colours and cursor moves, and gives each other control character a sign that can be seen.
function visible(text) {
  return text
    .replace(/\x1b\[[0-9;:?]*[A-Za-z]/g, "")
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, (c) => (c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : "\ufffd"));
}

const readers = new WeakMap();

async function follow(view) {
  if (!readers.has(view)) readers.set(view, { offset: -logTail, decoder: new TextDecoder(), held: "" });
  const reader = readers.get(view);
  if (reader.busy) return;
  reader.busy = true;
  try {
    for (let more = true; more && view.isConnected; ) {
      const response = await fetch(`${view.dataset.log}?offset=${reader.offset}`, { headers: asText });
      if (!response.ok) return;
      const text = reader.held + reader.decoder.decode(await response.arrayBuffer(), { stream: true });
      reader.offset = response.headers.get("Log-End");
      more = response.headers.get("Log-More") === "true";
      // A stretch may end in the middle of a colour, or of a CRLF.
      reader.held = text.slice(-32).match(/(\x1b(\[[0-9;:?]*)?|\r)?$/)[0];
      append(view, visible(text.slice(0, text.length - reader.held.length)));
    }
  } catch {
    // The next refresh says that the hub has gone, or tries again.
  } finally {
    reader.busy = false;
  }
}

function append(view, text) {
  if (!text) return;
  const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 24;
  view.append(text);
  for (let size = view.textContent.length; size > logKept && view.childNodes.length > 1; view.firstChild.remove()) {
    size -= view.firstChild.length;
  }
  if (atEnd) view.scrollTop = view.scrollHeight;
}

let toastTimer;

function toast(text, failed) {
  const output = document.getElementById("toast");
  output.textContent = visible(text).trim();
  output.className = failed ? "bad" : "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (output.textContent = ""), failed ? 12 * period : 4 * period);
}

const sending = new WeakSet();

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-act]")) return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  const body = new URLSearchParams(new FormData(form, event.submitter));
  try {
    const response = await fetch(form.action, { method: "POST", body, headers: asText });
    toast(await response.text(), !response.ok);
    if (response.ok) {
      form.reset();
      form.closest("details")?.removeAttribute("open");
    }
  } catch {
    toast("the hub did not answer, so this may not have been done", true);
  }
  await refresh();
  sending.delete(form);
});

document.addEventListener("click", async (event) => {
  for (const open of document.querySelectorAll(".pop[open]")) open.open = open.contains(event.target);
  const link = event.target.closest("a[data-here]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.getAttribute("href"));
  await refresh();
  const heading = document.querySelector("#focus h2");
  // A click with no count came from the keyboard, which would have to pass every other step to reach this one's log.
  if (event.detail === 0 && !link.closest("#focus")) heading.focus({ preventScroll: true });
  heading.scrollIntoView({ block: "nearest" });
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.querySelector("button").click();
  } else if (event.key === "Escape") {
    const open = event.target.closest(".pop[open]");
    open?.removeAttribute("open");
    open?.querySelector("summary").focus();
    if (event.target.closest("#focus")) document.querySelector("#graph [aria-current=true]").focus();
  }
});

addEventListener("popstate", refresh);

track();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, period));
  if (!document.hidden) await refresh();
}

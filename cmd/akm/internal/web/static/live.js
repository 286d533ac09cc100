// Keeps a page current. The server sends the whole of <main> when it changes,
// and only what differs is touched here, so that focus, selection, scrolling,
// typing and open blocks survive.
const main = document.getElementById("main");
const link = document.getElementById("link");

function patchAttributes(old, fresh) {
  // Whether a block is open is the reader's to say.
  const theirs = (name) => name === "open";
  for (const name of old.getAttributeNames()) {
    if (!theirs(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!theirs(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// held is a log that is left as it is, since its reader has scrolled up and it has lost lines at its top.
let held = null;

// patchChildren pairs nodes by id where they have one, and else by position.
function patchChildren(parent, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const named = new Map();
  for (const child of [...parent.children].filter((child) => child.id)) {
    if (wanted.has(child.id)) named.set(child.id, child);
    else child.remove();
  }
  let next = parent.firstChild;
  for (const child of [...fresh.childNodes]) {
    const old = child.id ? named.get(child.id) : next && !next.id ? next : null;
    if (old?.nodeName !== child.nodeName) {
      parent.insertBefore(child, next);
      continue;
    }
    // Moving a node would take the focus from it, so what is in its way goes.
    while (next && next !== old && !next.id) {
      next = next.nextSibling;
      (next ? next.previousSibling : parent.lastChild).remove();
    }
    if (old === next) next = next.nextSibling;
    else parent.insertBefore(old, next);
    if (old === held) {
      continue;
    } else if (old instanceof Element) {
      patchAttributes(old, child);
      patchChildren(old, child);
    } else if (child.data.startsWith(old.data)) {
      old.appendData(child.data.slice(old.length));
    } else {
      old.data = child.data;
    }
  }
  while (next) {
    const spare = next;
    next = next.nextSibling;
    spare.remove();
  }
}

const log = () => main.querySelector(".log");
const showEndOfLog = () => log()?.scrollTo(0, log().scrollHeight);

const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8;

// The graph moves only when another step comes to matter, and so stays where its reader put it.
let followed;
function followGraph() {
  const shown = (selector) => [...main.querySelectorAll(selector)].find((node) => node.getBoundingClientRect().width);
  const node = shown(".node.busy") ?? shown(".node:is(.wait, .bad, .no, .lost)");
  if (!node || node.getAttribute("href") === followed) return;
  followed = node.getAttribute("href");
  const canvas = node.closest(".canvas");
  const [frame, box] = [canvas.getBoundingClientRect(), node.getBoundingClientRect()];
  if (box.right > frame.right || box.left < frame.left) canvas.scrollLeft += box.left + box.width / 2 - frame.left - frame.width / 2;
  if (box.bottom > frame.bottom || box.top < frame.top) canvas.scrollTop += box.top + box.height / 2 - frame.top - frame.height / 2;
}

const callouts = () => [...main.querySelectorAll(".callout")].map((callout) => callout.id).join();

let latest;
function apply(update) {
  latest = update;
  const [before, asked] = [log(), callouts()];
  const following = !before || atEnd(before);
  const fresh = document.createElement("template");
  fresh.innerHTML = update.html;
  held = following || fresh.content.querySelector(".log")?.textContent.startsWith(before.textContent) ? null : before;
  patchChildren(main, fresh.content);
  main.classList.toggle("holding", Boolean(held?.isConnected));
  document.title = `${update.title} · akm`;
  if (following) showEndOfLog();
  followGraph();
  // A button that has moved into another's place waits again before it takes a click.
  if (callouts() !== asked) {
    for (const button of main.querySelectorAll(".callout button")) {
      button.style.animation = "none";
      button.getBoundingClientRect();
      button.style.animation = "";
    }
  }
}

main.addEventListener("scroll", ({ target }) => target === held && atEnd(held) && apply(latest), true);

function say(tone, words) {
  link.className = tone;
  if (link.textContent !== words) link.textContent = words;
}

// A hidden tab lets go of its stream, since a browser allows six to a server.
let source;
// sending is the form that is on its way. Until its answer comes, nothing moves and no other is sent.
let sending = null;
function connect() {
  source?.close();
  if (document.hidden || sending || !("live" in main.dataset)) return;
  source = new EventSource(location.pathname + location.search);
  source.onmessage = (event) => {
    const update = JSON.parse(event.data);
    apply(update);
    say("good", "Live");
    if (update.final) {
      source.close();
      delete main.dataset.live;
      say("", "");
    }
  };
  source.onerror = () => {
    if (source.readyState === EventSource.CLOSED) say("bad", "Offline: reload");
    else say("wait", "Reconnecting");
  };
}

// patience is how long a form may be on its way before the page takes it that the reader stopped it.
const patience = 20_000;

function stopSending() {
  sending?.removeAttribute("aria-busy");
  sending = null;
  say("", "");
  connect();
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sending) return event.preventDefault();
  sending = event.target;
  sending.setAttribute("aria-busy", "true");
  source?.close();
  say("wait", "Sending");
  setTimeout(stopSending, patience);
});

// The second click of a double click may land on the page that the first one led to.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

addEventListener("pageshow", (event) => event.persisted && stopSending());
document.addEventListener("visibilitychange", connect);
connect();
showEndOfLog();
followGraph();

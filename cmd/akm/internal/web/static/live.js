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
    if (old instanceof Element) {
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

function apply({ title, html }) {
  const before = log();
  const following = !before || before.scrollHeight - before.scrollTop - before.clientHeight < 8;
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  patchChildren(main, fresh.content);
  document.title = `${title} · akm`;
  if (following) showEndOfLog();
}

function say(tone, words) {
  link.className = tone;
  if (link.textContent !== words) link.textContent = words;
}

// A hidden tab lets go of its stream, since a browser allows six to a server.
let source;
function connect() {
  source?.close();
  if (document.hidden || !("live" in main.dataset)) return;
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

document.addEventListener("visibilitychange", connect);
connect();
showEndOfLog();

// A graph that is larger than its frame opens at the step that matters.
const canvas = main.querySelector(".canvas");
const current = [...main.querySelectorAll(".node:is(.busy, .wait, .bad, .lost)")].find((node) => node.getBoundingClientRect().width);
if (current) {
  const [frame, box] = [canvas.getBoundingClientRect(), current.getBoundingClientRect()];
  if (box.right > frame.right) canvas.scrollLeft = box.left - frame.left - frame.width / 2;
  if (box.bottom > frame.bottom) canvas.scrollTop = box.top - frame.top - frame.height / 2;
}

// Keeps the page fresh, and carries out the operator's actions.

const refreshEvery = 1000, requestTimeout = 25000;
const byId = (id) => document.getElementById(id);

function say(element, text) {
  element.textContent = text;
  element.hidden = !text;
}

// patch changes only what differs, so that focus, scrolling and selections stay.
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.nodeName === "FORM" || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const had = [...old.childNodes], wanted = [...fresh.childNodes];
  wanted.forEach((node, i) => (had[i] ? patch(had[i], node) : old.append(node)));
  had.slice(wanted.length).forEach((node) => node.remove());
}

// Unlike fetch, XMLHttpRequest gives a parsed page, so no text is ever made into markup here.
function fetchPage() {
  return new Promise((resolve) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "document", timeout: requestTimeout });
    request.onloadend = () => resolve(request);
    request.open("GET", location.href);
    request.send();
  });
}

let freshAt = new Date();

async function refresh() {
  const { status, response: page } = await fetchPage();
  if (status !== 200 || !page?.querySelector("main")) {
    const cause = page?.getElementById("problem")?.textContent ?? "the dashboard does not answer";
    if (!byId("problem")) say(byId("offline"), `Not updated since ${freshAt.toLocaleTimeString()}: ${cause}`);
    return;
  }
  freshAt = new Date();
  say(byId("offline"), "");
  document.title = page.title;
  patch(document.querySelector("main"), page.querySelector("main"));
}

async function keepFresh() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepFresh, refreshEvery);
  }
}

// post returns why the action failed, or "".
async function post(path) {
  try {
    // The origin leaves out a password in the address, which fetch would refuse.
    const response = await fetch(location.origin + path, { method: "POST" });
    return response.ok ? "" : (await response.json()).error;
  } catch {
    return "The dashboard did not answer. The page will show whether the action took effect.";
  }
}

function confirmAction(button) {
  const dialog = byId("confirm"), proceed = byId("proceed");
  const { question, consequence, post: path } = button.dataset, label = button.textContent;
  say(byId("question"), question);
  say(byId("consequence"), consequence);
  say(byId("refusal"), "");
  Object.assign(proceed, { textContent: label, disabled: false, className: `primary ${button.className}` });
  const act = async () => {
    Object.assign(proceed, { textContent: "Waiting…", disabled: true });
    const refusal = await post(path);
    if (proceed.onclick !== act) return; // the dialog now asks something else
    Object.assign(proceed, { textContent: label, disabled: false });
    say(byId("refusal"), refusal);
    if (!refusal) dialog.close();
    else if (!dialog.open) dialog.showModal();
  };
  proceed.onclick = act;
  dialog.showModal();
}

// Browsers offer the clipboard only on loopback and HTTPS; elsewhere the command is left selected.
async function copy(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  await navigator.clipboard?.writeText(command.textContent).then(() => (button.textContent = "Copied"), () => {});
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-post]")) confirmAction(target);
  else if (target.matches("[data-copy]")) copy(target);
  else if (target.id === "cancel") byId("confirm").close();
});

setTimeout(keepFresh, refreshEvery);

// The server renders every screen. This script adds keyboard shortcuts and the class filter,
// submits forms without a reload, and detects a lost connection to the server.

import { MatchRank, getMatchRank } from "./matching.js";

// Nobody reads a document this quickly, so a second submission within this time is ignored.
const DEBOUNCE_MS = 250;
// A letter this soon after a digit may continue a short name such as "2fa".
const NAME_KEY_INTERVAL_MS = 600;
const DOUBLE_CLICK_MS = 500, DOUBLE_CLICK_PIXELS = 12;
const HEARTBEAT_INTERVAL_MS = 2000, WAITING_POLL_INTERVAL_MS = 300, POLL_TIMEOUT_MS = 15000;

const $ = (selector) => document.querySelector(selector);
const getVisibleChoices = () => [...document.querySelectorAll("#choices .choice:not([hidden])")]
  .sort((a, b) => a.style.order - b.style.order);
const getUndoEventId = () => $("#undo")?.form.elements.event?.value;
let isSubmitting = false, isDisconnected = false, lastSubmission = {}, pollTimer;
let lastClick = {}, keyBurst = {}, typeahead = {};

async function fetchPage(url, options) {
  const response = await fetch(url, options);
  if (response.status === 403) throw new Error("HTTP 403: another server now uses this port.");
  return { url: response.url, html: await response.text(), ok: response.ok };
}

function parseHtml(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

function setFieldValue(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// Show `newDocument`. The focused field keeps what was typed into it after `submittedText`.
function replacePage(newDocument, focusId, submittedText = "") {
  const { id, value, type } = document.activeElement;
  if (type === "text" && value.startsWith(submittedText)) {
    typeahead = { id, text: value.slice(submittedText.length) };
  }
  document.title = newDocument.title;
  $("#page").replaceWith(newDocument.querySelector("#page"));
  (document.getElementById(focusId) ?? $("[autofocus]") ?? $("main")).focus();
  const field = typeahead.text && document.getElementById(typeahead.id);
  if (field) {
    field.focus();
    setFieldValue(field, field.value + typeahead.text);
  }
  if (!$("#waiting")) typeahead = {};
  $("#announcer").textContent = $("#message")?.textContent ?? "";
  lastClick.expiry ??= Math.max(lastClick.time + DOUBLE_CLICK_MS, performance.now() + DEBOUNCE_MS);
}

function setDisconnected(value) {
  isDisconnected = value;
  if (isDisconnected) {
    $("#disconnected").showModal();
  } else if ($("#disconnected").open) {
    $("#disconnected").close();
    $("#unconfirmed").hidden = true;
    $(".pressed")?.classList.remove("pressed");
  }
}

function setBusy(value) {
  $("#page").ariaBusy = String(value);
}

function schedulePoll() {
  clearTimeout(pollTimer);
  const isWaiting = $("#waiting") && !isDisconnected;
  pollTimer = setTimeout(pollServer, isWaiting ? WAITING_POLL_INTERVAL_MS : HEARTBEAT_INTERVAL_MS);
}

// Check the connection. On the waiting screen, also fetch the current URL and show any change.
async function pollServer() {
  const waitingCard = $("#waiting");
  try {
    const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
    const { html } = await fetchPage(waitingCard ? location.href : "/heartbeat", { signal });
    setDisconnected(false);
    if (waitingCard?.isConnected) {
      const newDocument = parseHtml(html), newCard = newDocument.querySelector("#waiting");
      if (!newCard) replacePage(newDocument);
      else if (newCard.innerHTML !== waitingCard.innerHTML) waitingCard.replaceWith(newCard);
    }
  } catch {
    setDisconnected(true);
  }
  schedulePoll();
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event, time = performance.now();
  if (form.method !== "post") return setBusy(true);
  event.preventDefault();
  const isRepeat = form.action === lastSubmission.action && time - lastSubmission.time < DEBOUNCE_MS;
  if (isSubmitting || isDisconnected || isRepeat) return;
  lastSubmission = { action: form.action, time, done: submitForm(form, submitter) };
});

async function submitForm(form, submitter) {
  isSubmitting = true;
  const body = new URLSearchParams(new FormData(form, submitter));
  const submittedText = form.contains(document.activeElement) ? document.activeElement.value : "";
  if (body.has("id") && $("#filter")) clearFilter();
  setBusy(true);
  submitter?.classList.add("pressed");
  try {
    const { url, html, ok } = await fetchPage(form.action, { method: "POST", body });
    if (ok) history.replaceState(null, "", url);
    replacePage(parseHtml(html), body.get("return_url")?.split("#")[1], submittedText);
    schedulePoll();
  } catch {
    $("#unconfirmed").hidden = false;
    setBusy(false);
    setDisconnected(true);
  }
  isSubmitting = false;
}

// If the first click of a double click replaced the page, the second would hit something unseen.
document.addEventListener("click", (event) => {
  const { clientX: x, clientY: y, detail: clickCount } = event, time = performance.now();
  if (!clickCount) return;
  const distance = Math.hypot(x - lastClick.x, y - lastClick.y);
  if (time < lastClick.expiry && distance < DOUBLE_CLICK_PIXELS) {
    event.preventDefault();
    event.stopPropagation();
  } else lastClick = { x, y, time };
}, { capture: true });

addEventListener("pageshow", () => setBusy(false));
document.addEventListener("click", ({ target, ctrlKey, metaKey, shiftKey }) => {
  if (target.closest("nav a") && !(ctrlKey || metaKey || shiftKey)) setBusy(true);
  if (!target.closest("a[href^='/download/']")) return;
  $("#message").textContent = "The download starts when the file is ready.";
  $("#announcer").textContent = $("#message").textContent;
});

function highlightChoice(button) {
  $("#choices .highlighted")?.classList.remove("highlighted");
  button?.classList.add("highlighted");
  button?.scrollIntoView({ block: "nearest" });
  $("#announcer").textContent = button?.querySelector(".name").textContent ?? "";
}

function clearFilter() {
  setFieldValue($("#filter"), "");
  $("#document").focus({ preventScroll: true });
}

// In a multi-label job, a new class becomes a ticked choice. It is saved with the others.
document.addEventListener("click", ({ target }) => {
  if (!$("#confirm") || !target.closest("#new-class")) return;
  const choice = $("#choice-template").content.firstElementChild.cloneNode(true);
  const checkbox = choice.querySelector("input"), name = $("#new-class").value;
  choice.querySelector(".name").textContent = choice.dataset.name = checkbox.value = name;
  $("#choices").prepend(choice);
  checkbox.click();
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("#choices input")) return;
  if ($("#filter").value || document.activeElement.matches("button, #filter")) clearFilter();
  $("#ticked").textContent = new FormData(target.form).getAll("label").join(", ");
  $("#announcer").textContent = `${target.value} ${target.checked ? "ticked" : "unticked"}`;
});

// With nothing ticked, Enter only selects "No class applies", so a stray press cannot answer that.
function confirmChoices() {
  if ($("#choices :checked")) $("#confirm").click();
  else if (!isSubmitting) $("#no-class").focus();
}

document.addEventListener("input", ({ target, isTrusted, isComposing }) => {
  if (target.id !== "filter") return;
  const query = target.value.trim();
  let bestRank = MatchRank.NONE;
  for (const button of document.querySelectorAll("#choices .choice:not(#new-class)")) {
    const alias = JSON.parse(button.dataset.aliases ?? "[]")
      .find((name) => getMatchRank(name, query) === MatchRank.EXACT);
    const rank = alias ? MatchRank.EXACT : getMatchRank(button.dataset.name, query);
    const isMisspelled = rank === MatchRank.MISSPELLED;
    button.dataset.note = alias ? `was “${alias}”` : isMisspelled ? "Did you mean this?" : "";
    button.hidden = rank === MatchRank.NONE;
    button.style.order = rank;
    bestRank = Math.min(bestRank, rank);
  }
  if (!query) delete keyBurst.digits;
  else if (keyBurst.digits && keyBurst.interval < DEBOUNCE_MS && bestRank >= MatchRank.MISSPELLED) return moveKeyBurstToFilter();
  const newClassButton = $("#new-class");
  newClassButton.hidden = !query || bestRank === MatchRank.EXACT;
  newClassButton.style.order = MatchRank.NONE;
  newClassButton.value = newClassButton.querySelector("bdi").textContent = query;
  $("#choices").classList.toggle("filtered", Boolean(query));
  // A misspelling may also be a new name, so neither is preselected and Enter alone saves nothing.
  highlightChoice(query && bestRank !== MatchRank.MISSPELLED ? getVisibleChoices()[0] : null);
  // Emptying the filter restores the shortcuts. On a touch screen that would close the keyboard.
  if (isTrusted && !isComposing && !target.value && !matchMedia("(pointer: coarse)").matches) {
    clearFilter();
  }
});

function handleFilterKey(event) {
  const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const choices = getVisibleChoices(), highlighted = $("#choices .highlighted");
  if (offset) highlightChoice(choices[choices.indexOf(highlighted) + offset] ?? highlighted);
  else if (event.key === "Escape") clearFilter();
  else if (event.key !== "Enter") return;
  else if (isAmbiguousBurst()) moveKeyBurstToFilter();
  else if (highlighted) event.repeat || highlighted.click();
  else if (event.target.value.trim()) highlightChoice(choices[0]);
  else if ($("#confirm") && !event.repeat) confirmChoices();
  event.preventDefault();
}

// Record `character`, and return whether the keys so far spell a name such as "401k".
function extendKeyBurst(character) {
  const time = performance.now(), interval = time - keyBurst.time;
  const isAfterDigits = /^\d+$/.test(keyBurst.text) && interval < NAME_KEY_INTERVAL_MS;
  // Whether the digits start a name shows only when the letters are compared with the classes.
  if (isAfterDigits && /\p{L}/u.test(character)) Object.assign(keyBurst, { digits: keyBurst.text, interval });
  else if (!(interval < DEBOUNCE_MS)) keyBurst = { text: "", undoEventId: getUndoEventId() };
  keyBurst.text += character;
  keyBurst.time = time;
  return /^\d\d\S/.test(keyBurst.text) && new Set(keyBurst.text).size > 1;
}

// One or two letters match some class by chance, as the "fa" of "2fa" matches "failed".
function isAmbiguousBurst() {
  const query = $("#filter").value, best = getVisibleChoices()[0];
  return keyBurst.digits && query.length <= 2 && Number(best.style.order) !== MatchRank.EXACT;
}

// The burst's first digit was taken for a shortcut. Undo that label, and filter by the burst.
async function moveKeyBurstToFilter() {
  const { digits, undoEventId } = keyBurst, letters = $("#filter").value;
  const text = digits && letters ? digits + letters : keyBurst.text;
  keyBurst = {};
  $("#filter").focus();
  setFieldValue($("#filter"), text);
  await lastSubmission.done;
  if (getUndoEventId() !== undoEventId) $("#undo").click();
}

document.addEventListener("keydown", (event) => {
  const { key, code, target } = event;
  if (isDisconnected || event.isComposing || event.altKey) return;
  if (target.id === "filter") {
    const isShortcut = !target.value && ["ArrowLeft", "ArrowRight"].includes(key);
    if (!isShortcut) return handleFilterKey(event);
  } else if (target.matches("input:not(#choices *), textarea, select")) return;
  let button;
  if (event.ctrlKey || event.metaKey) button = key === "z" && $("#undo");
  else if ($("#waiting") && /^\p{L}$/u.test(key)) {
    typeahead = { id: "filter", text: (typeahead.text ?? "") + key };
  } else if (key === "Enter") {
    // A held key must not reach "No class applies". Any other button or link handles Enter itself.
    if (!$("#confirm") || (target.closest("a, button") && !event.repeat)) return;
    event.preventDefault();
    if (!event.repeat) confirmChoices();
  } else if ($("#filter") && !target.closest("header")) {
    // Digits are matched by physical key, since on some layouts (AZERTY) that row types letters.
    const digit = !event.shiftKey && code.match(/^Digit(\d)$/)?.[1];
    const isCharacter = /^\S$/u.test(key);
    // In a multi-label job, quick digits tick several classes, and save nothing yet.
    if (isCharacter && !event.repeat && !$("#confirm") && extendKeyBurst(digit || key)) {
      event.preventDefault();
      return moveKeyBurstToFilter();
    }
    const shortcut = CSS.escape(digit || (event.shiftKey && key.length > 1 ? "none" : key));
    button = $(`[aria-keyshortcuts~="${shortcut}"]`);
    // The second digit of a burst waits for the third key, which shows whether it is a name.
    if (!button && isCharacter && !/^\d\d$/.test(keyBurst.text)) $("#filter").focus();
    if (key === "/") event.preventDefault();
  }
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});

// An explanation is computed only when its disclosure is opened.
document.addEventListener("toggle", async ({ target }) => {
  const link = target.matches(".explanation[open]") && target.querySelector("a");
  if (!link) return;
  const { html, ok } = await fetchPage(link.href).catch(() => ({ ok: false }));
  if (ok) link.replaceWith(...parseHtml(html).querySelector("#explanation").children);
}, { capture: true });

// Escape closes a dialog, but this one must stay open until the server responds.
$("#disconnected").addEventListener("close", () => isDisconnected && setDisconnected(true));
// The cookie now authenticates, so the token need not show in the address bar or a screenshot.
const currentUrl = new URL(location);
currentUrl.searchParams.delete("token");
history.replaceState(null, "", currentUrl);
schedulePoll();

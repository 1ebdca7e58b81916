// Saves steps on pages that work without it. It inserts only what the server has rendered, and so escaped.

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const problem = (message) => element("p", { className: "notice problem", role: "alert", textContent: message });

/** The part of another page that is made to be shown in this one, or else its error. */
export async function partOf(address, options) {
  try {
    const response = await fetch(address, options);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.querySelector("[data-part], .problem") ?? problem("Reload this page, and try again.");
  } catch {
    return problem("The server does not answer. Check that dist-kbp serve is running.");
  }
}

/** Asks once typing pauses, and shows only the answer to the latest question. */
function whileTyping(target, pause, ask, show) {
  let timer, latest;
  target.addEventListener("input", () => {
    clearTimeout(timer);
    const own = (latest = {});
    timer = setTimeout(async () => {
      const answer = await ask();
      if (own === latest) show(answer);
    }, pause);
  });
}

function suggest(input) {
  let list, at;
  const options = () => [...(list?.children ?? [])];
  const close = () => {
    list?.remove();
    [list, at] = [null, -1];
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
  };
  const choose = ({ dataset }) => {
    if (input.dataset.suggest === "go") return location.assign(`/entity/${dataset.id}`);
    [input.value, input.dataset.id] = [dataset.name, dataset.id];
    close();
  };
  const open = (found) => {
    close();
    if (!found?.querySelector("[role=option]") || document.activeElement !== input) return;
    input.after((list = Object.assign(found, { id: "suggestions" })));
    input.ariaExpanded = "true";
    list.addEventListener("mousedown", (event) => event.preventDefault()); // The field keeps the focus.
    options().forEach((option, index) => {
      option.id = `suggestion-${index}`;
      option.addEventListener("click", (event) => (event.preventDefault(), choose(option)));
    });
  };
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list" }).setAttribute("aria-controls", "suggestions");
  close();
  whileTyping(input, 80, () => input.value.trim() ? partOf(`/suggest?${new URLSearchParams({ q: input.value })}`) : null, open);
  input.addEventListener("input", () => (input.dataset.id = ""));
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (list && step) {
      at = (Math.max(at, step < 0 ? 0 : -1) + step + options().length) % options().length;
      options().forEach((option, index) => (option.ariaSelected = String(index === at)));
      input.setAttribute("aria-activedescendant", options()[at].id);
    } else if (event.key === "Enter" && at >= 0) choose(options()[at]);
    else if (event.key === "Escape" && list) close();
    else return;
    event.preventDefault();
  });
  // A chosen namesake is sent by id.
  input.form.addEventListener("formdata", ({ formData }) => input.dataset.id && formData.set(input.name, input.dataset.id));
}

export const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey);

/** A link that shows its page's part in this one, and hides it again. */
function inline(link) {
  const place = document.getElementById(link.dataset.into);
  const toggle = async () => {
    link.ariaExpanded = String(link.ariaExpanded !== "true");
    const part = link.ariaExpanded === "true" && (await partOf(link.href));
    place.replaceChildren(...(part && link.ariaExpanded === "true" ? [part] : []));
  };
  link.ariaExpanded = "false";
  link.addEventListener("click", (event) => isPlainClick(event) && (event.preventDefault(), toggle()));
  if ("atOnce" in link.dataset) toggle();
}

/** The second slot offers only what the answers to the first can have. */
function narrowSlots({ elements: { slot, then, inverse } }) {
  const { subject = "", fillers = "" } = slot.selectedOptions[0].dataset;
  const types = inverse.checked ? [subject] : fillers.split(" ");
  const groups = [...then.querySelectorAll("optgroup")];
  groups.forEach((group) => (group.hidden = group.disabled = !types.includes(group.dataset.subject)));
  if (then.selectedOptions[0].parentElement.disabled) then.value = "";
}

document.querySelectorAll("[data-suggest]").forEach(suggest);
document.querySelectorAll("a[data-into]").forEach(inline);

const question = document.getElementById("question");
if (question) {
  narrowSlots(question);
  question.addEventListener("change", () => narrowSlots(question));
}

const trial = document.getElementById("trial");
if (trial) {
  const ask = () => partOf("/try", { method: "POST", body: new URLSearchParams(new FormData(trial)) });
  whileTyping(trial, 350, ask, (found) => document.getElementById("found").replaceChildren(found));
}

// A correction can take seconds, and a second click would log it twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.submitter?.formMethod === "get") return;
  if (document.body.ariaBusy) event.preventDefault();
  document.body.ariaBusy = "true";
});
addEventListener("pageshow", () => (document.body.ariaBusy = null));

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  document.querySelector("[role=search] input")?.select();
});

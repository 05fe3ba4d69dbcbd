// The playground's state, and what each of the user's actions does to it.

/** A run this young is left to end, so that results keep up with a slider that is being dragged. */
const PATIENCE_MS = 400;
/** A larger file would not fit in a link. */
const MOST_FILE_BYTES = 1_000_000;

/** @type {BuiltIn[]} */
let builtIns = [];
/** @type {BuiltIn | undefined} */
let start;
/** @type {Draft} */
let draft = { toml: "", changes: [], files: [] };
/** What the import that made the draft had to say. @type {string[]} */
let importNotes = [];
let running = false;
let impatience = 0;

const progressBar = byId("progress", HTMLProgressElement);
const startMenu = byId("start", HTMLSelectElement);
const simulator = new Simulator((share) => (progressBar.value = share));
const controls = new Controls(change);
const editor = new Editor((toml) => update({ ...draft, toml }));

/** @param {string} text */
function tell(text) {
  byId("status", HTMLElement).textContent = text;
}

/** @param {unknown} cause */
function complain(cause) {
  if (!(cause instanceof Stopped)) editor.showError(cause instanceof Error ? cause.message : String(cause));
}

/** @param {"running" | "done" | "stopped" | "failed"} state @param {string} words */
function showState(state, words) {
  tell(words);
  document.body.dataset.state = state;
  const [stop, again] = [byId("stop", HTMLButtonElement), byId("again", HTMLButtonElement)];
  const hadFocus = document.activeElement === stop || document.activeElement === again;
  progressBar.hidden = stop.hidden = state !== "running";
  progressBar.value = 0;
  again.hidden = state !== "stopped";
  if (hadFocus) (again.hidden ? stop : again).focus();
  for (const button of document.querySelectorAll("[data-save]:not([data-save=toml])")) {
    button.toggleAttribute("disabled", state !== "done");
  }
}

/** @param {Draft} asked */
async function simulate(asked) {
  const began = performance.now();
  showState("running", "Running…");
  try {
    const { controls: offered, warnings } = await simulator.ask("inspect", { draft: asked });
    if (asked !== draft) return;
    controls.show(offered);
    byId("warnings", HTMLElement).replaceChildren(...[...importNotes, ...warnings].map((it) => element("li", {}, it)));
    // After a change, a lesson's words may no longer be true.
    const asWritten = start?.kind === "lesson" && asked.toml === start.toml && asked.changes.length === 0;
    const page = await simulator.ask("run", { draft: asked, lesson: asWritten ? start?.name : undefined });
    showReport(page, (assignment) => change(...splitAssignment(assignment)));
    editor.showError("");
    showState("done", `Simulated in ${((performance.now() - began) / 1000).toFixed(2)} s.`);
  } catch (cause) {
    if (asked !== draft) return;
    complain(cause);
    if (cause instanceof Stopped) showState("stopped", "Stopped.");
    else showState("failed", "This cannot be run.");
  }
}

/** Runs until the results are those of the latest draft. */
async function catchUp() {
  if (running) {
    impatience ||= setTimeout(() => simulator.stop(), PATIENCE_MS);
    return;
  }
  running = true;
  for (let asked; asked !== draft; ) {
    asked = draft;
    await simulate(asked);
    clearTimeout(impatience);
    impatience = 0;
  }
  running = false;
  // Browsers limit how often the address may change, so it waits for a pause.
  history.replaceState(null, "", linkTo(start, draft));
}

/** @param {Draft} changed */
function update(changed) {
  draft = changed;
  byId("link", HTMLInputElement).value = new URL(linkTo(start, draft), location.href).href;
  const undoButtons = draft.changes.map(([key, value]) => {
    const undo = () => update({ ...draft, changes: draft.changes.filter(([other]) => other !== key) });
    return element("button", { onclick: undo, title: "Undo", ariaLabel: `Undo ${key} = ${value}` }, `${key} = ${value} ×`);
  });
  byId("changes", HTMLElement).replaceChildren(...undoButtons);
  catchUp();
}

/** @param {string} assignment @returns {Pair} */
function splitAssignment(assignment) {
  const equals = assignment.indexOf("=");
  return [assignment.slice(0, equals), assignment.slice(equals + 1)];
}

/** @param {string} key @param {string} value */
function change(key, value) {
  // Counting or moving a whole family of devices undoes the moves of its members.
  const family = key.replace(/\.(count|on)$/, "");
  /** @param {string} other */
  const stays = (other) => other !== key && !(other.startsWith(family) && /^\d+\.on$/.test(other.slice(family.length)));
  update({ ...draft, changes: [...draft.changes.filter(([other]) => stays(other)), [key, value]] });
}

/** @param {{start: BuiltIn | undefined, draft: Draft}} state @param {string[]} notes */
function begin(state, notes = []) {
  [start, importNotes] = [state.start, notes];
  startMenu.value = start ? nameOf(start) : "";
  editor.load(state.draft.toml);
  controls.show([]);
  update(state.draft);
}

/** @param {File[]} chosen */
async function importFiles(chosen) {
  if (chosen.some((file) => file.size > MOST_FILE_BYTES)) {
    throw new Error("the playground takes files of up to 1 MB; `gdssim import` takes larger ones");
  }
  /** @type {Pair[]} */
  const given = await Promise.all(chosen.map(async (file) => [file.name, await file.text()]));
  const scenario = given.find(([name]) => name.endsWith(".toml"));
  if (scenario) {
    return begin({ start: undefined, draft: { toml: scenario[1], changes: [], files: given.filter((it) => it !== scenario) } });
  }
  simulator.stop();
  const { toml, files, drives, warnings } = await simulator.ask("import", { files: given });
  const assumed = drives.length > 0 ? ["For now, one generic drive is assumed beside each GPU."] : [];
  begin({ start: undefined, draft: { toml, files, changes: drives.map(splitAssignment) } }, [...warnings, ...assumed]);
}

/** @param {string} extension */
async function save(extension) {
  if (extension === "toml") {
    // A scenario with an error is saved as it was typed.
    download("scenario.toml", (await simulator.ask("inspect", { draft }).catch(() => draft)).toml);
  } else {
    download(`results.${extension}`, new Uint8Array(await simulator.ask("render", { extension })));
  }
}

function fillStartMenu() {
  startMenu.append(element("option", { value: "", hidden: true }, "Your own"));
  for (const [kind, label] of [["lesson", "Lessons"], ["machine", "Machines"], ["scenario", "Scenarios"]]) {
    const options = builtIns.filter((it) => it.kind === kind).map((it, index) =>
      element("option", { value: nameOf(it), title: it.about }, kind === "lesson" ? `${index + 1}. ${it.about}` : it.name));
    startMenu.append(element("optgroup", { label }, ...options));
  }
}

async function main() {
  builtIns = await simulator.ask("list", {});
  fillStartMenu();
  const [pasted, picker] = [byId("pasted", HTMLTextAreaElement), byId("files", HTMLInputElement)];
  /** @param {unknown} cause */
  const refuse = (cause) => {
    complain(cause);
    byId("problem", HTMLElement).scrollIntoView({ block: "center" });
  };
  startMenu.onchange = () => begin(readLink(`#start=${startMenu.value}`, builtIns));
  onhashchange = () => begin(readLink(location.hash, builtIns));
  picker.onchange = () => importFiles([...(picker.files ?? [])]).catch(refuse).finally(() => (picker.value = ""));
  byId("import", HTMLElement).onclick = () => importFiles([new File([pasted.value], "pasted.txt")]).catch(refuse);
  byId("stop", HTMLElement).onclick = () => simulator.stop();
  byId("again", HTMLElement).onclick = catchUp;
  byId("copy", HTMLElement).onclick = () => copyLink().then(tell);
  for (const button of document.querySelectorAll("[data-save]")) {
    button.addEventListener("click", () => save(button.getAttribute("data-save") ?? "").catch(refuse));
  }
  begin(readLink(location.hash, builtIns));
}

main().catch(complain);

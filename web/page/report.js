// Shows the page of `gdssim run --html` inside the playground, so that the two never differ.

/** With more runs than this, the page's own switch picks one. */
const MOST_SIDE_BY_SIDE = 4;

/**
 * @param {string} html The simulator wrote it, and escaped every name in it.
 * @param {(assignment: string) => void} onTry Hears the change that a lesson ends with.
 */
function showReport(html, onTry) {
  const report = byId("report", HTMLElement);
  const page = new DOMParser().parseFromString(html, "text/html").body;
  page.querySelector("script")?.remove();
  setSideBySide(page);
  offerChange(page, onTry);
  report.replaceChildren(...page.childNodes);
  enliven(report);
}

/** @param {HTMLElement} page */
function setSideBySide(page) {
  const choices = [...page.querySelectorAll(".switch button")];
  const views = [...page.querySelectorAll(".view")];
  if (views.length > MOST_SIDE_BY_SIDE) return;
  views.forEach((view, index) => {
    const title = element("h2", {}, choices[index]?.textContent ?? "");
    title.style.cssText = choices[index]?.getAttribute("style") ?? "";
    view.prepend(title);
    view.removeAttribute("hidden");
  });
  const routes = element("div", { className: "routes" }, ...views);
  const widths = [...routes.querySelectorAll("svg")].map((svg) => svg.viewBox.baseVal.width);
  routes.style.setProperty("--widest", String(Math.max(...widths)));
  page.querySelector(".switch")?.replaceWith(routes);
}

/**
 * A lesson ends with a shell command, which becomes a button.
 * @param {HTMLElement} page @param {(assignment: string) => void} onTry
 */
function offerChange(page, onTry) {
  const command = page.querySelector(".prose p:last-child");
  const assignment = command?.textContent?.split(" --set ")[1];
  if (assignment) command.replaceChildren(element("button", { onclick: () => onTry(assignment) }, `Try ${assignment}`));
}

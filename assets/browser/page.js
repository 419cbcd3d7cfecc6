// What the tool `browser` runs in a page. This file is one expression.
({
  key: Symbol.for("pairls.elements"),

  /** @returns {string} */
  place() {
    return `${document.title}\n${location.href}`.trim();
  },

  /** @param {string} target A number of the last snapshot, or a CSS selector. @returns {HTMLElement} */
  find(target) {
    const number = /^\[?(\d+)\]?$/.exec(target.trim());
    const element = number ? window[this.key]?.[number[1] - 1] : document.querySelector(target);
    if (!element?.isConnected) throw `${target} is not on the page; take a new snapshot`;
    return element;
  },

  /** @param {HTMLElement} element @returns {string | undefined} What a user could do with it. */
  role(element) {
    if (element.matches("a[href]")) return "link";
    if (element.matches("button, summary, input:is([type=submit], [type=button], [type=reset])")) return "button";
    if (element.matches("input, select, textarea")) return element.type;
    if (element.isContentEditable && !element.parentElement?.isContentEditable) return "textarea";
    const role = element.getAttribute("role") ?? (element.onclick ? "button" : "");
    return /^(button|link|tab|menuitem|option|checkbox|radio|switch|textbox|combobox)$/.test(role) ? role : undefined;
  },

  /** @param {HTMLInputElement} element @returns {boolean} */
  isChecked(element) {
    return element.checked ?? element.ariaChecked === "true";
  },

  /** @param {HTMLInputElement} element @param {string} role @returns {string} */
  describe(element, role) {
    const isField = element.matches("input, select, textarea");
    const names = [element.ariaLabel, element.labels?.[0]?.innerText, isField ? "" : element.innerText, element.placeholder];
    const name = [...names, element.title, element.name, element.querySelector("img")?.alt].find((name) => name?.trim());
    const parts = [role, JSON.stringify((name ?? (role === "button" ? element.value : "") ?? "").trim().replace(/\s+/g, " "))];
    if (element.options) parts.push([...element.options].slice(0, 50).map((option) => (option.selected ? "*" : "") + option.text).join(" | "));
    else if (/checkbox|radio|switch/.test(role)) parts.push(this.isChecked(element) ? "checked" : "unchecked");
    else if (isField && element.value && role !== "button") parts.push(`= ${role === "password" ? "(hidden)" : JSON.stringify(element.value)}`);
    return parts.join(" ") + (element.disabled ? " disabled" : "");
  },

  /** @returns {string} The visible text, with a number for each thing that can be used. */
  snapshot() {
    const elements = (window[this.key] = []);
    const read = (node) => {
      if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/\s+/g, " ");
      if (node.nodeType !== Node.ELEMENT_NODE) return "";
      const { display, visibility } = getComputedStyle(node);
      if ((display === "none" || visibility === "hidden") && node.type !== "file") return "";
      const role = this.role(node);
      const holdsControls = role && node.querySelector("a[href], button, input, select, textarea");
      if (role && !holdsControls) return ` [${elements.push(node)}] ${this.describe(node, role)} `;
      if (node.matches("img")) return node.alt ? ` (picture: ${node.alt}) ` : "";
      if (node.matches("iframe")) return `\n(frame: ${node.src})\n`;
      if (node.matches("pre")) return `\n${node.innerText}\n`;
      const assigned = node.assignedNodes?.() ?? [];
      const isClosed = node.matches("details:not([open])");
      const children = isClosed ? node.querySelectorAll(":scope > summary") : assigned.length ? assigned : (node.shadowRoot ?? node).childNodes;
      const text = (holdsControls ? ` [${elements.push(node)}] ${role}: ` : "") + [...children].map(read).join("");
      const mark = /^H\d$/.test(node.tagName) ? "#".repeat(node.tagName[1]) + " " : node.matches("li") ? "- " : "";
      if (display === "table-cell") return `${text} | `;
      return /^(inline|contents)/.test(display) && !node.matches("br") ? text : `\n${mark}${text.trim()}\n`;
    };
    const lines = read(document.body ?? document.documentElement).split("\n");
    return `${this.place()}\n\n${lines.map((line) => line.trim()).filter(Boolean).join("\n")}`;
  },

  /** @param {string} target @returns {[number, number]} */
  centre(target) {
    const element = this.find(target);
    element.scrollIntoView({ block: "center", behavior: "instant" });
    const [box] = element.getClientRects();
    if (!box) throw `${target} cannot be seen`;
    const point = [box.x + box.width / 2, box.y + box.height / 2];
    const top = element.getRootNode().elementFromPoint(...point);
    const isHit = top && (element.contains(top) || top.contains(element) || top.closest("label")?.control === element);
    if (!isHit) throw `${target} is covered by <${top?.localName}> ${top?.innerText?.slice(0, 80) ?? ""}`;
    return point;
  },

  /** @param {string} target */
  focus(target) {
    this.find(target).focus();
  },

  /** @param {string} target @param {string} value @returns {"type" | "click" | "done"} What is left to give it that value. */
  prepare(target, value) {
    const element = this.find(target);
    if (element.disabled || element.readOnly) throw `${target} cannot be changed`;
    if (/checkbox|radio|switch/.test(this.role(element))) return this.isChecked(element) === (value !== "false") ? "done" : "click";
    element.focus();
    if (element.options) {
      const option = [...element.options].find((option) => option.text.trim() === value || option.value === value);
      if (!option) throw `${target} has no such option; it has ${[...element.options].map((option) => option.text).join(", ")}`;
      option.selected = true;
    } else if (/date|time|month|week|color|range/.test(element.type)) {
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(element, value);
      if (value && !element.value) throw `${target} did not take that; a date is like 2025-12-31, and a time like 13:30`;
    } else {
      if (!element.select && !element.isContentEditable) throw `${target} takes no text`;
      if (element.select) element.select();
      else getSelection().selectAllChildren(element);
      return "type";
    }
    for (const kind of ["input", "change"]) element.dispatchEvent(new Event(kind, { bubbles: true }));
    return "done";
  },

  /** @param {string | null} target @param {string} where */
  scroll(target, where) {
    if (target) return this.find(target).scrollIntoView({ block: "center", behavior: "instant" });
    const top = { up: -0.8 * innerHeight, down: 0.8 * innerHeight, top: -1e9, bottom: 1e9 }[where];
    if (!top) throw "scroll `up`, `down`, `top` or `bottom`, or to a target";
    scrollBy({ top, behavior: "instant" });
  },

  /** @param {string | null} target @param {string | null} text @returns {boolean} */
  shows(target, text) {
    const element = target ? this.find(target) : document.body;
    return element.checkVisibility() && element.innerText.includes(text ?? "");
  },
});

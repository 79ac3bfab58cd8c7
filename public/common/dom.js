/** @typedef {Node | string | false | null | undefined | 0} Child Falsy children are omitted. */
/** @typedef {(Child | Child[])[]} Children */

/**
 * Returns the element with this `id`. Throws unless it is an instance of `type`.
 * @template {Element} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function getElement(id, type = /** @type {never} */ (HTMLElement)) {
  const node = document.getElementById(id);
  if (!(node instanceof type)) throw new TypeError(`element #${id} is missing or is not a ${type.name}`);
  return node;
}

/**
 * Replaces a node's children. Strings become text nodes, so feed text is never parsed as markup.
 * @template {Element} Type
 * @param {Type} node
 * @param {Children} children
 */
export function setChildren(node, ...children) {
  node.replaceChildren(...children.flat().flatMap((child) => child || []));
  return node;
}

/**
 * @template {Element} Type
 * @param {Type} node
 * @param {Record<string, string>} attributes
 */
function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {Record<string, string>} attributes
 * @param {Children} children
 */
export function createElement(name, attributes = {}, ...children) {
  return setChildren(setAttributes(document.createElement(name), attributes), ...children);
}

/** @type {(name: string, attributes: Record<string, string>, ...children: Children) => SVGElement} */
export const createSvgElement = (name, attributes, ...children) =>
  setChildren(setAttributes(document.createElementNS('http://www.w3.org/2000/svg', name), attributes), ...children);

/** @type {(text: string, attributes: Record<string, string>, onClick: () => void) => HTMLButtonElement} */
export const createButton = (text, attributes, onClick) =>
  Object.assign(createElement('button', { type: 'button', ...attributes }, text), { onclick: onClick });

/**
 * Returns a link if `href` is an http(s) URL, and plain text otherwise.
 * @param {string | undefined} href
 */
export function createExternalLink(href, text = href) {
  if (!href || !/^https?:\/\//i.test(href)) return createElement('bdi', {}, text);
  return createElement('a', { href, target: '_blank', rel: 'noopener noreferrer', dir: 'auto' }, text);
}

/**
 * Returns a `<dl>` of the `pairs` that have a value.
 * @param {string} className
 * @param {[string, Child | Child[]][]} pairs
 */
export function createDescriptionList(className, pairs) {
  const rows = pairs
    .filter(([, value]) => value)
    .map(([name, value]) => createElement('div', {}, createElement('dt', {}, name), createElement('dd', {}, value)));
  return createElement('dl', { class: className }, rows);
}

/**
 * Sets the text of the element `id`, unless it is unchanged, since a live region announces every assignment.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  const element = getElement(id);
  if (element.textContent !== text) element.textContent = text;
}

/** @type {(link: HTMLAnchorElement, href: string | false | undefined) => void} */
export function setLinkTarget(link, href) {
  if (href) link.href = href;
  else link.removeAttribute('href');
}

/** Sets the tab's title to those of `parts` that have a value. @param {(string | null | undefined)[]} parts */
export function setPageTitle(parts) {
  document.title = [...parts.filter(Boolean), 'Fountain'].join(' · ');
}

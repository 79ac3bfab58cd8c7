// Article pages with the size, tag density, script fraction and compressibility of some 400 real ones.
import { createArray, createTextGenerator, generateToLength } from './generate-text.js';
import { createRandomGenerator, sampleQuantiles } from './random.js';

const PAGE_COUNT = 200;
// biome-ignore format: a table
const SIZE_QUANTILES_KB = [[0, 15], [0.1, 43], [0.25, 63], [0.5, 106], [0.75, 205], [0.9, 348], [0.98, 650], [1, 1200]];

function generatePage(length, generator, { word, words, slug, token, sentence, paragraph }) {
  const { random, between, pick } = generator;
  const origin = `https://www.${word()}-${word()}.example`;
  const classes = createArray(24, () =>
    `${word()}__${word()} ${createArray(between(1, 6), slug).join(' ')}`.slice(0, between(30, 110)),
  );
  const keys = createArray(24, word);
  const createElement = (name, content) => `<${name} class="${pick(classes)}">${content}</${name}>\n`;
  const createAnchor = () =>
    `<a class="${pick(classes)}" href="${pick(['', origin])}/${word()}/${slug()}">${words(1, 5)}</a>`;
  const createImage = () =>
    `<img src="${origin}/media/${token()}.jpg" alt="${words(2, 6)}" width="640" loading="lazy">`;
  const createIcon = () =>
    `<svg viewBox="0 0 24 24"><path d="M${createArray(24, () => between(0, 240) / 10).join(' ')}z"/></svg>`;
  const createMenu = () =>
    createElement('ul', createArray(between(2, 5), () => createElement('li', createAnchor())).join(''));
  const createCard = () =>
    createElement('div', createImage() + createElement('h3', createAnchor()) + createElement('span', sentence()));
  const createTextBlock = () => createElement('div', createArray(between(2, 6), () => paragraph(origin)).join(''));
  const createButton = () =>
    `<!-- ${word()} -->${createElement('button', createIcon() + createElement('span', word()))}`;
  const createMarkup = (size) =>
    generateToLength(
      size,
      () =>
        `    ${createElement('div', createElement('div', pick([createMenu, createCard, createCard, createTextBlock, createTextBlock, createButton])()))}`,
    );

  const createCssRule = () =>
    `.${pick(keys)}-${word()}{margin:${between(0, 40)}px;color:#${between(100, 999)};display:flex}`;
  const createFunction = () =>
    `function ${word()}(e){return e.${pick(keys)}<${between(0, 99)}?"<b>"+e.${word()}+"</b>":null}`;
  const createJsonRecord = () => `{"id":"${token()}","${pick(keys)}":"${words(3, 12)}","url":"${origin}/${slug()}"},`;
  const scriptLength = length * (0.04 + 0.8 * random() ** 2);
  const headScriptLength = scriptLength * (0.2 + 0.8 * random());
  const head = [
    `<meta charset="utf-8"><title>${words(4, 9)} – ${word()}</title>`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<link rel="canonical" href="${origin}/${slug()}/">`,
    `<link rel="alternate" hreflang="de" href="${origin}/de/${slug()}/">`,
    ...createArray(between(8, 24), () => `<meta property="og:${word()}" content="${words(1, 12)}">`),
    ...createArray(between(3, 12), () => `<link rel="stylesheet" type="text/css" href="/assets/${token()}.css">`),
    `<style>${generateToLength(headScriptLength / 2, createCssRule)}</style>`,
    `<script>${generateToLength(headScriptLength / 2, createFunction)}</script>`,
  ].join('\n');
  const state = `<script type="application/json">[${generateToLength(scriptLength - headScriptLength, createJsonRecord)}{}]</script>`;
  const rest = length - head.length - state.length;
  const body = `<nav>${createMenu()}</nav><main>${createMarkup(rest * 0.8)}</main><footer>${createMarkup(rest * 0.2)}</footer>`;
  return `<!DOCTYPE html>\n<html lang="en">\n<head>\n${head}\n</head>\n<body>\n${body}\n${state}\n</body>\n</html>\n`;
}

export function generatePages(seed) {
  const generator = createRandomGenerator(seed);
  const textGenerator = createTextGenerator(generator);
  return sampleQuantiles(PAGE_COUNT, SIZE_QUANTILES_KB).map((kilobytes) =>
    generatePage(kilobytes * 1000, generator, textGenerator),
  );
}

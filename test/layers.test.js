import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const SOURCE = fileURLToPath(new URL('../src', import.meta.url));
const LAYERS =
  'cli server cluster alerts merge follow polling crawl catalog search discovery queue sources sinks http store feed url common'.split(
    ' ',
  );
const getLayerIndex = (path) => LAYERS.indexOf(path.split(sep)[0]);
const isInDirectory = (path) => path.includes(sep);

const FILES = readdirSync(SOURCE, { recursive: true }).filter((file) => file.endsWith('.ts'));

function getImports(file) {
  const imports = readFileSync(join(SOURCE, file), 'utf8').matchAll(/(?:from |import\()'(\.[^']+)\.js'/g);
  return [...imports].map(([, path]) => join(dirname(file), `${path}.ts`));
}

function findImports(predicate) {
  return FILES.flatMap((file) =>
    getImports(file)
      .filter((to) => predicate(file, to))
      .map((to) => `${file} -> ${to}`),
  );
}

test('the scan finds the imports of the source', () => {
  const imported = new Set(FILES.flatMap(getImports));
  expect(imported.size).toBeGreaterThan(FILES.length * 0.9);
  expect([...imported].filter((file) => !FILES.includes(file))).toEqual([]);
});

test('no source directory but cli/commands has more than 18 files', () => {
  const oversized = [...Map.groupBy(FILES, dirname)].filter(([, files]) => files.length > 18);
  expect(oversized.map(([directory]) => directory)).toEqual([join('cli', 'commands')]);
});

test('imports point only to lower layers', () => {
  expect(FILES.filter((file) => isInDirectory(file) && getLayerIndex(file) < 0)).toEqual([]);
  expect(findImports((file, to) => isInDirectory(to) && getLayerIndex(to) < getLayerIndex(file))).toEqual([]);
});

test('only the store imports its migrations', () => {
  const isMigration = (path) => path.startsWith(join('store', 'migrations'));
  const entry = join('store', 'migrations', 'migrate.ts');
  expect(findImports((file, to) => isMigration(to) && to !== entry && !isMigration(file))).toEqual([]);
});

test('there are no import cycles', () => {
  const cycles = [];
  const checked = new Set();
  function visit(file, path) {
    if (path.includes(file)) return void cycles.push([...path.slice(path.indexOf(file)), file].join(' -> '));
    if (checked.has(file)) return;
    for (const to of getImports(file)) visit(to, [...path, file]);
    checked.add(file);
  }
  for (const file of FILES) visit(file, []);
  expect(cycles).toEqual([]);
});

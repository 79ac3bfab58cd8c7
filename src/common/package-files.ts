import { readFileSync } from 'node:fs';

/** Reads and parses the rule file `data/<name>.json`. */
export function readDataFile<Rules>(name: string): Rules {
  return JSON.parse(readFileSync(new URL(`../../data/${name}.json`, import.meta.url), 'utf8'));
}

export const VERSION: string = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).version;

// Reads the memory of a process and its descendants from Linux's /proc.
import { readFileSync } from 'node:fs';

/** Returns the empty string if the process has exited. */
function readProcessFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

function listTreePids(pid) {
  return [pid, ...(readProcessFile(pid, `task/${pid}/children`).match(/\d+/g) ?? []).flatMap(listTreePids)];
}

/** PSS divides a shared page, such as Node's own code, among its processes. The sum of RSS counts it in each. */
export function getTreeMemory(pid) {
  const rollups = listTreePids(pid).map((treePid) => readProcessFile(treePid, 'smaps_rollup'));
  const parseMiB = (field) =>
    rollups.map((text) => Math.round(Number(new RegExp(`^${field}: +(\\d+)`, 'm').exec(text)?.[1] ?? 0) / 1024));
  return { pssMiB: parseMiB('Pss').reduce((sum, mib) => sum + mib), rssMiBByProcess: parseMiB('Rss') };
}

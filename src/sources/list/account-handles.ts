import { getProfileUrl } from '../../url/parse.js';

/** The header of Mastodon's export of followed accounts. Only there is `user@host` not an email address. */
const ACCOUNT_HEADER = /(?:^|[\t,;|])[ "']{0,9}account address[ "']{0,9}(?:[\t,;|]|$)/i;
const HANDLE_CELL = /(?<=^[\s"']{0,9}|[\t,;|]["']?)(@?)([\w.-]{1,99}@[^\s@"',;|]{1,253})(?=[\s"',;|]|$)/g;

export function isAccountHeader(line: string): boolean {
  return ACCOUNT_HEADER.test(line);
}

/** Replaces each cell `@user@host` with its profile's URL, and each `user@host` too if `isAccountTable`. */
export function replaceAccountHandles(line: string, isAccountTable: boolean): string {
  if (!line.includes('@')) return line;
  return line.replace(HANDLE_CELL, (cell, prefix, handle) =>
    prefix || isAccountTable ? (getProfileUrl(`@${handle}`) ?? cell) : cell,
  );
}

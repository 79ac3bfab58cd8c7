export type { BackupOptions } from './sqlite/backup.js';

/** Copies the embedded store to a file while other commands keep running, and returns the file's size in bytes. */
export const backup: typeof import('./sqlite/backup.js').backup = async (file, options) =>
  (await import('./sqlite/backup.js')).backup(file, options);

import { stat } from 'node:fs/promises';
import { FountainError, getErrorMessage } from '../common/errors.js';
import type { Outline } from '../feed/opml/opml-parser.js';
import { isFile, readList, readListFile } from '../follow/subscriptions/read-list.js';
import type { FetcherOptions } from '../http/fetcher.js';
import { getDisplayHost } from '../url/redact.js';
import { type AlertRule, parseRules, type RuleOptions } from './rules.js';

type RuleFileOptions = FetcherOptions & RuleOptions & { signal?: AbortSignal };

/** The active rules, by key. */
export type RuleSource = { readonly rules: ReadonlyMap<string, AlertRule>; reloadIfChanged?(): Promise<boolean> };

/**
 * The rule list and its last valid rules. A file is polled by path, which survives renames and replaced symlinks. A URL
 * is read only once.
 */
export class RuleFile implements RuleSource {
  readonly #path: string;
  readonly #options: RuleFileOptions;
  #loadedSignature = '';
  #lastSignature = '';
  rules: ReadonlyMap<string, AlertRule> = new Map();

  constructor(path: string, options: RuleFileOptions) {
    this.#path = path;
    this.#options = options;
  }

  /** Loads the list for the first time. Throws if it is unusable. */
  async open(): Promise<void> {
    this.#loadedSignature = await this.#readSignature();
    const outlines = await readList(this.#path, this.#options);
    const rejectedCount = this.#applyOutlines(outlines);
    if (this.rules.size > 0) return;
    const name = (await isFile(this.#path)) ? this.#path : getDisplayHost(this.#path);
    if (rejectedCount > 0) throw new FountainError(`${name} has no outline with a valid pattern`);
    const message = `${name} has no outline with both a URL and a pattern; --pattern or --phrase sets a default pattern`;
    // Only a file can be corrected during the run.
    if (name !== this.#path) throw new FountainError(message);
    this.#options.onNotice?.(message);
  }

  /**
   * Returns whether the file was reloaded. It must be unchanged since the previous call, so that no partial write is
   * read.
   */
  async reloadIfChanged(): Promise<boolean> {
    const signature = await this.#readSignature();
    const isStable = signature === this.#lastSignature;
    this.#lastSignature = signature;
    if (!isStable || signature === this.#loadedSignature) return false;
    this.#loadedSignature = signature;
    try {
      this.#applyOutlines(await readListFile(this.#path));
      return true;
    } catch (error) {
      this.#options.onNotice?.(
        `${getErrorMessage(error)}; the last valid set of ${this.rules.size} outline(s) stays active`,
      );
      return false;
    }
  }

  #applyOutlines(outlines: readonly Outline[]): number {
    const { rules, notices, rejectedCount } = parseRules(outlines, this.rules, this.#options);
    for (const notice of notices) this.#options.onNotice?.(notice);
    this.rules = rules;
    return rejectedCount;
  }

  #readSignature(): Promise<string> {
    return stat(this.#path).then(
      ({ ino, size, mtimeMs, ctimeMs }) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`,
      getErrorMessage,
    );
  }
}

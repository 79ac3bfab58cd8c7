import type { DatabaseSync } from 'node:sqlite';
import type { Kysely } from 'kysely';
import type { Tables } from './tables.js';

/** The store or an open transaction. One set of queries serves both engines. */
export type Db = Kysely<Tables>;
export type EngineName = 'sqlite' | 'postgres';

/** Held until it is released or its process exits or is killed. A Postgres lock is also lost with its connection. */
export type Lock = {
  /** Acquires the lock unless it is already held. Returns false if another holder has it. */
  tryAcquire(): Promise<boolean>;
  isHeld(): boolean;
  release(): Promise<void>;
};

export type Engine = {
  name: EngineName;
  db: Db;
  /** Identifies the store in messages, without a password. */
  label: string;
  /** The raw connection, for search and bulk load. */
  sqlite?: DatabaseSync;
  /** A directory shared by all of the store's processes on this machine, if one is available. */
  localDirectory?: string;
  createLock(name: string, isShared: boolean): Lock;
  /** Whether a retry of the same operation may succeed. */
  isTransient(error: unknown): boolean;
  /** Whether the database raised `error`, as opposed to application code. */
  isEngineError(error: unknown): boolean;
  /** Whether the values of one statement caused `error`, as opposed to the state of the store. */
  isDataError(error: unknown): boolean;
};

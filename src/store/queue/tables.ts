import type { Generated } from 'kysely';

/** Times are epoch milliseconds; payloads are JSON. */
export type QueueTables = {
  tasks: {
    id: Generated<number>;
    queue: string;
    /** 0 once the task is ready to run. */
    due: number;
    shard: number;
    site: string;
    subject: string;
    key: string | null;
    attempts: number;
    faults: Generated<number>;
    payload: string;
  };
  outbox: { id: Generated<number>; output: string; key: string | null; payload: string };
  rejected: { id: Generated<number>; output: string; payload: string; reason: string; at: number };
  settings: { key: string; value: string };
  pauses: { host: string; until: number };
};

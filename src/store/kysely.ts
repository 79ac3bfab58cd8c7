// Take Kysely's values from here. As ES modules its 250 files are opened all at once, which is slower, and fails
// under a limit of 256 open files.
import { createRequire } from 'node:module';

export type { Insertable, RawBuilder, Selectable, Updateable } from 'kysely';

export const kysely: typeof import('kysely') = createRequire(import.meta.url)('kysely');
export const { sql } = kysely;

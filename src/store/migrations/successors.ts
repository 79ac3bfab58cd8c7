import { type Migration, runStatements } from './statements.js';

export const addSuccessorColumns: Migration = (tx) =>
  runStatements(tx, [
    'alter table feeds add column is_successor_searched integer not null default 0',
    'alter table followed add column site_url text',
    'alter table followed add column successor text',
  ]);

import { randomBytes } from 'node:crypto';
import { getOrCreateSetting, SERVER_SETTING_KEYS, writeSetting } from './queue/settings.js';
import type { Db } from './store.js';

const SETTING_KEY = SERVER_SETTING_KEYS.ownerToken;

const generateToken = () => randomBytes(24).toString('hex');

/** Returns the secret that identifies the owner to the server, and creates it on first use. */
export function getOwnerToken(db: Db): Promise<string> {
  return getOrCreateSetting(db, SETTING_KEY, generateToken);
}

export function rotateOwnerToken(db: Db): Promise<void> {
  return writeSetting(db, SETTING_KEY, generateToken());
}

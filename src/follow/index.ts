export { exportItems, type ItemExportOptions } from './archive/export-items.js';
export type { ArchivedItem, ItemFilter, ItemPage } from './archive/item-types.js';
export { type ItemSearchOptions, searchItems } from './archive/search-items.js';
export type { ItemEvent } from './items/cloud-event.js';
export type { ItemOutputOptions } from './items/outputs.js';
export { type ProcessOptions, type ProcessProgress, type ProcessReport, processFeeds } from './process.js';
export { repairOpml as repair } from './repair/repair-opml.js';
export type { RepairedFeed, RepairOptions, RepairResult } from './repair/types.js';
export {
  type AddOptions,
  type AddReport,
  addFeeds,
  type RemoveReport,
  removeFeeds,
} from './subscriptions/add-remove.js';
export { type FollowedFeed, listFeeds } from './subscriptions/list-feeds.js';

// The entry point of a `ScanPool` thread.
import { scanSegment } from '../sources/warc/record-scanner.js';
import { getArchivedPageLink } from './archived-pages.js';

export default (segment: Uint8Array) => scanSegment(segment, getArchivedPageLink);

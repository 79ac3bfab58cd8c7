// The entry point of a subprocess that parses the document on stdin, to test whether it crashes. The first line is its
// URL.
import { buffer } from 'node:stream/consumers';
import { parseFeed } from '../../feed/parse/parse-feed.js';

const input = await buffer(process.stdin);
const lineEnd = input.indexOf('\n');
try {
  // Task handlers store the parsed feed as JSON, which doubles the memory use.
  JSON.stringify(parseFeed(input.subarray(lineEnd + 1), { url: input.toString('utf8', 0, lineEnd) }));
} catch {
  // A worker survives an exception, so it is not a crash.
}

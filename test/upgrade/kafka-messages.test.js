import { expect, test } from 'vitest';
import { decodeLinkMessage, encodeLinkMessage } from '../../src/cluster/link-messages.js';

const MODE = { isQuick: true, visitedSince: 5, blogrolls: 2, isListOnly: true };
const LINK = {
  url: 'https://blog.example/post',
  isAdult: true,
  accountBucket: 7,
  postedAt: 9,
  advertised: [{ href: 'https://blog.example/tag/feed', title: 'Tag', isUnsure: true, isSubfeed: true }],
  blogrolls: ['https://blog.example/roll.opml'],
  isRatedAdult: true,
  isNoindex: true,
};
/** The headers that release 0.2.0 writes for that link. */
const HEADERS = {
  source: 'firehose',
  mode: '{"isQuick":true,"visitedSince":5,"blogrolls":2,"isListOnly":true}',
  adult: '7',
  voter: '7',
  posted: '9',
  archived:
    '{"advertised":[{"href":"https://blog.example/tag/feed","title":"Tag","isUnsure":true,"isNarrow":true}],"blogrolls":["https://blog.example/roll.opml"],"isRatedAdult":true,"isNoindex":true}',
};

test('a message of release 0.2.0 decodes without loss', () => {
  const headers = Object.entries(HEADERS).map((pair) => pair.map((text) => Buffer.from(text)));
  expect(decodeLinkMessage({ value: Buffer.from(LINK.url), headers })).toEqual({
    source: 'firehose',
    links: [{ ...LINK, mode: MODE }],
  });
});

test('a link is encoded as release 0.2.0 encodes it', () => {
  expect(encodeLinkMessage(LINK, 'firehose', MODE)).toEqual({ key: 'blog.example', value: LINK.url, headers: HEADERS });
});

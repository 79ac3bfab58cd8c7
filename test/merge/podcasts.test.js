import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { merge } from '../../src/merge/index.js';
import { createTempDirectory } from '../support/command.js';
import { createRssResponse, startMockWeb } from '../support/mock-web.js';

const FEED_URL = 'http://radio.example/episodes';
const MEDIA = 'http://cdn.example';
const ITEMS = [
  {
    title: 'Audio',
    extra: `<enclosure url="${MEDIA}/a.png" type="image/png"/><enclosure url="${MEDIA}/a.pdf" type="application/pdf"/>
      <enclosure url="${MEDIA}/a.m4a?v=2"/><itunes:duration>1:02:03</itunes:duration><itunes:image href="${MEDIA}/art.png"/>`,
  },
  {
    title: 'Video',
    extra: `<media:group><media:content url="${MEDIA}/v" type="video/webm" duration="95">
      <media:thumbnail url="${MEDIA}/still.png"/></media:content></media:group>`,
  },
];

test.for(['rss', 'atom', 'json'])('merge keeps episodes playable as %s, and requests the feed once', async (format) => {
  const web = await startMockWeb({ [FEED_URL]: createRssResponse('Radio', { items: ITEMS }) });
  const { categories } = await merge(FEED_URL, { ...web.options, out: createTempDirectory(), formats: [format] });
  const { items } = parseFeed(readFileSync(categories[0].files[0])).feed;
  expect(items.map((item) => [item.enclosures[0].href, item.durationSeconds, item.image ?? item.thumbnail])).toEqual([
    [`${MEDIA}/a.m4a?v=2`, 3723, `${MEDIA}/art.png`],
    [`${MEDIA}/v`, 95, `${MEDIA}/still.png`],
  ]);
  expect(web.getFetchedUrls()).toEqual([FEED_URL]);
});

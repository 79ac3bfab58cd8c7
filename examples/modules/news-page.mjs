// A channel for a page without a feed: one item per <article> of a page whose URL ends in /news.

/** @type {import('feed-fountain').Channel} */
export default {
  name: 'news_page',
  patterns: [[/\/news\/?$/]],

  async mine(page) {
    const $ = await page.html();
    const items = $('article')
      .toArray()
      .map((article) => ({
        title: $('h1, h2, h3', article).first().text(),
        link: $('a[href]', article).attr('href'),
        published: $('time', article).attr('datetime'),
        summary: $('p', article).first().html(),
      }));
    return { title: $('title').first().text(), items };
  },
};

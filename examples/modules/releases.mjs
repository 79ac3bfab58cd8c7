// A JSON API as a source: the releases of a repository on GitHub, Gitea or Forgejo, such as
// https://api.github.com/repos/OWNER/NAME/releases

const MAX_PAGE_COUNT = 2;

function dropPreviews(feed) {
  return { ...feed, items: feed.items.filter((item) => !item.categories.includes('preview')) };
}

/** @type {import('feed-fountain').Channel<object[]>} */
export default {
  name: 'releases',
  symbol: 'custom',
  patterns: [
    [/^https:\/\/api\.github\.com\/repos\//, /\/releases$/],
    ['/api/v1/repos/', /\/releases$/],
  ],

  async download({ fetch }) {
    let page = await fetch();
    const releases = page.json();
    for (let count = 1; count < MAX_PAGE_COUNT; count++) {
      const nextUrl = /<([^>]+)>;\s*rel="next"/.exec(page.headers.link ?? '')?.[1];
      if (!nextUrl) break;
      page = await fetch(nextUrl);
      releases.push(...page.json());
    }
    return releases;
  },

  mine: (releases) => ({
    items: releases.map((release) => ({
      title: release.name || release.tag_name,
      link: release.html_url,
      published: release.published_at,
      summary: { type: 'text/plain', value: release.body },
      categories: release.prerelease ? ['preview'] : [],
    })),
  }),

  transforms: [dropPreviews],
};

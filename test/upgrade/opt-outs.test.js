import { expect, test } from 'vitest';
import { saveFeeds } from '../../src/store/catalog/feeds.js';
import { listOptOuts } from '../../src/store/catalog/opt-outs.js';
import { removeFromCatalog } from '../../src/store/catalog/removals.js';
import { saveHistory } from '../../src/store/crawl/history.js';
import { createOptOuts } from '../../src/store/migrations/opt-outs.js';
import { runStatements } from '../../src/store/migrations/statements.js';
import { createEntry, describeOnBothEngines } from '../catalog/helpers.js';

const REVERT_SQL = [
  'drop table opt_outs',
  'drop index feeds_by_site_link',
  'alter table removals drop column site_href',
  'alter table removals drop column disallowed_at',
];

describeOnBothEngines('the opt-outs of format 2', (createCatalog) => {
  test("are stored by publisher, and remove that publisher's remaining feeds", async () => {
    const { store } = await createCatalog();
    const keptUrls = ['http://a.example/@jo.rss', 'http://a.example.org/feed', 'http://shared.example/jo/feed'];
    const [optOuts, feeds] = await store.transaction(async (tx) => {
      await saveFeeds(tx, [
        createEntry('hosted', { publisher: 'b.example' }),
        ...['https://www.a.example/news', ...keptUrls].map((rss_href) =>
          createEntry('a', { rss_href, publisher: null }),
        ),
      ]);
      await removeFromCatalog(tx, [{ href: 'http://a.example/feed', reason: 'noindex', publisher: 'a.example' }], 1);
      await saveHistory(tx, [
        { key: 'b.example', expires: 1, findings: { isNoindex: true } },
        { key: 'shared.example', expires: 1, findings: { isNoindex: true, accountCount: 3 } },
      ]);
      await runStatements(tx, REVERT_SQL);
      await createOptOuts(tx, store.engine.name);
      return [await listOptOuts(tx), await tx.selectFrom('feeds').select('rss_href').execute()];
    });
    expect(optOuts.sort()).toEqual(['a.example', 'b.example']);
    expect(feeds.map(({ rss_href }) => rss_href).sort()).toEqual(keptUrls.sort());
  });
});

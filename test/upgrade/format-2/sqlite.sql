-- Made at 1799315919886 by generate.js
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "store_version" ("version" integer);
INSERT INTO store_version VALUES(2);
CREATE TABLE tasks (id integer primary key autoincrement, queue text not null, due bigint not null, shard integer not null,
      site text not null, subject text not null, key text, attempts integer not null, payload text not null, faults integer not null default 0);
INSERT INTO tasks VALUES(7,'refresh',1799316190115,44,'stale.example','stale.example','1',1,'{"href":"http://stale.example/feed.xml"}',0);
INSERT INTO tasks VALUES(8,'{queue of visits.tsv}',1799316194135,109,'tag.example','tag.example',NULL,0,'{"kind":"visit","arrival":{"source":"stdin","url":"http://tag.example/post"},"visit":{"link":"http://tag.example/post","scope":"publisher","budget":12,"known":[],"requests":1,"resumeAt":1799316194135,"steps":[{"via":"tag","href":"http://tag.example/main.xml","isAdvertised":true,"attempts":1}],"postponed":[],"tried":["http://tag.example/post","http://tag.example/post"],"found":[],"dropped":[],"narrow":[],"isRatedAdult":false,"stage":"link","page":"http://tag.example/post"}}',0);
INSERT INTO tasks VALUES(9,'{queue of visits.tsv}',0,192,'files.example','away.example',NULL,0,'{"kind":"visit","arrival":{"source":"stdin","url":"http://away.example/post"},"visit":{"link":"http://away.example/post","scope":"publisher","budget":12,"known":[],"requests":1,"resumeAt":0,"steps":[{"via":"tag","href":"http://files.example/away.xml","isAdvertised":true}],"postponed":[],"tried":["http://away.example/post","http://away.example/post"],"found":[],"dropped":[],"narrow":[],"isRatedAdult":false,"stage":"link","page":"http://away.example/post"},"more":[]}',0);
INSERT INTO tasks VALUES(10,'{queue of visits.tsv}',1799316194102,220,'social.example','social.example/@ada',NULL,0,'{"kind":"visit","arrival":{"source":"stdin","url":"http://social.example/@ada/109876543210987654"},"visit":{"link":"http://social.example/@ada/109876543210987654","scope":"publisher","budget":12,"known":[],"requests":0,"resumeAt":1799316194102,"steps":[{"via":"platform","href":"http://social.example/@ada.rss","attempts":1}],"postponed":[],"tried":[],"found":[],"dropped":[],"narrow":[],"stage":"platform"}}',0);
INSERT INTO tasks VALUES(11,'{queue of visits.tsv}',1799316194149,13,'anchor.example','anchor.example',NULL,0,'{"kind":"visit","arrival":{"source":"stdin","url":"http://anchor.example/post"},"visit":{"link":"http://anchor.example/post","scope":"publisher","budget":12,"known":[],"requests":12,"resumeAt":1799316194149,"steps":[{"via":"anchor","href":"http://anchor.example/latest.rss","title":"RSS","isAdvertised":false,"attempts":1}],"postponed":[],"tried":["http://anchor.example/post","http://anchor.example/post","http://anchor.example/","http://anchor.example/feed","http://anchor.example/rss.xml","http://anchor.example/index.xml","http://anchor.example/feed.xml","http://anchor.example/post/feed.xml","http://anchor.example/post/index.xml","http://anchor.example/post/rss.xml","http://anchor.example/atom.xml","http://anchor.example/rss","http://anchor.example/post/feed/"],"found":[],"dropped":[],"narrow":[],"isRatedAdult":false,"stage":"narrow","page":"http://anchor.example/post","anchors":[]}}',0);
INSERT INTO tasks VALUES(12,'{queue of visits.tsv}',1799316194149,132,'home.example','home.example',NULL,0,'{"kind":"visit","arrival":{"source":"stdin","url":"http://home.example/post"},"visit":{"link":"http://home.example/post","scope":"publisher","budget":12,"known":[],"requests":1,"resumeAt":1799316194149,"steps":[{"via":"home","href":"http://home.example/","attempts":1}],"postponed":[],"tried":["http://home.example/post","http://home.example/post"],"found":[],"dropped":[],"narrow":[],"isRatedAdult":false,"stage":"home","page":"http://home.example/post","anchors":[]}}',0);
INSERT INTO tasks VALUES(13,'{queue of visits.tsv}',0,27,'parked.example','guess.example',NULL,0,'{"kind":"visit","arrival":{"source":"stdin","url":"http://guess.example/"},"visit":{"link":"http://guess.example/","scope":"publisher","budget":12,"known":[],"requests":2,"resumeAt":0,"steps":[{"via":"guess","href":"http://guess.example/feed","route":{"url":"http://parked.example/gone.xml","permanentUrl":"http://parked.example/gone.xml","redirects":1}},{"via":"guess","href":"http://guess.example/rss.xml"},{"via":"guess","href":"http://guess.example/index.xml"},{"via":"guess","href":"http://guess.example/feed.xml"}],"postponed":[],"tried":["http://guess.example/","http://guess.example/"],"found":[],"dropped":[],"narrow":[],"isRatedAdult":false,"isNoindex":false,"stage":"first-guesses","page":"http://guess.example/","anchors":[]},"more":[]}',0);
INSERT INTO tasks VALUES(14,'{queue of visits.tsv}',1799316201925,197,'narrow.example','narrow.example',NULL,0,'{"kind":"visit","arrival":{"source":"stdin","url":"http://narrow.example/"},"visit":{"link":"http://narrow.example/","scope":"publisher","budget":12,"known":[],"requests":11,"resumeAt":1799316201925,"steps":[{"via":"tag","href":"http://narrow.example/tag/tea/feed/","isAdvertised":true,"isNarrow":true,"attempts":1}],"postponed":[],"tried":["http://narrow.example/","http://narrow.example/","http://narrow.example/feed/","http://narrow.example/?feed=rss2","http://narrow.example/rss.xml","http://narrow.example/index.xml","http://narrow.example/feed.xml","http://narrow.example/atom.xml","http://narrow.example/rss","http://narrow.example/feed.json","http://narrow.example/feed.atom","http://narrow.example/blog/feed.xml"],"found":[],"dropped":[],"narrow":[],"isRatedAdult":false,"isNoindex":false,"stage":"narrow","page":"http://narrow.example/","generator":"wordpress","anchors":[]}}',0);
INSERT INTO tasks VALUES(15,'{queue of visits.tsv}',0,61,'folders.example','folders.example',NULL,0,'{"kind":"link","arrival":{"source":"stdin","url":"http://folders.example/news/story"},"more":["http://folders.example/sport/story","http://folders.example/arts/story"]}',0);
INSERT INTO tasks VALUES(16,'{queue of visits.tsv}',1799316194135,44,'stale.example','stale.example','http://stale.example/feed.xml',1,'{"kind":"refetch","href":"http://stale.example/feed.xml","publisher":"stale.example"}',0);
INSERT INTO tasks VALUES(17,'follow',1799359112983,77,'news.example','news.example','xHBx_8bhXGobIn_R9sxoxa',0,'{"kind":"poll","feedKey":"xHBx_8bhXGobIn_R9sxoxa"}',0);
INSERT INTO tasks VALUES(20,'follow',1799316213001,77,'news.example','news.example','article:xHBx_8bhXGobIn_R9sxoxa:a02be5a2-0d4d-450a-849a-2eae8e3fc0c9',1,'{"kind":"article","record":{"id":"d8806998a953e76252a6fa2697fbb308","feedKey":"xHBx_8bhXGobIn_R9sxoxa","source":"http://news.example/feed.xml","foundAt":1799315912974,"feed":{"links":[],"title":"News"},"item":{"id":"n2","link":"http://news.example/late","title":"Its page is late","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://news.example/late","rel":"alternate"}],"enclosures":[]}},"outputs":["stdout (items)"],"needs":{"html":true,"text":false}}',0);
INSERT INTO tasks VALUES(21,'follow',1799317716095,40,'diary.example','diary.example','gmOqHW9Q8Y3C-Xaex104R2',0,'{"kind":"poll","feedKey":"gmOqHW9Q8Y3C-Xaex104R2"}',0);
INSERT INTO tasks VALUES(23,'alerts {queue of alerts.opml}',1799315976260,149,'sky.example','sky.example','alert-entry:e3573f3f-7e7f-47fe-8db4-d407d00320ef',1,'{"kind":"entry","key":"7f18Y5rRWsUPnVMzRByOCUnJd1U","feedTitle":"Sky","title":"In the page","link":"http://sky.example/2","published":null,"bodies":[],"foundAt":1799315916250,"pending":[{"key":"bh7NrnlMFoWmJa1twPm8vP","isPageOnly":true}]}',0);
CREATE TABLE outbox (id integer primary key autoincrement, output text not null, key text, payload text not null);
INSERT INTO outbox VALUES(2,'tsv:{folder}/outbox.tsv','bikes.example/feed.xml','{"rss_href":"http://bikes.example/feed.xml","language":null,"title":"Old Bicycles","subtitle":null,"site_href":null,"tags":null,"sy_updateperiod":null,"sy_updatefrequency":null,"updated_text":null,"updated":null,"latest_article_published_text":null,"latest_article_published":null,"entry_count":2,"status_code":"200","fetched":"2027-01-07T09:58:09.704Z","exception_class":null,"exception_text":null}');
INSERT INTO outbox VALUES(3,'tsv:{folder}/outbox.tsv','sterne.example/feed.xml','{"rss_href":"http://sterne.example/feed.xml","language":"de","title":"Sterne und Planeten","subtitle":null,"site_href":null,"tags":null,"sy_updateperiod":null,"sy_updatefrequency":null,"updated_text":null,"updated":null,"latest_article_published_text":null,"latest_article_published":null,"entry_count":2,"status_code":"200","fetched":"2027-01-07T09:58:09.729Z","exception_class":null,"exception_text":null}');
INSERT INTO outbox VALUES(7,'onItems','gmOqHW9Q8Y3C-Xaex104R2','{"id":"0e73f77918279106b38bcbfdd7d4a10b","feedKey":"gmOqHW9Q8Y3C-Xaex104R2","source":"http://diary.example/feed.xml","foundAt":1799315916090,"feed":{"links":[],"title":"Diary"},"item":{"link":"http://items.example/Diary/entry-1","title":"Diary 1","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://items.example/Diary/entry-1","rel":"alternate"}],"enclosures":[]}}');
INSERT INTO outbox VALUES(8,'onItems','gmOqHW9Q8Y3C-Xaex104R2','{"id":"6d136c1fa7e31ab8f2dab5f5f3181d9c","feedKey":"gmOqHW9Q8Y3C-Xaex104R2","source":"http://diary.example/feed.xml","foundAt":1799315916090,"feed":{"links":[],"title":"Diary"},"item":{"link":"http://items.example/Diary/entry-2","title":"Diary 2","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://items.example/Diary/entry-2","rel":"alternate"}],"enclosures":[]}}');
CREATE TABLE rejected (id integer primary key autoincrement, output text not null, payload text not null, reason text not null,
      at bigint not null);
CREATE TABLE IF NOT EXISTS "sent" (output text not null, key text not null, primary key (output, key)) without rowid;
INSERT INTO sent VALUES('tsv:{folder}/firehose.tsv','posted.example/feed.xml');
INSERT INTO sent VALUES('tsv:{folder}/outbox.tsv','bikes.example/feed.xml');
INSERT INTO sent VALUES('tsv:{folder}/outbox.tsv','garden.example/feed.xml');
INSERT INTO sent VALUES('tsv:{folder}/outbox.tsv','sterne.example/feed.xml');
CREATE TABLE settings (key text primary key, value text not null);
INSERT INTO settings VALUES('progress ZS9VAWJD','{"outputs":[],"startedAt":1799315889494,"updatedAt":1799315889839,"isFinished":true,"links":9,"requests":23,"feeds":3,"backlog":0,"retries":0,"undelivered":0,"failures":{},"feedless":1,"remembered":1,"isStopped":false}');
INSERT INTO settings VALUES('pruned','1799315889517');
INSERT INTO settings VALUES('answered origins','["http://posted.example","http://sky.example","http://news.example","http://stale.example","http://garden.example","http://bikes.example","http://feedless.example","http://sterne.example","http://short.example"]');
INSERT INTO settings VALUES('synced tsv:{folder}/outbox.tsv','1799315891238');
INSERT INTO settings VALUES('filters tsv:{folder}/outbox.tsv','{}');
INSERT INTO settings VALUES('checkpoint tsv:{folder}/outbox.tsv','"106:0b0e8eb83acf28cf"');
INSERT INTO settings VALUES('progress {queue of outbox.tsv}','{"outputs":["tsv:{folder}/outbox.tsv"],"startedAt":1799315891271,"updatedAt":1799315891339,"isFinished":true,"links":3,"requests":0,"feeds":1,"backlog":0,"retries":0,"undelivered":2,"failures":{},"remembered":3,"isStopped":false}');
INSERT INTO settings VALUES('synced tsv:{folder}/visits.tsv','1799315893512');
INSERT INTO settings VALUES('filters tsv:{folder}/visits.tsv','{"adult":true,"platforms":true}');
INSERT INTO settings VALUES('checkpoint tsv:{folder}/visits.tsv','"0:e3b0c44298fc1c14"');
INSERT INTO settings VALUES('progress {queue of visits.tsv}','{"outputs":["tsv:{folder}/visits.tsv"],"startedAt":1799315893536,"updatedAt":1799315911694,"isFinished":false,"links":11,"requests":48,"feeds":0,"backlog":3,"retries":6,"undelivered":0,"failures":{},"shareRead":1,"remembered":1,"feedless":0}');
INSERT INTO settings VALUES('item outputs','["onItems"]');
INSERT INTO settings VALUES('synced tsv:{folder}/firehose.tsv','1799315916299');
INSERT INTO settings VALUES('filters tsv:{folder}/firehose.tsv','{}');
INSERT INTO settings VALUES('checkpoint tsv:{folder}/firehose.tsv','"87:0cb21c436cd61e43"');
INSERT INTO settings VALUES('progress {queue of firehose.tsv}','{"outputs":["tsv:{folder}/firehose.tsv"],"startedAt":1799315916303,"updatedAt":1799315919871,"isFinished":false,"links":2,"requests":3,"feeds":1,"backlog":0,"retries":0,"undelivered":0,"failures":{},"lagMs":3523,"feedless":0,"isStopped":true}');
INSERT INTO settings VALUES('cursor {queue of firehose.tsv}','{"host":"{jetstream}","sequence":2,"timeUs":1799315916348000,"recent":[3807301397,3807301397]}');
CREATE TABLE pauses (host text primary key, until bigint not null);
CREATE TABLE IF NOT EXISTS "visited" (key text primary key, expires bigint not null, findings text not null) without rowid;
INSERT INTO visited VALUES('anchor.example',1801907902903,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"},"folders":[{"feeds":[],"name":"post","isIndexOnly":true}]}');
INSERT INTO visited VALUES('away.example',1801907894073,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"},"folders":[{"feeds":[],"name":"post","isIndexOnly":true}]}');
INSERT INTO visited VALUES('bikes.example',1801907889706,'{"requests":2,"main":{"feeds":[{"href":"http://bikes.example/feed.xml","fingerprints":["Zk3fASGhjHJ","yYTWCqFmK2e"]}]}}');
INSERT INTO visited VALUES('feedless.example',1801907889777,'{"requests":11,"main":{"feeds":[]}}');
INSERT INTO visited VALUES('garden.example',1801907889679,'{"requests":2,"main":{"feeds":[{"href":"http://garden.example/feed.xml","fingerprints":["zljbK28o0IX","dXHyljkWUJH"]}]}}');
INSERT INTO visited VALUES('guess.example',1801907894149,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"}}');
INSERT INTO visited VALUES('home.example',1801907894149,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"},"folders":[{"feeds":[],"name":"post","isIndexOnly":true}]}');
INSERT INTO visited VALUES('http://short.example/Ab3',1799402289734,'{"kind":"moved","movedTo":"http://garden.example/"}');
INSERT INTO visited VALUES('narrow.example',1801907901925,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"}}');
INSERT INTO visited VALUES('posted.example',1801907916858,'{"requests":2,"main":{"feeds":[{"href":"http://posted.example/feed.xml","fingerprints":["z11ZTYrBFuO","BZceDcrCupQ"]}]}}');
INSERT INTO visited VALUES('short.example',1801907889734,'{"mayBeShortener":true,"probes":0}');
INSERT INTO visited VALUES('stale.example',1801735088720,'{"requests":2,"main":{"feeds":[{"href":"http://stale.example/feed.xml","fingerprints":["Yn7C3dg4Ib8","FhtwuoUX2Dy"]}]}}');
INSERT INTO visited VALUES('sterne.example',1801907889732,'{"requests":2,"main":{"feeds":[{"href":"http://sterne.example/feed.xml","fingerprints":["sQpg2wJj-8L","95j7JDKTq9P"]}]}}');
INSERT INTO visited VALUES('tag.example',1801907894135,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"},"folders":[{"feeds":[],"name":"post","isIndexOnly":true}]}');
CREATE TABLE publishers (key text primary key, link_count bigint not null, first_seen bigint not null,
      last_seen bigint not null, adult_links bigint not null, adult_voters integer not null, weekly_accounts integer not null default 0, trend double precision not null default 0, sketch text, trend_day integer) without rowid;
INSERT INTO publishers VALUES('anchor.example',1,1799315893720,1799315893720,0,0,0,0.0,'[20825,274877907278]',NULL);
INSERT INTO publishers VALUES('away.example',1,1799315893720,1799315893720,0,0,0,0.0,'[20825,274877907426]',NULL);
INSERT INTO publishers VALUES('bikes.example',1,1799315889550,1799315891315,0,0,0,0.0,'[20825,274877907895]',NULL);
INSERT INTO publishers VALUES('feedless.example',1,1799315889550,1799315889550,0,0,0,0.0,'[20825,274877906967]',NULL);
INSERT INTO publishers VALUES('folders.example',3,1799315893720,1799315893720,0,0,0,0.0,'[20825,274877907890,274877907046,274877907576]',NULL);
INSERT INTO publishers VALUES('garden.example',1,1799315889550,1799315891315,0,0,0,0.0,'[20825,274877907427]',NULL);
INSERT INTO publishers VALUES('guess.example',1,1799315893720,1799315893720,0,0,0,0.0,'[20825,274877907105]',NULL);
INSERT INTO publishers VALUES('home.example',1,1799315893720,1799315893720,0,0,0,0.0,'[20825,274877907722]',NULL);
INSERT INTO publishers VALUES('narrow.example',1,1799315893720,1799315893720,0,0,0,0.0,'[20825,274877906944]',NULL);
INSERT INTO publishers VALUES('posted.example',1,1799315916839,1799315916839,0,0,1,0.33333333333333331482,'[20825,1204]',20825);
INSERT INTO publishers VALUES('short.example',1,1799315889550,1799315889550,0,0,0,0.0,'[20825,274877907616]',NULL);
INSERT INTO publishers VALUES('social.example/@ada',1,1799315893720,1799315893720,0,0,0,0.0,'[20825,274877907584]',NULL);
INSERT INTO publishers VALUES('stale.example',1,1799143088620,1799315893720,0,0,0,0.0,'[20825,274877907774]',NULL);
INSERT INTO publishers VALUES('sterne.example',1,1799315889550,1799315891315,0,0,0,0.0,'[20825,274877906958]',NULL);
INSERT INTO publishers VALUES('tag.example',1,1799315893720,1799315893720,0,0,0,0.0,'[20825,274877907610]',NULL);
CREATE TABLE feeds (id integer primary key autoincrement, rss_href text not null unique,
      kind text not null, state text not null, language_code text, article_at bigint not null,
      checked_at bigint not null, added_at bigint not null, is_rated_adult integer not null,
      is_adult integer not null default 0, link_count bigint not null default 0, first_seen bigint not null,
      last_seen bigint, needs_terms integer not null, needs_language integer not null,
      revision integer not null default 0, publisher text, format text, etag text, last_modified text,
      language text, title text, subtitle text, site_href text, tags text, sy_updateperiod text,
      sy_updatefrequency text, updated_text text, updated text, latest_article_published_text text,
      latest_article_published text, entry_count integer, status_code text, fetched text, exception_class text,
      exception_text text, headlines text, posts_per_week double precision, folders text, weekly_accounts integer not null default 0, trend double precision not null default 0);
INSERT INTO feeds VALUES(1,'http://stale.example/feed.xml','site','live','en',0,1799143088720,1799143088720,0,0,1,1799143088620,1799315893720,0,0,1,'stale.example','rss',NULL,NULL,NULL,'Stale Bread',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-05T09:58:08.720Z',NULL,NULL,'[{"title":"Stale Bread 2","link":"http://items.example/Stale%20Bread/entry-2"},{"title":"Stale Bread 1","link":"http://items.example/Stale%20Bread/entry-1"}]',NULL,NULL,0,0.0);
INSERT INTO feeds VALUES(2,'http://bikes.example/feed.xml','site','live','en',0,1799315889704,1799315889704,0,0,1,1799315889550,1799315891315,0,0,1,'bikes.example','rss',NULL,NULL,NULL,'Old Bicycles',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-07T09:58:09.704Z',NULL,NULL,'[{"title":"Old Bicycles 2","link":"http://items.example/Old%20Bicycles/entry-2"},{"title":"Old Bicycles 1","link":"http://items.example/Old%20Bicycles/entry-1"}]',NULL,NULL,0,0.0);
INSERT INTO feeds VALUES(3,'http://garden.example/feed.xml','site','live','en',0,1799315889676,1799315889676,0,0,1,1799315889550,1799315891315,0,0,0,'garden.example','rss',NULL,NULL,'en','Kitchen Garden',NULL,NULL,'["compost"]',NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-07T09:58:09.676Z',NULL,NULL,'[{"title":"Kitchen Garden 2","link":"http://items.example/Kitchen%20Garden/entry-2"},{"title":"Kitchen Garden 1","link":"http://items.example/Kitchen%20Garden/entry-1"}]',NULL,NULL,0,0.0);
INSERT INTO feeds VALUES(4,'http://sterne.example/feed.xml','site','live','de',0,1799315889729,1799315889729,0,0,1,1799315889550,1799315891315,0,0,0,'sterne.example','rss',NULL,NULL,'de','Sterne und Planeten',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-07T09:58:09.729Z',NULL,NULL,'[{"title":"Sterne und Planeten 2","link":"http://items.example/Sterne%20und%20Planeten/entry-2"},{"title":"Sterne und Planeten 1","link":"http://items.example/Sterne%20und%20Planeten/entry-1"}]',NULL,NULL,0,0.0);
INSERT INTO feeds VALUES(5,'http://posted.example/feed.xml','site','live',NULL,0,1799315916857,1799315916857,0,0,1,1799315916839,1799315916839,1,1,0,'posted.example','rss',NULL,NULL,NULL,'Posted Early',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-07T09:58:36.857Z',NULL,NULL,'[{"title":"Posted Early 2","link":"http://items.example/Posted%20Early/entry-2"},{"title":"Posted Early 1","link":"http://items.example/Posted%20Early/entry-1"}]',NULL,NULL,1,0.33333333333333331482);
CREATE TABLE followed (key text primary key, url text not null, moved_to text, moved_key text, via_key text,
      origin text not null, dropped_at bigint, name text, title text, category text not null, publisher text,
      delivered_until bigint, polled_at bigint, read_at bigint, failures integer not null default 0, failure text,
      is_gone integer not null default 0, newest_at bigint not null default 0, changed_at bigint not null, polling text);
INSERT INTO followed VALUES('xHBx_8bhXGobIn_R9sxoxa','http://news.example/feed.xml',NULL,NULL,NULL,'added',NULL,NULL,'News','world',NULL,NULL,1799315912974,1799315912974,0,NULL,0,1772442000000,1799315912983,'{"validators":{"bodyHash":"cnHtugCJHKHcbZx_UfHsq5f2lk8","downloadedAt":1799315912977,"newestItemAt":1772442000000,"itemsHash":-762492357},"outputs":["kEnJpNfD"],"intervalMs":43200000,"hints":{}}');
INSERT INTO followed VALUES('gmOqHW9Q8Y3C-Xaex104R2','http://diary.example/feed.xml',NULL,NULL,NULL,'added',NULL,NULL,'Diary','unknown',NULL,NULL,1799315916090,1799315916090,0,NULL,0,0,1799315916095,'{"validators":{"bodyHash":"QTQt6N2eHHOCCQesVCtV2SW18HQ","downloadedAt":1799315916093,"newestItemAt":0,"itemsHash":-1601933953},"outputs":["Yaas_qpn"],"intervalMs":1800000,"hints":{}}');
CREATE TABLE followed_items (key text primary key, seen text not null, newest text not null);
INSERT INTO followed_items VALUES('xHBx_8bhXGobIn_R9sxoxa','[{"outputs":["kEnJpNfD"],"seen":"JsLOKNDfHzg5_79dHV99....QCQ0dvyqKGT6w3A5........fzG_zMWo-hKeMm0c........OTIKAJv8....klRt........"}]','[{"at":1772442000000,"item":{"id":"n3","link":"http://news.example/dated","title":"With a date","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://news.example/dated","rel":"alternate"}],"enclosures":[],"published":"2026-03-02T09:00:00.000Z","publishedText":"Mon, 02 Mar 2026 09:00:00 GMT"}},{"at":0,"item":{"id":"n2","link":"http://news.example/late","title":"Its page is late","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://news.example/late","rel":"alternate"}],"enclosures":[]}},{"at":0,"item":{"link":"http://news.example/linked","title":"Only a link","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://news.example/linked","rel":"alternate"}],"enclosures":[]}},{"at":0,"item":{"title":"Only a title","content":[],"authors":[],"contributors":[],"categories":[],"links":[],"enclosures":[]}}]');
INSERT INTO followed_items VALUES('gmOqHW9Q8Y3C-Xaex104R2','[{"outputs":["Yaas_qpn"],"seen":"q3u3prG3oUbnYcTA........4vWMdzkmOE-2-M2R........"}]','[{"at":0,"item":{"link":"http://items.example/Diary/entry-2","title":"Diary 2","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://items.example/Diary/entry-2","rel":"alternate"}],"enclosures":[]}},{"at":0,"item":{"link":"http://items.example/Diary/entry-1","title":"Diary 1","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://items.example/Diary/entry-1","rel":"alternate"}],"enclosures":[]}}]');
CREATE TABLE alert_watches (queue text not null, key text not null, listed_at bigint not null,
      polling text not null, seen text not null, primary key (queue, key));
INSERT INTO alert_watches VALUES('alerts {queue of alerts.opml}','bh7NrnlMFoWmJa1twPm8vP',1799315916230,'{"feedUrl":"http://sky.example/feed.xml","validators":{"bodyHash":"ECi3kP3fIjAqX6KPgECwWXfenhA","downloadedAt":1799315916244,"newestItemAt":0,"itemsHash":807799981}}','JicKD71a8GdN5gtt........7f18Y5rRaW4ct6hl........');
CREATE TABLE blocks (kind text not null, key text not null, added_at bigint not null, part_of text,
      primary key (kind, key)) without rowid;
CREATE TABLE removals (rss_href text primary key, reason text not null, checked_at bigint not null,
      moved_to text, publisher text) without rowid;
CREATE TABLE feed_terms (position integer primary key,
      id bigint not null unique, title text not null, about text not null,
      headlines text not null);
INSERT INTO feed_terms VALUES(609129441787905,1,' _stale _bread ',' stale bread  stale  example  feed  xml  :kind:site :language:en :site:stale_1aexample ',' stale bread 2  stale bread 1 ');
INSERT INTO feed_terms VALUES(609129441787906,2,' _old _bicycles ',' old bicycles  bikes  example  feed  xml  :kind:site :language:en :site:bikes_1aexample ',' old bicycles 2  old bicycles 1 ');
INSERT INTO feed_terms VALUES(609129441787907,3,' _kitchen _garden ',' kitchen garden  compost  garden  example  feed  xml  :kind:site :language:en :tag:compost :site:garden_1aexample ',' kitchen garden 2  kitchen garden 1 ');
INSERT INTO feed_terms VALUES(610228953415684,4,' _sterne _und _planeten ',' sterne und planeten  sterne  example  feed  xml  :kind:site :language:de :site:sterne_1aexample ',' sterne und planeten 2  sterne und planeten 1 ');
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','feed_search','feed_search',0,'CREATE VIRTUAL TABLE feed_search using fts5(title, about, headlines, content = feed_terms, content_rowid = position,
      detail = none, columnsize = 0, tokenize = "ascii tokenchars '':_''")');
CREATE TABLE IF NOT EXISTS 'feed_search_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO feed_search_data VALUES(1,X'0409271a');
INSERT INTO feed_search_data VALUES(10,X'000000000101010001010101');
INSERT INTO feed_search_data VALUES(137438953473,X'0000025e023031818ac080808080010101a08080808001010132818ac080808080010101a08080808001010a3a6b696e643a73697465818ac080808080010101a08080808001020b6c616e67756167653a6465818ae080808080040b02656e818ac0808080800101010214736974653a62696b65735f31616578616d706c65818ac08080808002071067617264656e5f31616578616d706c65818ac08080808003070f7374616c655f31616578616d706c65818ac08080808001090e65726e655f31616578616d706c65818ae08080808004020b7461673a636f6d706f7374818ac0808080800301095f62696379636c6573818ac08080808002030472656164818ac08080808001020667617264656e818ac0808080800302076b69746368656e818ac0808080800302036f6c64818ac080808080020208706c616e6574656e818ae0808080800402057374616c65818ac08080808001040465726e65818ae080808080040203756e64818ae08080808004010862696379636c6573818ac0808080800203036b6573818ac08080808002020472656164818ac080808080010107636f6d706f7374818ac0808080800301076578616d706c65818ac080808080010101a08080808001010466656564818ac080808080010101a08080808001010667617264656e818ac0808080800301076b69746368656e818ac0808080800301036f6c64818ac080808080020108706c616e6574656e818ae0808080800401057374616c65818ac08080808001030465726e65818ae080808080040103756e64818ae080808080040103786d6c818ac080808080010101a080808080010413131c150e1e1a191815130e10110d120f0e0d120d0e11191610110d120f0e0d');
CREATE TABLE IF NOT EXISTS 'feed_search_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO feed_search_idx VALUES(1,X'',2);
CREATE TABLE IF NOT EXISTS 'feed_search_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO feed_search_config VALUES('version',4);
CREATE TABLE recommendations (id integer primary key autoincrement, list text not null, feed text not null,
      publisher text);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('tasks',25);
INSERT INTO sqlite_sequence VALUES('feeds',5);
INSERT INTO sqlite_sequence VALUES('outbox',10);
CREATE INDEX tasks_in_turn on tasks (queue, due, shard, site);
CREATE UNIQUE INDEX tasks_by_key on tasks (queue, key) where key is not null;
CREATE INDEX outbox_in_turn on outbox (output, id);
CREATE INDEX feeds_by_publisher on feeds (publisher) where publisher is not null;
CREATE INDEX feeds_by_links on feeds (link_count desc, id, state, is_adult, article_at);
CREATE INDEX feeds_by_article on feeds (article_at desc, id, state, is_adult);
CREATE INDEX feeds_by_group on feeds (language_code, kind, state, exception_class, id, article_at);
CREATE INDEX feeds_by_age on feeds (added_at);
CREATE INDEX feeds_needing_terms on feeds (id) where needs_terms = 1;
CREATE INDEX feeds_needing_language on feeds (id) where needs_language = 1;
CREATE INDEX followed_by_category on followed (category, newest_at, changed_at) where dropped_at is null;
CREATE INDEX followed_by_move on followed (moved_key) where moved_key is not null;
CREATE INDEX publishers_by_trend_day on publishers (trend_day) where trend_day is not null;
CREATE INDEX feeds_by_trend on feeds (trend desc, id) where trend > 0;
CREATE TRIGGER feed_terms_added after insert on feed_terms begin
      insert into feed_search (rowid, title, about, headlines) values (new.position, new.title, new.about, new.headlines); end;
CREATE TRIGGER feed_terms_dropped after delete on feed_terms begin
      insert into feed_search (feed_search, rowid, title, about, headlines) values ('delete', old.position, old.title, old.about, old.headlines); end;
CREATE INDEX recommendations_by_list on recommendations (list);
CREATE INDEX recommendations_by_feed on recommendations (feed);
PRAGMA writable_schema=OFF;
COMMIT;

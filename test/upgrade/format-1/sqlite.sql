-- Made at 1799088903652 by make-format-1.js
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "store_version" ("version" integer);
INSERT INTO store_version VALUES(1);
CREATE TABLE tasks (id integer primary key autoincrement, queue text not null, due bigint not null, shard integer not null,
      site text not null, subject text not null, key text, attempts integer not null, payload text not null);
INSERT INTO tasks VALUES(7,'refresh',1799089176348,44,'stale.example','stale.example','1',1,'{"href":"http://stale.example/feed.xml"}');
INSERT INTO tasks VALUES(8,'{queue of visits.tsv}',1799089177843,109,'tag.example','tag.example',NULL,0,'{"kind":"visit","arrival":{"url":"http://tag.example/post","source":"stdin"},"visit":{"link":"http://tag.example/post","scope":"publisher","budget":12,"known":[],"requests":1,"stage":1,"resumeAt":1799089177843,"steps":[{"via":"tag","href":"http://tag.example/main.xml","isAdvertised":true,"attempts":1}],"postponed":[],"tried":["http://tag.example/post","http://tag.example/post"],"found":[],"dropped":[],"narrow":[],"page":"http://tag.example/post","isRatedAdult":false}}');
INSERT INTO tasks VALUES(9,'{queue of visits.tsv}',0,192,'files.example','away.example',NULL,0,'{"kind":"visit","arrival":{"url":"http://away.example/post","source":"stdin"},"visit":{"link":"http://away.example/post","scope":"publisher","budget":12,"known":[],"requests":1,"stage":1,"resumeAt":0,"steps":[{"via":"tag","href":"http://files.example/away.xml","isAdvertised":true}],"postponed":[],"tried":["http://away.example/post","http://away.example/post"],"found":[],"dropped":[],"narrow":[],"page":"http://away.example/post","isRatedAdult":false}}');
INSERT INTO tasks VALUES(10,'{queue of visits.tsv}',1799089177820,220,'social.example','social.example/@ada',NULL,0,'{"kind":"visit","arrival":{"url":"http://social.example/@ada/109876543210987654","source":"stdin"},"visit":{"link":"http://social.example/@ada/109876543210987654","scope":"publisher","budget":12,"known":[],"requests":0,"stage":2,"resumeAt":1799089177820,"steps":[{"via":"platform","href":"http://social.example/@ada.rss","attempts":1}],"postponed":[],"tried":[],"found":[],"dropped":[],"narrow":[]}}');
INSERT INTO tasks VALUES(11,'{queue of visits.tsv}',1799089177847,13,'anchor.example','anchor.example',NULL,0,'{"kind":"visit","arrival":{"url":"http://anchor.example/post","source":"stdin"},"visit":{"link":"http://anchor.example/post","scope":"publisher","budget":12,"known":[],"requests":12,"stage":13,"resumeAt":1799089177847,"steps":[{"via":"anchor","href":"http://anchor.example/latest.rss","title":"RSS","isAdvertised":false,"attempts":1}],"postponed":[],"tried":["http://anchor.example/post","http://anchor.example/post","http://anchor.example/","http://anchor.example/feed","http://anchor.example/rss.xml","http://anchor.example/index.xml","http://anchor.example/feed.xml","http://anchor.example/post/feed.xml","http://anchor.example/post/index.xml","http://anchor.example/post/rss.xml","http://anchor.example/atom.xml","http://anchor.example/rss","http://anchor.example/post/feed/"],"found":[],"dropped":[],"narrow":[],"page":"http://anchor.example/post","isRatedAdult":false,"anchors":[]}}');
INSERT INTO tasks VALUES(12,'{queue of visits.tsv}',1799089177847,132,'home.example','home.example',NULL,0,'{"kind":"visit","arrival":{"url":"http://home.example/post","source":"stdin"},"visit":{"link":"http://home.example/post","scope":"publisher","budget":12,"known":[],"requests":1,"stage":6,"resumeAt":1799089177847,"steps":[{"via":"home","href":"http://home.example/","attempts":1}],"postponed":[],"tried":["http://home.example/post","http://home.example/post"],"found":[],"dropped":[],"narrow":[],"page":"http://home.example/post","isRatedAdult":false,"anchors":[]}}');
INSERT INTO tasks VALUES(13,'{queue of visits.tsv}',0,27,'parked.example','guess.example',NULL,0,'{"kind":"visit","arrival":{"url":"http://guess.example/","source":"stdin"},"visit":{"link":"http://guess.example/","scope":"publisher","budget":12,"known":[],"requests":2,"stage":8,"resumeAt":0,"steps":[{"via":"guess","href":"http://guess.example/feed","route":{"url":"http://parked.example/gone.xml","permanentUrl":"http://parked.example/gone.xml","redirects":1}},{"via":"guess","href":"http://guess.example/rss.xml"},{"via":"guess","href":"http://guess.example/index.xml"},{"via":"guess","href":"http://guess.example/feed.xml"}],"postponed":[],"tried":["http://guess.example/","http://guess.example/"],"found":[],"dropped":[],"narrow":[],"page":"http://guess.example/","isRatedAdult":false,"anchors":[]}}');
INSERT INTO tasks VALUES(14,'{queue of visits.tsv}',1799089185750,197,'narrow.example','narrow.example',NULL,0,'{"kind":"visit","arrival":{"url":"http://narrow.example/","source":"stdin"},"visit":{"link":"http://narrow.example/","scope":"publisher","budget":12,"known":[],"requests":11,"stage":13,"resumeAt":1799089185750,"steps":[{"via":"tag","href":"http://narrow.example/tag/tea/feed/","isAdvertised":true,"isNarrow":true,"attempts":1}],"postponed":[],"tried":["http://narrow.example/","http://narrow.example/","http://narrow.example/feed/","http://narrow.example/?feed=rss2","http://narrow.example/rss.xml","http://narrow.example/index.xml","http://narrow.example/feed.xml","http://narrow.example/atom.xml","http://narrow.example/rss","http://narrow.example/feed.json","http://narrow.example/feed.atom","http://narrow.example/blog/feed.xml"],"found":[],"dropped":[],"narrow":[],"page":"http://narrow.example/","generator":"wordpress","isRatedAdult":false,"anchors":[]}}');
INSERT INTO tasks VALUES(15,'{queue of visits.tsv}',0,61,'folders.example','folders.example',NULL,0,'{"kind":"link","arrival":{"url":"http://folders.example/news/story","source":"stdin"},"more":["http://folders.example/sport/story","http://folders.example/arts/story"]}');
INSERT INTO tasks VALUES(16,'{queue of visits.tsv}',1799089177842,44,'stale.example','stale.example','http://stale.example/feed.xml',1,'{"kind":"refetch","href":"http://stale.example/feed.xml","publisher":"stale.example"}');
INSERT INTO tasks VALUES(17,'follow',1799132096847,77,'news.example','news.example','xHBx_8bhXGobIn_R9sxoxa',0,'{"kind":"poll","feedKey":"xHBx_8bhXGobIn_R9sxoxa"}');
INSERT INTO tasks VALUES(20,'follow',1799089196856,77,'news.example','news.example','xHBx_8bhXGobIn_R9sxoxa bb8be1aa-3a24-432a-8346-12290168fb6d',1,'{"kind":"article","route":{"url":"http://news.example/late","permanentUrl":"http://news.example/late","redirects":0},"record":{"id":"d8806998a953e76252a6fa2697fbb308","feedKey":"xHBx_8bhXGobIn_R9sxoxa","source":"http://news.example/feed.xml","foundAt":1799088896841,"feed":{"links":[],"title":"News"},"item":{"id":"n2","link":"http://news.example/late","title":"Its page is late","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://news.example/late","rel":"alternate"}],"enclosures":[]}},"outputs":["stdout (items)"],"needs":{"html":true,"text":false}}');
INSERT INTO tasks VALUES(21,'follow',1799090699904,40,'diary.example','diary.example','gmOqHW9Q8Y3C-Xaex104R2',0,'{"kind":"poll","feedKey":"gmOqHW9Q8Y3C-Xaex104R2"}');
INSERT INTO tasks VALUES(23,'alerts {queue of alerts.opml}',1799088959950,149,'sky.example','sky.example',NULL,1,'{"kind":"entry","key":"7f18Y5rRWsUPnVMzRByOCUnJd1U","feedTitle":"Sky","title":"In the page","link":"http://sky.example/2","published":null,"bodies":[],"foundAt":1799088899947,"pending":[{"key":"bh7NrnlMFoWmJa1twPm8vP","isPageOnly":true}]}');
CREATE TABLE outbox (id integer primary key autoincrement, output text not null, key text, payload text not null);
INSERT INTO outbox VALUES(2,'tsv:{folder}/outbox.tsv','bikes.example/feed.xml','{"rss_href":"http://bikes.example/feed.xml","language":null,"title":"Old Bicycles","subtitle":null,"site_href":null,"tags":null,"sy_updateperiod":null,"sy_updatefrequency":null,"updated_text":null,"updated":null,"latest_article_published_text":null,"latest_article_published":null,"entry_count":2,"status_code":"200","fetched":"2027-01-04T18:54:36.241Z","exception_class":null,"exception_text":null}');
INSERT INTO outbox VALUES(3,'tsv:{folder}/outbox.tsv','sterne.example/feed.xml','{"rss_href":"http://sterne.example/feed.xml","language":"de","title":"Sterne und Planeten","subtitle":null,"site_href":null,"tags":null,"sy_updateperiod":null,"sy_updatefrequency":null,"updated_text":null,"updated":null,"latest_article_published_text":null,"latest_article_published":null,"entry_count":2,"status_code":"200","fetched":"2027-01-04T18:54:36.259Z","exception_class":null,"exception_text":null}');
INSERT INTO outbox VALUES(7,'onItems','gmOqHW9Q8Y3C-Xaex104R2','{"id":"0e73f77918279106b38bcbfdd7d4a10b","feedKey":"gmOqHW9Q8Y3C-Xaex104R2","source":"http://diary.example/feed.xml","foundAt":1799088899902,"feed":{"links":[],"title":"Diary"},"item":{"link":"http://items.example/Diary/entry-1","title":"Diary 1","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://items.example/Diary/entry-1","rel":"alternate"}],"enclosures":[]}}');
INSERT INTO outbox VALUES(8,'onItems','gmOqHW9Q8Y3C-Xaex104R2','{"id":"6d136c1fa7e31ab8f2dab5f5f3181d9c","feedKey":"gmOqHW9Q8Y3C-Xaex104R2","source":"http://diary.example/feed.xml","foundAt":1799088899902,"feed":{"links":[],"title":"Diary"},"item":{"link":"http://items.example/Diary/entry-2","title":"Diary 2","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://items.example/Diary/entry-2","rel":"alternate"}],"enclosures":[]}}');
CREATE TABLE rejected (id integer primary key autoincrement, output text not null, payload text not null, reason text not null,
      at bigint not null);
CREATE TABLE held (output text not null, key text not null, primary key (output, key)) without rowid;
INSERT INTO held VALUES('tsv:{folder}/firehose.tsv','posted.example/feed.xml');
INSERT INTO held VALUES('tsv:{folder}/outbox.tsv','bikes.example/feed.xml');
INSERT INTO held VALUES('tsv:{folder}/outbox.tsv','garden.example/feed.xml');
INSERT INTO held VALUES('tsv:{folder}/outbox.tsv','sterne.example/feed.xml');
CREATE TABLE settings (key text primary key, value text not null);
INSERT INTO settings VALUES('progress ZS9VAWJD','{"outputs":[],"startedAt":1799088876093,"updatedAt":1799088876286,"isFinished":true,"links":9,"requests":23,"feeds":0,"backlog":0,"retries":0,"undelivered":0,"failures":{}}');
INSERT INTO settings VALUES('pruned','1799088876096');
INSERT INTO settings VALUES('synced tsv:{folder}/outbox.tsv','1799088876669');
INSERT INTO settings VALUES('checkpoint tsv:{folder}/outbox.tsv','"106:c5bf0bdb5149a5ce"');
INSERT INTO settings VALUES('progress {queue of outbox.tsv}','{"outputs":["tsv:{folder}/outbox.tsv"],"startedAt":1799088876677,"updatedAt":1799088876703,"isFinished":true,"links":3,"requests":0,"feeds":1,"backlog":0,"retries":0,"undelivered":2,"failures":{}}');
INSERT INTO settings VALUES('synced tsv:{folder}/visits.tsv','1799088877616');
INSERT INTO settings VALUES('checkpoint tsv:{folder}/visits.tsv','"0:e3b0c44298fc1c14"');
INSERT INTO settings VALUES('progress {queue of visits.tsv}','{"outputs":["tsv:{folder}/visits.tsv"],"startedAt":1799088877638,"updatedAt":1799088895673,"isFinished":false,"links":11,"requests":48,"feeds":0,"backlog":3,"retries":6,"undelivered":0,"failures":{}}');
INSERT INTO settings VALUES('item outputs','["onItems"]');
INSERT INTO settings VALUES('synced tsv:{folder}/firehose.tsv','1799088900040');
INSERT INTO settings VALUES('checkpoint tsv:{folder}/firehose.tsv','"87:b60685a1217f667c"');
INSERT INTO settings VALUES('progress {queue of firehose.tsv}','{"outputs":["tsv:{folder}/firehose.tsv"],"startedAt":1799088900042,"updatedAt":1799088903636,"isFinished":true,"links":2,"requests":3,"feeds":1,"backlog":0,"retries":0,"undelivered":0,"failures":{},"lagMs":3461}');
INSERT INTO settings VALUES('cursor {queue of firehose.tsv}','{"host":"{jetstream}","sequence":2,"timeUs":1799088900175000}');
CREATE TABLE pauses (host text primary key, until bigint not null);
CREATE TABLE looks (key text primary key, expires bigint not null, findings text not null) without rowid;
INSERT INTO looks VALUES('anchor.example',1801680886750,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"},"folders":[{"name":"post","feeds":[]}]}');
INSERT INTO looks VALUES('away.example',1801680877820,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"},"folders":[{"name":"post","feeds":[]}]}');
INSERT INTO looks VALUES('bikes.example',1801680876246,'{"requests":2,"main":{"feeds":[{"href":"http://bikes.example/feed.xml","prints":["Zk3fASGhjHJ","yYTWCqFmK2e"]}]}}');
INSERT INTO looks VALUES('feedless.example',1801680876277,'{"requests":11,"main":{"feeds":[]}}');
INSERT INTO looks VALUES('garden.example',1801680876233,'{"requests":2,"main":{"feeds":[{"href":"http://garden.example/feed.xml","prints":["zljbK28o0IX","dXHyljkWUJH"]}]}}');
INSERT INTO looks VALUES('guess.example',1801680877858,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"}}');
INSERT INTO looks VALUES('home.example',1801680877847,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"},"folders":[{"name":"post","feeds":[]}]}');
INSERT INTO looks VALUES('http://short.example/Ab3',1799175276253,'{"movedTo":"http://garden.example/"}');
INSERT INTO looks VALUES('narrow.example',1801680885750,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"}}');
INSERT INTO looks VALUES('posted.example',1801680900627,'{"requests":2,"main":{"feeds":[{"href":"http://posted.example/feed.xml","prints":["z11ZTYrBFuO","BZceDcrCupQ"]}]}}');
INSERT INTO looks VALUES('short.example',1801680876253,'{"mayBeShortener":true,"probes":0}');
INSERT INTO looks VALUES('stale.example',1801508075972,'{"requests":2,"main":{"feeds":[{"href":"http://stale.example/feed.xml","prints":["Yn7C3dg4Ib8","FhtwuoUX2Dy"]}]}}');
INSERT INTO looks VALUES('sterne.example',1801680876259,'{"requests":2,"main":{"feeds":[{"href":"http://sterne.example/feed.xml","prints":["sQpg2wJj-8L","95j7JDKTq9P"]}]}}');
INSERT INTO looks VALUES('tag.example',1801680877843,'{"requests":0,"main":{"feeds":[],"claimedBy":"{queue of visits.tsv}"},"folders":[{"name":"post","feeds":[]}]}');
CREATE TABLE publishers (key text primary key, link_count bigint not null, first_seen bigint not null,
      last_seen bigint not null, adult_links bigint not null, adult_voters integer not null) without rowid;
INSERT INTO publishers VALUES('anchor.example',1,1799088877669,1799088877669,0,0);
INSERT INTO publishers VALUES('away.example',1,1799088877669,1799088877669,0,0);
INSERT INTO publishers VALUES('bikes.example',2,1799088876151,1799088876684,0,0);
INSERT INTO publishers VALUES('feedless.example',1,1799088876151,1799088876151,0,0);
INSERT INTO publishers VALUES('folders.example',3,1799088877669,1799088877669,0,0);
INSERT INTO publishers VALUES('garden.example',3,1799088876151,1799088876684,0,0);
INSERT INTO publishers VALUES('guess.example',1,1799088877669,1799088877669,0,0);
INSERT INTO publishers VALUES('home.example',1,1799088877669,1799088877669,0,0);
INSERT INTO publishers VALUES('narrow.example',1,1799088877669,1799088877669,0,0);
INSERT INTO publishers VALUES('posted.example',2,1799088900620,1799088900620,0,0);
INSERT INTO publishers VALUES('short.example',1,1799088876151,1799088876151,0,0);
INSERT INTO publishers VALUES('social.example/@ada',1,1799088877669,1799088877669,0,0);
INSERT INTO publishers VALUES('stale.example',2,1798916075932,1799088877669,0,0);
INSERT INTO publishers VALUES('sterne.example',6,1799088876151,1799088876684,0,0);
INSERT INTO publishers VALUES('tag.example',1,1799088877669,1799088877669,0,0);
CREATE TABLE feeds (id integer primary key autoincrement, rss_href text not null unique,
      kind text not null, state text not null, language_code text, article_at bigint not null,
      checked_at bigint not null, added_at bigint not null, is_rated_adult integer not null,
      is_adult integer not null default 0, link_count bigint not null default 0, first_seen bigint not null,
      last_seen bigint, needs_terms integer not null, needs_language integer not null,
      revision integer not null default 0, publisher text, format text, etag text, last_modified text,
      language text, title text, subtitle text, site_href text, tags text, sy_updateperiod text,
      sy_updatefrequency text, updated_text text, updated text, latest_article_published_text text,
      latest_article_published text, entry_count integer, status_code text, fetched text, exception_class text,
      exception_text text, headlines text);
INSERT INTO feeds VALUES(1,'http://stale.example/feed.xml','site','live','en',0,1798916075972,1798916075972,0,0,2,1798916075932,1799088877669,0,0,1,'stale.example','rss',NULL,NULL,NULL,'Stale Bread',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-02T18:54:35.972Z',NULL,NULL,'[{"title":"Stale Bread 2","link":"http://items.example/Stale%20Bread/entry-2"},{"title":"Stale Bread 1","link":"http://items.example/Stale%20Bread/entry-1"}]');
INSERT INTO feeds VALUES(2,'http://bikes.example/feed.xml','site','live','en',0,1799088876241,1799088876241,0,0,2,1799088876151,1799088876684,0,0,1,'bikes.example','rss',NULL,NULL,NULL,'Old Bicycles',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-04T18:54:36.241Z',NULL,NULL,'[{"title":"Old Bicycles 2","link":"http://items.example/Old%20Bicycles/entry-2"},{"title":"Old Bicycles 1","link":"http://items.example/Old%20Bicycles/entry-1"}]');
INSERT INTO feeds VALUES(3,'http://garden.example/feed.xml','site','live','en',0,1799088876232,1799088876232,0,0,3,1799088876151,1799088876684,0,0,0,'garden.example','rss',NULL,NULL,'en','Kitchen Garden',NULL,NULL,'["compost"]',NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-04T18:54:36.232Z',NULL,NULL,'[{"title":"Kitchen Garden 2","link":"http://items.example/Kitchen%20Garden/entry-2"},{"title":"Kitchen Garden 1","link":"http://items.example/Kitchen%20Garden/entry-1"}]');
INSERT INTO feeds VALUES(4,'http://sterne.example/feed.xml','site','live','de',0,1799088876259,1799088876259,0,0,6,1799088876151,1799088876684,0,0,0,'sterne.example','rss',NULL,NULL,'de','Sterne und Planeten',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-04T18:54:36.259Z',NULL,NULL,'[{"title":"Sterne und Planeten 2","link":"http://items.example/Sterne%20und%20Planeten/entry-2"},{"title":"Sterne und Planeten 1","link":"http://items.example/Sterne%20und%20Planeten/entry-1"}]');
INSERT INTO feeds VALUES(5,'http://posted.example/feed.xml','site','live',NULL,0,1799088900626,1799088900626,0,0,2,1799088900620,1799088900620,1,1,0,'posted.example','rss',NULL,NULL,NULL,'Posted Early',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,'200','2027-01-04T18:55:00.626Z',NULL,NULL,'[{"title":"Posted Early 2","link":"http://items.example/Posted%20Early/entry-2"},{"title":"Posted Early 1","link":"http://items.example/Posted%20Early/entry-1"}]');
CREATE TABLE feed_terms (id integer primary key, terms text not null);
INSERT INTO feed_terms VALUES(1,' :kind:site :language:en stale example feed xml bread ');
INSERT INTO feed_terms VALUES(2,' :kind:site :language:en bikes example feed xml old bicycles ');
INSERT INTO feed_terms VALUES(3,' :kind:site :tag:compost :language:en garden example feed xml kitchen compost ');
INSERT INTO feed_terms VALUES(4,' :kind:site :language:de sterne example feed xml und planeten ');
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','feed_search','feed_search',0,'CREATE VIRTUAL TABLE feed_search using fts5(terms, content = feed_terms, content_rowid = id, detail = none,
      columnsize = 0, tokenize = "ascii tokenchars '':_''")');
CREATE TABLE IF NOT EXISTS 'feed_search_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO feed_search_data VALUES(1,X'0420');
INSERT INTO feed_search_data VALUES(10,X'000000000104040004010101020101030101040101');
INSERT INTO feed_search_data VALUES(137438953473,X'000000460b303a6b696e643a7369746501020b6c616e67756167653a656e01010562726561640101076578616d706c65010104666565640101057374616c65010103786d6c01040d0e080a0708');
INSERT INTO feed_search_data VALUES(274877906945,X'0000004d0b303a6b696e643a7369746502020b6c616e67756167653a656e02010862696379636c65730203036b65730201076578616d706c65020104666565640201036f6c64020103786d6c02040d0e0b060a0706');
INSERT INTO feed_search_data VALUES(412316860417,X'000000610b303a6b696e643a7369746503020b6c616e67756167653a656e03020b7461673a636f6d706f7374030107636f6d706f73740301076578616d706c650301046665656403010667617264656e0301076b69746368656e030103786d6c03040d0e0e0a0a07090a');
INSERT INTO feed_search_data VALUES(549755813889,X'000000500b303a6b696e643a7369746504020b6c616e67756167653a64650401076578616d706c6504010466656564040108706c616e6574656e040106737465726e65040103756e64040103786d6c04040d0e0a070b0906');
CREATE TABLE IF NOT EXISTS 'feed_search_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO feed_search_idx VALUES(1,X'',2);
INSERT INTO feed_search_idx VALUES(2,X'',2);
INSERT INTO feed_search_idx VALUES(3,X'',2);
INSERT INTO feed_search_idx VALUES(4,X'',2);
CREATE TABLE IF NOT EXISTS 'feed_search_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO feed_search_config VALUES('version',4);
CREATE TABLE followed (key text primary key, url text not null, moved_to text, moved_key text, via_key text,
      origin text not null, dropped_at bigint, name text, title text, category text not null, publisher text,
      delivered_until bigint, polled_at bigint, read_at bigint, failures integer not null default 0, failure text,
      is_gone integer not null default 0, newest_at bigint not null default 0, changed_at bigint not null, polling text);
INSERT INTO followed VALUES('xHBx_8bhXGobIn_R9sxoxa','http://news.example/feed.xml',NULL,NULL,NULL,'added',NULL,NULL,'News','world',NULL,NULL,1799088896841,1799088896841,0,NULL,0,1772442000000,1799088896846,'{"validators":{"bodyHash":"cnHtugCJHKHcbZx_UfHsq5f2lk8","downloadedAt":1799088896843},"outputs":["kEnJpNfD"],"intervalMs":43200000,"hints":{}}');
INSERT INTO followed VALUES('gmOqHW9Q8Y3C-Xaex104R2','http://diary.example/feed.xml',NULL,NULL,NULL,'added',NULL,NULL,'Diary','unknown',NULL,NULL,1799088899902,1799088899902,0,NULL,0,0,1799088899904,'{"validators":{"bodyHash":"QTQt6N2eHHOCCQesVCtV2SW18HQ","downloadedAt":1799088899903},"outputs":["Yaas_qpn"],"intervalMs":1800000,"hints":{}}');
CREATE TABLE followed_items (key text primary key, seen text not null, newest text not null);
INSERT INTO followed_items VALUES('xHBx_8bhXGobIn_R9sxoxa','[{"outputs":["kEnJpNfD"],"seen":"JsLOKNDfHzg5_79dHV99....QCQ0dvyqKGT6w3A5........fzG_zMWo-hKeMm0c........OTIKAJv8....klRt........"}]','[{"at":1772442000000,"item":{"id":"n3","link":"http://news.example/dated","title":"With a date","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://news.example/dated","rel":"alternate"}],"enclosures":[],"published":"2026-03-02T09:00:00.000Z","publishedText":"Mon, 02 Mar 2026 09:00:00 GMT"}},{"at":0,"item":{"id":"n2","link":"http://news.example/late","title":"Its page is late","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://news.example/late","rel":"alternate"}],"enclosures":[]}},{"at":0,"item":{"link":"http://news.example/linked","title":"Only a link","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://news.example/linked","rel":"alternate"}],"enclosures":[]}},{"at":0,"item":{"title":"Only a title","content":[],"authors":[],"contributors":[],"categories":[],"links":[],"enclosures":[]}}]');
INSERT INTO followed_items VALUES('gmOqHW9Q8Y3C-Xaex104R2','[{"outputs":["Yaas_qpn"],"seen":"q3u3prG3oUbnYcTA........4vWMdzkmOE-2-M2R........"}]','[{"at":0,"item":{"link":"http://items.example/Diary/entry-2","title":"Diary 2","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://items.example/Diary/entry-2","rel":"alternate"}],"enclosures":[]}},{"at":0,"item":{"link":"http://items.example/Diary/entry-1","title":"Diary 1","content":[],"authors":[],"contributors":[],"categories":[],"links":[{"href":"http://items.example/Diary/entry-1","rel":"alternate"}],"enclosures":[]}}]');
CREATE TABLE alert_watches (queue text not null, key text not null, listed_at bigint not null,
      polling text not null, seen text not null, primary key (queue, key));
INSERT INTO alert_watches VALUES('alerts {queue of alerts.opml}','bh7NrnlMFoWmJa1twPm8vP',1799088899938,'{"feedUrl":"http://sky.example/feed.xml","validators":{"bodyHash":"ECi3kP3fIjAqX6KPgECwWXfenhA","downloadedAt":1799088899945}}','JicKD71a8GdN5gtt........7f18Y5rRaW4ct6hl........');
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
CREATE TRIGGER feed_terms_added after insert on feed_terms begin insert into feed_search (rowid, terms) values (new.id, new.terms); end;
CREATE TRIGGER feed_terms_dropped after delete on feed_terms begin insert into feed_search (feed_search, rowid, terms) values ('delete', old.id, old.terms); end;
CREATE INDEX followed_by_category on followed (category, newest_at, changed_at) where dropped_at is null;
CREATE INDEX followed_by_move on followed (moved_key) where moved_key is not null;
PRAGMA writable_schema=OFF;
COMMIT;

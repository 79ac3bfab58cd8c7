CREATE TABLE rss_feeds (
  rss_href varchar, language varchar, title varchar, subtitle varchar, site_href varchar, tags jsonb,
  sy_updateperiod varchar, sy_updatefrequency varchar, updated_text varchar, updated timestamptz,
  latest_article_published_text varchar, latest_article_published timestamptz, entry_count int,
  status_code varchar, fetched timestamptz, exception_class varchar, exception_text varchar);

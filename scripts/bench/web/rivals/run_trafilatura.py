"""trafilatura's feed discovery. It returns a site's articles, not its feeds, so this notes each feed in which it
finds articles. feedparser then fetches that address and fills the columns: trafilatura is judged on discovery."""

from concurrent.futures import ThreadPoolExecutor

import feedparser
from adapter import read_links, write_parsed
from trafilatura import feeds
from trafilatura.settings import use_config

THREADS = 16
TEMPORARY_REDIRECTS = (302, 303, 307)

config = use_config()
config["DEFAULT"]["SSRF_PROTECTION"] = "off"  # the test web is on loopback; Fountain gets --allow-private
find_links = feeds.find_links
found = set()


def noting_feeds(text, params):
    links = find_links(text, params)
    if links:
        found.add(params.base)
    return links


def search(link):
    # With no target language it does not ask Google News.
    feeds.find_feed_urls(link, target_lang=None, sleep_time=1, config=config)


feeds.find_links = noting_feeds
with ThreadPoolExecutor(THREADS) as pool:
    list(pool.map(search, read_links()))
for href in sorted(found):
    parsed = feedparser.parse(href)
    write_parsed(href if parsed.get("status") in TEMPORARY_REDIRECTS else parsed.get("href", href), parsed)

"""feedsearch-crawler on many links at once. It reads the feeds that it finds, so the columns are its own."""

import asyncio
import sys

from adapter import read_links, write_feed
from feedsearch_crawler import search_async

SEARCHES_AT_ONCE = 50
SETTINGS = {
    "try_urls": "--try-urls" in sys.argv,
    "favicon_data_uri": False,
    "delay": 0,
    # Its time-outs are meant for one search at a time, and would lose feeds while the others hold the CPU.
    "request_timeout": 30,
    "total_timeout": 120,
}


async def search_each(links):
    for link in links:
        for feed in await search_async(link, **SETTINGS):
            write_feed(
                str(feed.url),
                language=feed.language,
                title=feed.title,
                subtitle=feed.description,
                site=feed.link,
                tags=feed.tags,
                latest=feed.last_updated and feed.last_updated.timestamp(),
                count=feed.item_count,
            )


async def main():
    links = iter(read_links())
    await asyncio.gather(*(search_each(links) for _ in range(SEARCHES_AT_ONCE)))


asyncio.run(main())

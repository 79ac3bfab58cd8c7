"""The baseline's job as a Scrapy spider, with robots.txt on and the settings that Scrapy advises for broad crawls."""

from io import BytesIO

import feedparser
import scrapy
from adapter import read_links, write_failure, write_parsed
from scrapy.crawler import CrawlerProcess

SETTINGS = {
    "ROBOTSTXT_OBEY": True,
    "CONCURRENT_REQUESTS": 100,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
    "REACTOR_THREADPOOL_MAXSIZE": 20,
    "DOWNLOAD_TIMEOUT": 30,
    "RETRY_ENABLED": False,
    "COOKIES_ENABLED": False,  # so no suffix list is downloaded either
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "LOG_LEVEL": "CRITICAL",
}
FEED_LINKS = 'link[type^="application/rss"]::attr(href), link[type^="application/atom"]::attr(href)'


class FeedSpider(scrapy.Spider):
    name = "feeds"

    async def start(self):
        for link in read_links():
            yield scrapy.Request(link)

    def parse(self, response):
        if hrefs := [response.urljoin(href) for href in response.css(FEED_LINKS).getall()]:
            yield scrapy.Request(min(hrefs, key=len), self.parse_feed, errback=self.feed_failed)

    def parse_feed(self, response):
        # No column needs the entries' HTML, and cleaning it is most of feedparser's work.
        parsed = feedparser.parse(BytesIO(response.body), sanitize_html=False, resolve_relative_uris=False)
        write_parsed(response.url, parsed)

    def feed_failed(self, failure):
        write_failure(failure.request.url, failure.value)


process = CrawlerProcess(SETTINGS)
process.crawl(FeedSpider)
process.start()

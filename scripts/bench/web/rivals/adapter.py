"""What the rivals' adapters share: links from stdin, and rows to the 17-column TSV."""

import calendar
import csv
import json
import os
import sys
import time
from datetime import datetime, timezone
from urllib.parse import urlsplit

if "TESTWEB_WORK" not in os.environ:
    sys.exit("The rivals run only inside the test web: use scripts/bench/run")

_writer = csv.writer(open(sys.argv[1], "w", 1, "utf-8", "replace", ""), delimiter="\t", lineterminator="\n")
_written = set()


def read_links():
    """The first link to each host, or with --every-link all of them."""
    links = {}
    for link in map(str.strip, sys.stdin):
        if host := urlsplit(link).hostname:
            links.setdefault(link if "--every-link" in sys.argv else host, link)
    return list(links.values())


def _write(href, feed_columns, status, failure=(None, None)):
    if href in _written:
        return
    _written.add(href)
    row = [href, *feed_columns, status, datetime.now(timezone.utc).isoformat(), *failure]
    _writer.writerow(" ".join(value.replace("\0", "").split()) if isinstance(value, str) else value for value in row)


def _time_columns(epoch):
    return [int(epoch), datetime.fromtimestamp(epoch, timezone.utc).isoformat()] if epoch else [None, None]


def write_feed(href, *, language, title, subtitle, site, tags, latest, count, updated=None):
    about = [language, title, subtitle, site, json.dumps(tags), None, None]
    _write(href, [*about, *_time_columns(updated), *_time_columns(latest), count], 200)


def write_failure(href, error):
    _write(href, [None] * 12, None, (type(error).__name__, str(error)))


def _epoch(entry):
    parts = entry.get("published_parsed") or entry.get("updated_parsed")
    return calendar.timegm(parts) if parts else 0


def write_parsed(href, parsed):
    """A row from what feedparser read."""
    feed = parsed.feed
    tomorrow = time.time() + 86_400
    write_feed(
        href,
        language=feed.get("language"),
        title=feed.get("title"),
        subtitle=feed.get("subtitle"),
        site=feed.get("link"),
        tags=[tag.term for tag in feed.get("tags", [])],
        updated=_epoch(feed),
        latest=max((epoch for epoch in map(_epoch, parsed.entries) if epoch < tomorrow), default=0),
        count=len(parsed.entries),
    )

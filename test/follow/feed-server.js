import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/**
 * Starts a server on loopback that closes when the test ends. `pages` maps a path to a body, a status or a handler, and
 * may be mutated at any time. `requests` lists the requested paths.
 */
export async function startSite(pages = {}, ipAddress = '127.0.0.1') {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    const page = pages[request.url] ?? 404;
    if (typeof page === 'function') page(request, response);
    else if (typeof page === 'number') response.writeHead(page).end();
    else response.end(page);
  });
  await once(server.listen(0, ipAddress), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const url = `http://${ipAddress}:${server.address().port}`;
  return { url, pages, requests, count: (path) => requests.filter((requested) => requested === path).length };
}

/** Returns an RSS document. Each of `items` is `{ element: text }`, with `day` for a date in January 2020. */
export function createRss(items, title = 'A feed') {
  const formatElement = ([name, text]) =>
    `<${name}>${`${text}`.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</${name}>`;
  const formatItem = ({ day, ...fields }) => {
    const allFields = day ? { ...fields, pubDate: new Date(Date.UTC(2020, 0, day)).toUTCString() } : fields;
    return `<item>${Object.entries(allFields).map(formatElement).join('')}</item>`;
  };
  return `<rss version="2.0"><channel><title>${title}</title>${items.map(formatItem).join('')}</channel></rss>`;
}

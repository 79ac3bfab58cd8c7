import { globSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { Hono } from 'hono';
import { getMimeType } from 'hono/utils/mime';

const PUBLIC_DIRECTORY = join(import.meta.dirname, '../../../public');

/** Creates one route per file, so that no request path is ever resolved on disk. `NAME.html` is served as `/NAME`. */
export function createStaticRoutes(): Hono {
  const routes = new Hono();
  for (const file of globSync('**/*.*', { cwd: PUBLIC_DIRECTORY })) {
    const text = readFileSync(join(PUBLIC_DIRECTORY, file), 'utf8');
    const headers = { 'content-type': getMimeType(file) ?? 'text/plain', 'cache-control': 'no-cache' };
    const path = file.replaceAll(sep, '/').replace(/(?:^index)?\.html$/, '');
    routes.get(`/${path}`, (context) => context.body(text, 200, headers));
  }
  return routes;
}

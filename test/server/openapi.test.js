import { readFileSync } from 'node:fs';
import Ajv from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { addRoutes } from '../../src/server/app.js';
import { createHostCheckedApp } from '../../src/server/middleware/access-control.js';
import { EXPORT_PARAMETERS, SEARCH_PARAMETERS } from '../../src/server/routes/api.js';
import { ITEM_FEED_PARAMETERS, ITEM_FILTER_PARAMETERS, ITEM_PAGE_PARAMETERS } from '../../src/server/routes/items.js';
import { LOOKUP_PARAMETERS } from '../../src/server/routes/lookup.js';
import { FILTER_PARAMETERS } from '../../src/server/routes/parameters.js';
import { createCatalog, createEntry, FAILED_COLUMNS, getIsoDaysAgo } from '../catalog/helpers.js';
import { saveCrawlProgress, startTestServer } from './helpers.js';

const SPEC = JSON.parse(readFileSync(new URL('../../public/openapi.json', import.meta.url)));
const resolveReference = (node) =>
  node.$ref
    ? node.$ref
        .split('/')
        .slice(1)
        .reduce((parent, name) => parent[name], SPEC)
    : node;
const getParameters = (operation) => (operation.parameters ?? []).map(resolveReference);
const OPERATIONS = Object.entries(SPEC.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), operation })),
);

/**
 * Returns the schema with references resolved and `additionalProperties: false`, so that an undocumented field fails.
 */
function createStrictSchema(node) {
  const schema = resolveReference(node);
  if (schema.allOf) {
    const parts = schema.allOf.map(createStrictSchema);
    const properties = Object.assign({}, ...parts.map((part) => part.properties));
    return { ...parts[0], properties, required: parts.flatMap((part) => part.required) };
  }
  if (schema.items) return { ...schema, items: createStrictSchema(schema.items) };
  if (!schema.properties) return schema;
  const properties = Object.entries(schema.properties).map(([name, property]) => [name, createStrictSchema(property)]);
  return { ...schema, properties: Object.fromEntries(properties), additionalProperties: false };
}

const ajv = new Ajv({ allowUnionTypes: true, formats: { 'date-time': /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)$/ } });

async function validateResponse(response, responseSpec) {
  const { content } = resolveReference(responseSpec);
  const type = response.headers.get('content-type').split(';')[0];
  if (!content[type]) return [`${type} is not described`];
  if (!content[type].schema) return void (await response.arrayBuffer());
  return ajv.validate(createStrictSchema(content[type].schema), await response.json()) ? undefined : ajv.errors;
}

test('openapi.json lists exactly the routes of the API', () => {
  const served = addRoutes(createHostCheckedApp({}), { backend: {} })
    .routes.filter(({ method, path }) => method !== 'ALL' && /^\/(?:api\/[^*]|healthz|metrics)/.test(path))
    .map(({ method, path }) => `${method} ${path.replace(/:id.*/, '{id}').replace(/\.\w+$/, '.{extension}')}`);
  expect(OPERATIONS.map(({ method, path }) => `${method} ${path}`).sort()).toEqual([...new Set(served)].sort());
});

test('openapi.json lists every parameter', () => {
  const tables = {
    feeds: SEARCH_PARAMETERS,
    export: EXPORT_PARAMETERS,
    count: FILTER_PARAMETERS,
    'new.{extension}': FILTER_PARAMETERS,
    items: ITEM_PAGE_PARAMETERS,
    'items/days': ITEM_FILTER_PARAMETERS,
    'items.{extension}': ITEM_FEED_PARAMETERS,
    'v1/search': LOOKUP_PARAMETERS,
  };
  for (const [path, table] of Object.entries(tables)) {
    const documented = getParameters(SPEC.paths[`/api/${path}`].get).filter((parameter) => parameter.in === 'query');
    expect(documented.map(({ name }) => name).sort(), path).toEqual(Object.keys(table).sort());
  }
});

test('each operation responds as specified, for each example and each enum value', async () => {
  const catalog = await createCatalog();
  const headlines = [{ title: 'First light', link: 'https://stars.example/1', published: getIsoDaysAgo(1) }];
  const stars = {
    title: 'Night sky',
    language: 'en',
    tags: ['Space'],
    latest_article_published: getIsoDaysAgo(1),
    headlines,
  };
  await catalog.save(
    { ...createEntry('stars', { ...stars, publisher: 'stars.example' }), format: 'rss' },
    createEntry('zz', FAILED_COLUMNS),
  );
  await saveCrawlProgress(catalog, 'run', { lagMs: 10, queueLag: 1, firehoseDownSince: Date.now() });
  const server = await startTestServer(catalog);
  expect(await server.json('/openapi.json')).toEqual(SPEC);

  for (const { path, method, operation } of OPERATIONS) {
    const parameters = getParameters(operation);
    const requiredValues = parameters.filter(({ required }) => required).map(({ name, example }) => [name, example]);
    const variants = parameters.flatMap(({ name, example, schema }) =>
      (schema.enum ?? schema.items?.enum ?? [example]).map((value) => ({ [name]: value })),
    );
    for (const variant of [{}, ...variants]) {
      const { id, extension, ...query } = { ...Object.fromEntries(requiredValues), ...variant };
      if (id && !path.includes('{id}')) query.id = id;
      if (query.seed) query.sample = 1;
      const url = `${path.replace('{id}', id).replace('{extension}', extension)}?${new URLSearchParams(query)}`;
      const body = Object.values(operation.requestBody?.content ?? {})[0]?.example;
      const response = await server.get(url, { method, body });
      expect([response.status, await validateResponse(response, operation.responses[200])], url).toEqual([
        200,
        undefined,
      ]);
    }
  }
  for (const url of ['/api/feeds?kind=blog', '/api/feeds/99', '/api/v1/search']) {
    expect(await validateResponse(await server.get(url), SPEC.components.responses.Error)).toBeUndefined();
  }
});

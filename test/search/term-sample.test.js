import { expect, test } from 'vitest';
import { sql } from '../../src/store/kysely.js';
import { getTermSample } from '../../src/store/search/term-sample.js';
import { describeOnBothEngines } from '../catalog/helpers.js';

const FEED_COUNT = 15_000;

describeOnBothEngines('the term sample', (open) => {
  test.each([
    ['consecutive ids', 'n'],
    ['every fourth id', '4 * n'],
    ['a long gap', `n + 40000 * (n / ${FEED_COUNT / 2})`],
    ['very sparse ids', '1000 * n'],
  ])('estimates the feed count and the frequency of terms with %s', async (_, idExpression) => {
    const { store } = await open();
    await sql`with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < ${sql.lit(FEED_COUNT)})
      insert into feed_terms (position, id, title, about, headlines)
      select n, ${sql.raw(idExpression)}, ' _oak ', case when n <= ${sql.lit(FEED_COUNT / 5)} then ' old old ' else '' end, ''
      from numbers`.execute(store.db);
    const sample = await getTermSample(store.db, store.engine);
    expect(sample.feedCount / FEED_COUNT).toBeCloseTo(1, 1);
    expect(sample.estimateTermFraction({ text: 'old' })).toBeCloseTo(0.2, 1);
    expect(sample.estimateTermFraction({ text: 'o', isPrefix: true })).toBeCloseTo(0.2, 1);
    expect(sample.estimateTermFraction({ text: '_o', isPrefix: true })).toBeCloseTo(1, 1);
  });
});

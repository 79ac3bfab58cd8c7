import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parseDate } from '../../src/feed/parse/dates.js';
import { arbitraryDate, PROPERTY_OPTIONS } from './samples.js';

beforeAll(() => void vi.stubEnv('TZ', 'Pacific/Auckland'));
afterAll(() => void vi.unstubAllEnvs());

test.each([
  ['Tue, 05 Mar 2024 10:15:00 GMT', '2024-03-05T10:15'],
  ['Tue, 05 Mar 2024 10:15:00 -0330', '2024-03-05T13:45'],
  ['Tue, 05 Mar 2024 10:15:00', '2024-03-05T10:15'],
  ['5 Mar 24 10:15 CEST', '2024-03-05T08:15'],
  ['Friday, 05-Mar-99 10:15:00 PST', '1999-03-05T18:15'],
  ['Tues,5 Sept 2023 9:05:00 +02:00', '2023-09-05T07:05'],
  ['Tue Mar 05 2024 10:15:00 GMT+0100 (Central European Time)', '2024-03-05T09:15'],
  ['Tue, 05 Mar 2024 10:15:00 GMT+8', '2024-03-05T02:15'],
  ['Tue, 05 Mar 2024 10:15:00 XYZ', '2024-03-05T10:15'],
  ['Tue, 05 Mar 2024 10:15:00 America/New_York', '2024-03-05T15:15'],
  ['Tue, 05 Mar 2024 24:00:00 GMT', '2024-03-06T00:00'],
  ['Tue, 05 Mar 2024 10.15.00 +0100', '2024-03-05T09:15'],
  ['Tue Mar 04 10:15:00 IST 2014', '2014-03-04T04:45'],
  ['Tue Mar 04 10:15:00 +0100 2014', '2014-03-04T09:15'],
  ['March 5th, 2024 at 12:15 a.m. EST', '2024-03-05T05:15'],
  ['March 5, 2024 3 PM', '2024-03-05T15:00'],
  ['Tue, 03/05/2024 - 10:15', '2024-03-05T10:15'],
  ['25/03/2024', '2024-03-25T00:00'],
  ['05.03.2024 10:15', '2024-03-05T10:15'],
  ['2024-03-05T10:15:00', '2024-03-05T10:15'],
  ['2024-03-31T10:15:00.123456+0530', '2024-03-31T04:45:00.123'],
  ['2024-01-02 03:04:05+00', '2024-01-02T03:04:05'],
  ['2024-01-02 03:04:05.5-07', '2024-01-02T10:04:05.5'],
  ['2024-03', '2024-03-01T00:00'],
  ['20240305T101500Z', '2024-03-05T10:15'],
  ['2024年3月5日 10:15', '2024-03-05T10:15'],
  ['1709633700', '2024-03-05T10:15'],
  ['mar, 05 nov 2024 10:15:00 +0100', '2024-11-05T09:15'],
  ['Di, 5. März 2024 10:15 MEZ', '2024-03-05T09:15'],
  ['5 juil. 2024 à 10h15', '2024-07-05T10:15'],
  ['5 de dezembro de 2024', '2024-12-05T00:00'],
  ['Вт, 05 мая 2024 10:15:00 MSK', '2024-05-05T07:15'],
  ['sub, 15 tra 2023 10:00:00 +0000', '2023-04-15T10:00'],
  ['Ke, 18 Lok 2023 10:00:00 +0000', '2023-10-18T10:00'],
  ['čet, 15 lip 2023 10:00:00 +0000', '2023-06-15T10:00'],
  ['sob., 15 lip 2023 10:00:00 +0000', '2023-07-15T10:00'],
  ['Sun, 15 lis 2023 10:00:00 +0000', '2023-10-15T10:00'],
  ['Di, 05 Mrz 2024 10:15:00 +0000', '2024-03-05T10:15'],
  ['mar, 05 mar 2024 10:15:00 +0000', '2024-03-05T10:15'],
  ['15 11月 2023 10:00:00 +0000', '2023-11-15T10:00'],
  ['周三, 15 十一月 2023 10:00:00 +0000', '2023-11-15T10:00'],
  ['수, 15 11월 2023 10:00:00 +0000', '2023-11-15T10:00'],
  ['Th 4, 15 thg 11 2023 10:00:00 +0000', '2023-11-15T10:00'],
  ['15 พ.ย. 2566', '2023-11-15T00:00'],
  ['١٥ نوفمبر ٢٠٢٣', '2023-11-15T00:00'],
  ['2023. március 15., szerda', '2023-03-15T00:00'],
  ['March 2024', '2024-03-01T00:00'],
  ['1970-01-01T00:00:00Z', '1970-01-01T00:00'],
])('%s', (text, utc) => expect(parseDate(text)).toEqual(new Date(`${utc}Z`)));

test.each([
  '',
  'yesterday',
  '12',
  '10:15',
  'March 5',
  'mar, 05 xyz 2024 10:15:00 +0100',
  '0000-00-00 00:00:00',
  '0001-01-01T00:00:00Z',
  '1969-12-31T23:59:59Z',
  'Mon, 30 Nov -0001 00:00:00 +0000',
  '50000-01-01T00:00:00Z',
  '+050000-01-01T00:00:00Z',
  'Sat, 01 Jan 50000 00:00:00 GMT',
  '2023-02-29T00:00:00Z',
  'Fri, 31 Feb 2023 00:00:00 GMT',
  '2024-13-01T00:00:00Z',
  '2024-03-05T25:00:00Z',
  'Tue, 00 Mar 2024 10:15:00 GMT',
])('%j is not a date', (text) => expect(parseDate(text)).toBeUndefined());

test.each([
  ['15 lis 2023', 'hr-HR', '2023-10-15'],
  ['15 lis 2023', 'pl', '2023-11-15'],
  ['30 Mar 2023', 'fi', '2023-03-30'],
])('%s in a feed in %s', (text, language, day) => expect(parseDate(text, language)).toEqual(new Date(day)));

const LANGUAGES = 'de fr es it pt nl sv da nb fi pl cs hr sl hu ro bg ru uk el tr id et lv lt ca he hi ja ko zh vi';
test.each(LANGUAGES.split(' '))('each month and weekday round-trips in %s', (language) => {
  for (let month = 0; month < 12; month++) {
    const date = new Date(Date.UTC(2023, month, 13 + month));
    const formatName = (options) => date.toLocaleDateString(language, { ...options, timeZone: 'UTC' });
    for (const style of ['short', 'long']) {
      const text = `${formatName({ weekday: style })}, ${13 + month} ${formatName({ month: style })} 2023 00:00:00 +0000`;
      // Some languages shorten a month to its bare number.
      if (!/^[\d.]+$/.test(formatName({ month: style }))) expect(parseDate(text, language), text).toEqual(date);
    }
  }
});

test('any instant round-trips at any offset, in each common format', async () => {
  const property = fc.property(arbitraryDate, fc.integer({ min: -48, max: 56 }), (date, quarters) => {
    const local = new Date(date.getTime() + quarters * 15 * 60_000);
    const offset = (quarters < 0 ? '-' : '+') + new Date(Math.abs(quarters) * 15 * 60_000).toISOString().slice(11, 16);
    const rfc822 = local.toUTCString().replace('GMT', offset.replace(':', ''));
    const iso = local.toISOString().replace('Z', offset);
    for (const text of [rfc822, rfc822.slice(5).toLowerCase(), iso, iso.replace('T', ' ')])
      expect(parseDate(text)).toEqual(date);
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});

test('random date-like text gives a date in range or undefined', async () => {
  const randomText = fc.string({
    unit: fc.constantFrom('2024', '0', '31', '9', '-', ':', '/', ' ', 'T', '+', 'Feb', 'pm'),
  });
  const isInRange = (date) => !date || (date.getTime() >= 0 && date.getUTCFullYear() <= 9999);
  await fc.assert(
    fc.property(randomText, (text) => isInRange(parseDate(text))),
    { ...PROPERTY_OPTIONS, numRuns: 3000 },
  );
});

// Terms are matched by the full-text index, which stores no positions, and by the stored text, which has their order.
import { type RawBuilder, sql } from '../kysely.js';
import type { EngineName } from '../store.js';

/** A feed's terms in order, delimited by spaces. `about` has all words except the headlines', including the title's. */
export type FeedTerms = { title: string; about: string; headlines: string };
/** A term as stored in `feed_terms`, or a prefix of one. Any of `stems`, such as `:en:recip`, matches in its place. */
export type SearchTerm = { text: string; isPrefix?: boolean; stems?: string[] };
/** A feed must contain all `terms`; consecutively if `isPhrase`. */
export type Match = { terms: SearchTerm[]; isPhrase?: boolean };
/** A feed must have any one of these matches. */
export type Clause = Match[];
export type Condition = RawBuilder<boolean>;

/** Prefixes each word in `title`, so that the index can be queried for titles only. */
export const TITLE_PREFIX = '_';

/** Stems and field terms, such as tags and sites, start with a colon. */
export const isWordTerm = (term: string) => term[0] !== ':';

export const isMultiTermPhrase = ({ isPhrase, terms }: Match) => isPhrase && terms.length > 1;

export function mapClauseTerms(clause: Clause, mapTerm: (term: SearchTerm) => SearchTerm): Clause {
  return clause.map((match) => ({ ...match, terms: match.terms.map(mapTerm) }));
}

export function restrictToTitle(clause: Clause): Clause {
  const addTitlePrefix = (term: SearchTerm) =>
    isWordTerm(term.text)
      ? { ...term, text: TITLE_PREFIX + term.text, stems: term.stems?.map((stem) => TITLE_PREFIX + stem) }
      : term;
  return mapClauseTerms(clause, addTitlePrefix);
}

export const getClauseTerms = (clauses: readonly Clause[]) => clauses.flat().flatMap(({ terms }) => terms);

/** One of `columns` must contain one of `needles`. All of them contain `guard`, which is cheaper to test first. */
type TextTest = { needles: string[]; guard: string; columns: (keyof FeedTerms)[] };

function getCommonPrefix([first = '', ...others]: readonly string[]): string {
  let length = first.length;
  while (!others.every((other) => other.startsWith(first.slice(0, length)))) length--;
  return first.slice(0, length);
}

function getTextTests({ terms, isPhrase }: Match): TextTest[] {
  return (isPhrase ? [terms] : terms.map((term) => [term])).map((termSequence) => {
    const { text = '', isPrefix, stems = [] } = termSequence.at(-1) ?? {};
    const needle = ` ${termSequence.map((term) => term.text).join(' ')}${isPrefix ? '' : ' '}`;
    return {
      needles: [needle, ...stems.map((stem) => ` ${stem} `)],
      guard: stems.length > 0 ? getCommonPrefix([text, ...stems].map((term) => term.replace(/^_?(?::\w+:)?/, ''))) : '',
      columns: text.startsWith(TITLE_PREFIX) ? ['title'] : ['about', 'headlines'],
    };
  });
}

/** The in-memory equivalent of `buildTextCondition`. */
export function createTextPredicate(
  clauses: readonly Clause[],
  excluded: readonly Match[],
): (feed: FeedTerms) => boolean {
  const matchesAny = (matches: readonly Match[]) => {
    const alternatives = matches.map(getTextTests);
    return (feed: FeedTerms) =>
      alternatives.some((tests) =>
        tests.every(({ needles, guard, columns }) =>
          columns.some(
            (column) => feed[column].includes(guard) && needles.some((needle) => feed[column].includes(needle)),
          ),
        ),
      );
  };
  const [requiredPredicates, isExcluded] = [clauses.map(matchesAny), matchesAny(excluded)];
  return (feed) => requiredPredicates.every((predicate) => predicate(feed)) && !isExcluded(feed);
}

export function joinWithAnd(conditions: readonly (Condition | false | undefined)[]): Condition {
  return sql`(${sql.join([sql`true`, ...conditions.filter(Boolean)], sql` and `)})`;
}

export const joinWithOr = (conditions: readonly Condition[]): Condition => sql`(${sql.join(conditions, sql` or `)})`;

/** Tests a row of `table`, which has the columns of `FeedTerms`, by its text. */
export function buildTextCondition(
  engine: EngineName,
  clauses: readonly Clause[],
  excluded: readonly Match[],
  table = 'feed_terms',
): Condition {
  const findFunction = sql.raw(engine === 'sqlite' ? 'instr' : 'strpos');
  const buildColumnCondition = ({ needles, guard }: TextTest, column: string) => {
    const buildContains = (needle: string): Condition =>
      sql`${findFunction}(${sql.ref(`${table}.${column}`)}, ${needle}) > 0`;
    return joinWithAnd([guard !== '' && buildContains(guard), joinWithOr(needles.map(buildContains))]);
  };
  const buildMatchCondition = (match: Match) =>
    joinWithAnd(
      getTextTests(match).map((test) => joinWithOr(test.columns.map((column) => buildColumnCondition(test, column)))),
    );
  return joinWithAnd([
    ...clauses.map((clause) => joinWithOr(clause.map(buildMatchCondition))),
    ...excluded.map((match) => sql<boolean>`not ${buildMatchCondition(match)}`),
  ]);
}

const INDEX_QUERY_SYNTAX = {
  sqlite: { and: ' AND ', or: ' OR ', quote: '"', prefix: '*' },
  postgres: { and: ' & ', or: ' | ', quote: "'", prefix: ':*' },
};

/** Formats `clauses` in the engine's full-text query syntax, ignoring phrase order. Terms contain no quotes. */
export function formatIndexQuery(engine: EngineName, clauses: readonly Clause[]): string {
  const { and, or, quote, prefix } = INDEX_QUERY_SYNTAX[engine];
  const formatTerm = ({ text, isPrefix, stems = [] }: SearchTerm) =>
    `(${[text, ...stems].map((term) => quote + term + quote + (isPrefix ? prefix : '')).join(or)})`;
  return clauses.map((clause) => `(${clause.map(({ terms }) => terms.map(formatTerm).join(and)).join(or)})`).join(and);
}

/** Builds a Postgres tsvector from the SQL expression `text`. The index is on all three columns concatenated. */
export const buildTsvector = (text: string) =>
  sql.raw(`array_to_tsvector(array_remove(string_to_array(${text}, ' '), ''))`);

/** Builds a full-text index condition on SQLite's `feed_search` or Postgres's `feed_terms`. */
export function buildIndexCondition(engine: EngineName, clauses: readonly Clause[]): Condition {
  const query = formatIndexQuery(engine, clauses);
  if (engine === 'sqlite') return sql`feed_search match ${query}`;
  return sql`${buildTsvector('title || about || headlines')} @@ ${query}::tsquery`;
}

import type { Headline } from '../../feed/row.js';
import { normalizeLanguageCode } from '../../store/catalog/language-code.js';

type FeedText = Record<'title' | 'subtitle' | 'headlines' | 'language_code', string | null>;

/** Returns the detected language of a stored feed, if it should replace the declared one. */
export type LanguageDetector = (feed: FeedText) => string | undefined;

/** Measured in UTF-8, so that denser scripts need fewer characters. Overriding a declared language needs more text. */
const MIN_TEXT_BYTES = { undeclared: 20, declared: 60 };
/** A declared language is overridden if its score is below this fraction of the best score. */
const MIN_DECLARED_SCORE_RATIO = 0.75;

/** Headlines come first: the model reads only the start, and a blog's subtitle is often its software's default. */
function getDetectionText({ title, subtitle, headlines }: FeedText): string {
  const latest: Headline[] = headlines ? JSON.parse(headlines) : [];
  return [...latest.map((headline) => headline.title), subtitle, title].filter(Boolean).join('. ');
}

/** Loads the model, which takes 100 MB. */
export async function loadLanguageDetector(): Promise<LanguageDetector> {
  const { eld } = await import('eld/extrasmall');
  const modelCodes = new Map(Object.values(eld.info().Languages).map((code) => [normalizeLanguageCode(code), code]));
  return (feed) => {
    const [text, declared] = [getDetectionText(feed), feed.language_code];
    if (Buffer.byteLength(text) < MIN_TEXT_BYTES[declared ? 'declared' : 'undeclared']) return undefined;
    const modelCode = modelCodes.get(declared);
    // The model misclassifies an unsupported language as its closest relative.
    if (declared && !modelCode) return undefined;
    const result = eld.detect(text);
    if (result.language === modelCode || !result.isReliable()) return undefined;
    const scores = result.getScores();
    if (modelCode && (scores[modelCode] ?? 0) >= (scores[result.language] ?? 0) * MIN_DECLARED_SCORE_RATIO)
      return undefined;
    return normalizeLanguageCode(result.language) ?? undefined;
  };
}

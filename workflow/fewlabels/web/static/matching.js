// How well a class's name matches what was typed into the filter.

const normalizeText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const splitWords = (text) => normalizeText(text).split(/[\s_\-./:()]+/);

export const MatchRank = { EXACT: 0, PREFIX: 1, WORD_START: 2, SUBSTRING: 3, MISSPELLED: 4, NONE: 5 };

// Return whether `a` and `b` differ only in a run of one or two characters, as after a typing error.
function isMisspelling(a, b) {
  const minLength = Math.min(a.length, b.length);
  let start = 0, end = 0;
  while (start < minLength && a[start] === b[start]) start++;
  while (start + end < minLength && a.at(-end - 1) === b.at(-end - 1)) end++;
  return start + end >= Math.max(2, a.length - 2, b.length - 2);
}

export function getMatchRank(name, query) {
  if (name.normalize().toLowerCase() === query.normalize().toLowerCase()) return MatchRank.EXACT;
  const nameWords = splitWords(name), queryWords = splitWords(query);
  const nameText = nameWords.join(" "), queryText = queryWords.join(" ");
  if (query && !queryText.trim()) return name.includes(query) ? MatchRank.SUBSTRING : MatchRank.NONE;
  if (nameText.startsWith(queryText)) return MatchRank.PREFIX;
  const startsWord = (queryWord) => nameWords.some((word) => word.startsWith(queryWord));
  if (queryWords.every(startsWord)) return MatchRank.WORD_START;
  if (queryWords.every((word) => nameText.includes(word))) return MatchRank.SUBSTRING;
  const isSimilar = [nameText, ...nameWords].some((text) => isMisspelling(text, queryText));
  return isSimilar ? MatchRank.MISSPELLED : MatchRank.NONE;
}

// Text as SQLite's full-text search takes it.

/** Scripts that put no spaces between words. Each sign is indexed alone, and a word is found as a run of them. */
const UNSPACED = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]/g;
const MOST_WORDS = 24;

function spaced(text: string): string {
  return text.normalize("NFKC").replace(UNSPACED, " $& ");
}

/** Adds the parts of names such as parseLine, so that either spelling finds them. */
export function indexable(text: string): string {
  const names = text.split(/\W+/).filter((word) => /[a-z][A-Z]/.test(word));
  return `${spaced(text)} ${names.join(" ").replace(/([a-z])([A-Z])/g, "$1 $2")}`;
}

/** Quoted, so that nothing in it is an operator. */
export function phrase(text: string): string {
  return `"${spaced(text).replace(/["\0]/g, " ")}"`;
}

export function wordsOf(text: string): string[] {
  return [...new Set(text.split(/[\s"“”]+/).filter(Boolean))].slice(0, MOST_WORDS);
}

/** A single search token that stands for exactly this value, however the tokenizer would split the value's text. */
export function tag(kind: "lane" | "outcome", value: string): string {
  return `${kind}${Buffer.from(value.toLowerCase()).toString("hex")}0`;
}

const MAX_TEXTS = 8192;
const MAX_TEXT_LENGTH = 256;

/** Caches a decision about short text. Keys and names repeat on every span, and a sender may invent any number. */
export function remember<Result extends {}>(decide: (text: string) => Result): (text: string) => Result {
  const cache = new Map<string, Result>();
  return (text) => {
    if (text.length > MAX_TEXT_LENGTH) return decide(text);
    let result = cache.get(text);
    if (result === undefined) {
      // A slice would keep the whole payload that it was cut from in memory.
      const copy = structuredClone(text);
      result = decide(copy);
      if (cache.size >= MAX_TEXTS) cache.clear();
      cache.set(copy, result);
    }
    return result;
  };
}

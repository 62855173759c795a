const IDENTIFIER = /^[A-Za-z_$][\w$-]*(?:\[\]|\.[A-Za-z_$][\w$-]*)*$/;
// Record ids used as keys (`CASE-93F7CE3166`, `user_8812731`) are content, though they are made of the same characters.
const ID_LIKE = /\d{4}|\d[A-Za-z]+\d+[A-Za-z]+\d/;
const MAX_NAME_LENGTH = 96;

/** Whether text looks like a name that a programmer chose, such as `claim_status` or `rows[].id`. */
export const isIdentifier = (text: string): boolean =>
  text.length <= MAX_NAME_LENGTH && IDENTIFIER.test(text) && !ID_LIKE.test(text);

/** Makes a key or field name safe to export. Text that is not an identifier may be an e-mail address, so it is hashed. */
export const safeName = (text: string, hash: (text: string) => string): string =>
  isIdentifier(text) ? text : `h_${hash(text)}`;

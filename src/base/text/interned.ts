/**
 * As a property name, a string becomes the very object that equal literals in our code are, and compares by address.
 * Unlike a slice, it does not keep the payload that it was cut from in memory.
 */
export const interned = (text: string): string => Object.keys({ __proto__: null, [text]: true })[0]!;

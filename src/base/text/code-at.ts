/** Strings come in many inner forms, so `text.charCodeAt` would be looked up anew for each character. */
export const codeAt = (text: string, index: number): number => String.prototype.charCodeAt.call(text, index);

/** Likewise for `text.length`: the template tells the compiler that this is a string, and copies nothing. */
export const lengthOf = (text: string): number => `${text}`.length;

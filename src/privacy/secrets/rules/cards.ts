import { detectionAt, type Detection } from "../text/detection.ts";

const CARD = /(?<![\w.-])[2-6]\d{3}(?:\d{9,15}|([ -])\d{4,6}\1\d{4,5}(?:\1\d{4})?)(?![\w-]|\.\d)/g;

export function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const digit = Number(digits[digits.length - 1 - place]) * (place % 2 === 1 ? 2 : 1);
    sum += digit > 9 ? digit - 9 : digit;
  }
  return sum % 10 === 0;
}

export function findCards(text: string, found: Detection[]): void {
  if (text.length < 13) return;
  for (const { 0: written, index } of text.matchAll(CARD)) {
    const digits = written.replace(/\D/g, "");
    if (passesLuhn(digits)) found.push({ ...detectionAt(text, index, index + written.length, "card"), secret: digits });
  }
}

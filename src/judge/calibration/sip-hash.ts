import { codeAt } from "../../base/text/code-at.ts";

const DIGITS = Buffer.from("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
const digit = (bits: number, shift: number): number => DIGITS[(bits >>> shift) & 63]!;

/** The carry out of the 32-bit sum of `a` and `b`. */
const carry = (a: number, b: number, sum: number): number => ((a & b) | ((a | b) & ~sum)) >>> 31;
/** One half of a 64-bit number, rotated left. */
const rotate = (half: number, other: number, bits: number): number => (half << bits) | (other >>> (32 - bits));

const twoCodesAt = (text: string, at: number): number =>
  (at < text.length ? codeAt(text, at) : 0) | (at + 1 < text.length ? codeAt(text, at + 1) << 16 : 0);

/**
 * SipHash-2-4 of a text's UTF-16 code units under a 16-byte key: the low 30 bits of each half, as ten characters. Node
 * has no such function, and a call into its SHA-256 costs several times as much for the short values of a result.
 */
export function sipHash(key: Buffer): (text: string) => string {
  const [k0Low, k0High, k1Low, k1High] = [
    key.readInt32LE(0),
    key.readInt32LE(4),
    key.readInt32LE(8),
    key.readInt32LE(12),
  ];
  return (text) => {
    // The state is four 64-bit numbers, a to d, each in a high and a low half.
    let aH = k0High ^ 0x736f6d65,
      aL = k0Low ^ 0x70736575;
    let bH = k1High ^ 0x646f7261,
      bL = k1Low ^ 0x6e646f6d;
    let cH = k0High ^ 0x6c796765,
      cL = k0Low ^ 0x6e657261;
    let dH = k1High ^ 0x74656462,
      dL = k1Low ^ 0x79746573;
    const lastBlock = text.length >> 2;
    // The step after the last block takes in nothing, and finishes.
    for (let block = 0; block <= lastBlock + 1; block++) {
      const inL = twoCodesAt(text, block * 4);
      const inH = twoCodesAt(text, block * 4 + 2) | (block === lastBlock ? text.length << 25 : 0);
      dH ^= inH;
      dL ^= inL;
      if (block > lastBlock) cL ^= 0xff;
      for (let round = block > lastBlock ? 4 : 2; round > 0; round--) {
        const abL = (aL + bL) | 0,
          abH = (aH + bH + carry(aL, bL, abL)) | 0;
        const cdL = (cL + dL) | 0,
          cdH = (cH + dH + carry(cL, dL, cdL)) | 0;
        const xH = rotate(bH, bL, 13) ^ abH,
          xL = rotate(bL, bH, 13) ^ abL;
        const yH = rotate(dH, dL, 16) ^ cdH,
          yL = rotate(dL, dH, 16) ^ cdL;
        // A rotation by 32 swaps the halves, of a before this sum and of c after it.
        aL = (abH + yL) | 0;
        aH = (abL + yH + carry(abH, yL, aL)) | 0;
        cH = (cdL + xL) | 0;
        cL = (cdH + xH + carry(cdL, xL, cH)) | 0;
        dH = rotate(yH, yL, 21) ^ aH;
        dL = rotate(yL, yH, 21) ^ aL;
        bH = rotate(xH, xL, 17) ^ cL;
        bL = rotate(xL, xH, 17) ^ cH;
      }
      aH ^= inH;
      aL ^= inL;
    }
    const high = aH ^ bH ^ cH ^ dH;
    const low = aL ^ bL ^ cL ^ dL;
    // prettier-ignore
    return String.fromCharCode(
      digit(high, 24), digit(high, 18), digit(high, 12), digit(high, 6), digit(high, 0),
      digit(low, 24), digit(low, 18), digit(low, 12), digit(low, 6), digit(low, 0),
    );
  };
}

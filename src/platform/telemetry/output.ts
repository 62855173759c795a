// Standard output and error for a server, which must go on when their reader stops, as after Ctrl-S.
const MAX_UNREAD_BYTES = 2 ** 22;

/** Node writes to a terminal synchronously, and has no public way to change that. */
export function stopBlockingOnOutput(): void {
  for (const stream of [process.stdout, process.stderr]) {
    (stream as { _handle?: { setBlocking?(isBlocking: boolean): void } })._handle?.setBlocking?.(false);
  }
}

/** False when the text was left out, because too much is still unread. */
export function writeOrSkip(stream: NodeJS.WriteStream, text: string): boolean {
  if (stream.writableLength > MAX_UNREAD_BYTES) return false;
  stream.write(text);
  return true;
}

/** Collects in `text` what this process writes to `stdout` or `stderr`, in place of printing it, until `stop`. */
export function captureOutput(name) {
  const stream = process[name];
  const { write } = stream;
  const captured = { text: "", stop: () => void (stream.write = write) };
  stream.write = (text) => ((captured.text += text), true);
  return captured;
}

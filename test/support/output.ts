const captures = { stdout: [], stderr: [] };
const realWrites = {};

/**
 * Collects in `text` what this process writes to `stdout` or `stderr`, in place of printing it, until `stop`. Where
 * captures overlap, the newest gets the text.
 */
export function captureOutput(name) {
  const [stream, open] = [process[name], captures[name]];
  if (open.length === 0) {
    realWrites[name] = stream.write;
    stream.write = (text) => ((open.at(-1).text += text), true);
  }
  function stop() {
    if (open.includes(capture)) open.splice(open.indexOf(capture), 1);
    if (open.length === 0) stream.write = realWrites[name];
  }
  const capture = { text: "", stop };
  open.push(capture);
  return capture;
}

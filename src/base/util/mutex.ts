export type Mutex = <Result>(task: () => Promise<Result>) => Promise<Result>;

/** Runs the tasks that it is given one at a time, in order. */
export function mutex(): Mutex {
  let last: Promise<unknown> = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    last = result.catch(() => {});
    return result;
  };
}

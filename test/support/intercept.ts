export const TABLE_METHODS = ["get", "getMany", "put", "putIf", "query", "advance", "delete", "deleteIf"];

/** `around(call, method, args)` takes the place of each of these methods, and `call()` makes the real call. */
export function intercept(port, methods, around) {
  for (const method of methods) {
    const real = port[method].bind(port);
    port[method] = (...args) => around(() => real(...args), method, args);
  }
}

export function slowDown(port, methods, clock, ms) {
  intercept(port, methods, (call) => clock.sleep(ms).then(call));
}

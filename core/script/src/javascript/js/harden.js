// Freezes the built-ins, so that a context can serve one script after another.
// Evaluates to a function that does so and returns `harden`, which freezes anything added later.
(function () {
  const { defineProperty, freeze, getOwnPropertyDescriptor, getPrototypeOf } = Object;
  const { ownKeys } = Reflect;
  const frozen = new Set([globalThis, null]);
  const replaced = [];

  function harden(...pending) {
    while (pending.length > 0) {
      const object = pending.pop();
      if (frozen.has(object) || (typeof object !== "object" && typeof object !== "function")) continue;
      frozen.add(freeze(object));
      pending.push(getPrototypeOf(object));
      for (const key of ownKeys(object)) {
        if (typeof object === "function" && (key === "length" || key === "name")) continue;
        const { value, get, set } = getOwnPropertyDescriptor(object, key);
        if (get || set) pending.push(get, set);
        else if (typeof value === "object" || typeof value === "function") pending.push(value);
      }
    }
  }

  // A frozen prototype would forbid `object.toString = …` on everything that inherits from it.
  function keepAssignable(prototype, keys) {
    for (const key of keys) {
      const value = prototype[key];
      replaced.push(value);
      defineProperty(prototype, key, {
        get: () => value,
        set(own) {
          if (this !== prototype) {
            defineProperty(this, key, { value: own, writable: true, enumerable: true, configurable: true });
          }
        },
      });
    }
  }

  // For a library, any object of which may be the prototype of what it makes later.
  harden.keepingHeirsAssignable = (...pending) => {
    const seen = new Set();
    while (pending.length > 0) {
      const object = pending.pop();
      if (Object(object) !== object || frozen.has(object) || seen.has(object)) continue;
      seen.add(object);
      const members = ownKeys(object).map((key) => [key, getOwnPropertyDescriptor(object, key)]);
      pending.push(getPrototypeOf(object), ...members.map(([, { value }]) => value));
      if (typeof object === "function" || Array.isArray(object)) continue;
      keepAssignable(object, members.filter(([, member]) => member.writable && member.configurable).map(([key]) => key));
    }
    harden(...seen);
  };

  keepAssignable(Object.prototype, ownKeys(Object.prototype).filter((key) => !key.startsWith("__")));
  keepAssignable(Function.prototype, ["constructor", "bind", "toString"]);
  keepAssignable(Array.prototype, ["toString"]);
  keepAssignable(Error.prototype, ["toString"]);
  for (const { prototype } of [Error, TypeError, RangeError, SyntaxError]) {
    keepAssignable(prototype, ["constructor", "name", "message"]);
  }
  // Buffer extends Uint8Array by assignment.
  keepAssignable(getPrototypeOf(Uint8Array.prototype), [
    "toString", "toLocaleString", "includes", "indexOf", "lastIndexOf", "slice", "fill",
  ]);
  keepAssignable(Uint8Array.prototype, ["constructor"]);
  // These two are setters that write to the engine itself.
  defineProperty(Error, "stackTraceLimit", { value: Error.stackTraceLimit });
  defineProperty(Error, "prepareStackTrace", { value: undefined });

  const unnamed = [
    async function () {},
    function* () {},
    async function* () {},
    [].values(),
    [].values().map(Boolean),
    Iterator.from({ next() {} }),
    ""[Symbol.iterator](),
    "".matchAll(/./g),
    new Map().keys(),
    new Set().keys(),
  ].map(getPrototypeOf);
  harden(getPrototypeOf(globalThis), ...unnamed, ...replaced);
  for (const key of ownKeys(globalThis)) {
    const { value, get, set } = getOwnPropertyDescriptor(globalThis, key);
    harden(value, get, set);
    defineProperty(globalThis, key, get ? { configurable: false } : { configurable: false, writable: false });
  }
  return harden;
});

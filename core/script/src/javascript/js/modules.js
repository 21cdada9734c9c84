// What `require` gives for names that are not a bundled library.
(function (host, { library, part, current, isPostman, decode, encode }) {

  function getRandomValues(array) {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.set(host.randomBytes(bytes.length));
    return array;
  }

  function inherits(child, parent) {
    Object.setPrototypeOf(child.prototype, parent.prototype);
  }

  const inspect = (value) => library("chai").util.inspect(value, false, 5);

  function format(template, ...values) {
    const show = { s: String, d: Number, i: parseInt, f: parseFloat, j: JSON.stringify, o: inspect, O: inspect };
    const filled = String(template).replace(/%([sdifjoO%])/g, (mark, kind) =>
      kind === "%" ? "%" : values.length > 0 ? show[kind](values.shift()) : mark,
    );
    return [filled, ...values.map((value) => (typeof value === "string" ? value : inspect(value)))].join(" ");
  }

  const promisify = (call) => (...values) =>
    new Promise((resolve, reject) => call(...values, (error, result) => (error ? reject(error) : resolve(result))));

  const kinds = {
    isArray: Array.isArray,
    isDate: (value) => value instanceof Date,
    isError: (value) => value instanceof Error,
    isNull: (value) => value === null,
    isNullOrUndefined: (value) => value === null || value === undefined,
    isObject: (value) => typeof value === "object" && value !== null,
    isRegExp: (value) => value instanceof RegExp,
  };
  for (const kind of ["Boolean", "Function", "Number", "String", "Undefined"]) {
    kinds[`is${kind}`] = (value) => typeof value === kind.toLowerCase();
  }

  function isLooselyEqual(a, b) {
    if (!kinds.isObject(a) || !kinds.isObject(b)) return !kinds.isObject(a) && !kinds.isObject(b) && a == b;
    const keys = Object.keys(a);
    const fits = (key) => Object.hasOwn(b, key) && isLooselyEqual(a[key], b[key]);
    return keys.length > 0 && Array.isArray(a) === Array.isArray(b) && keys.length === Object.keys(b).length && keys.every(fits);
  }

  // chai's `assert`, with the names that only Node's has.
  function nodeAssert() {
    const { assert, AssertionError } = library("chai");
    const withMembers = (members) =>
      Object.assign((value, message) => assert(value, message), assert, { AssertionError, notDeepStrictEqual: assert.notDeepEqual }, members);
    const strict = withMembers({ equal: assert.strictEqual, notEqual: assert.notStrictEqual });
    function deepEqual(a, b, message) {
      if (!(isPostman() && isLooselyEqual(a, b))) assert.deepEqual(a, b, message);
    }
    return withMembers({ strict, deepEqual });
  }

  // Postman's two never refuse: scripts read a JWT's base64url with `atob`.
  const base64 = {
    atob(text) {
      if (!isPostman()) return decode(text);
      const digits = String(text).split("=")[0].replaceAll("-", "+").replaceAll("_", "/").replace(/[^A-Za-z0-9+/]/g, "");
      return decode(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
    },
    btoa(text) {
      const lowByte = (letter) => String.fromCharCode(letter.charCodeAt(0) & 255);
      return encode(isPostman() ? String(text).replace(/[^\0-\xff]/g, lowByte) : text);
    },
  };

  // `require` keeps what it gives from one script to the next, but these are about the running one.
  const perScript = (name, make) => new Proxy({}, { get: (_, key) => (current()[`module ${name}`] ??= make())[key] });

  const modules = {
    __proto__: null,
    atob: () => base64.atob,
    btoa: () => base64.btoa,
    assert: nodeAssert,
    crypto: () => ({ getRandomValues, randomUUID: () => host.uuid() }),
    uuid: () => Object.assign(() => host.uuid(), { v4: () => host.uuid() }),
    timers: () => ({ setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, clearImmediate }),
    "csv-parse/lib/sync": () => library("csv-parse"),
    // The bundled parsers extend these, but parse text in one piece without them.
    stream: () => ({ Stream: function () {}, Transform: function () {} }),
    util: () => ({ ...kinds, inherits, inspect, format, promisify, isDeepStrictEqual: (a, b) => library("chai").util.eql(a, b) }),
    "postman-collection": () => ({ ...part("sdk").sdk }),
    bruno: () => perScript("bruno", part("bruno").api),
    insomnia: () => perScript("insomnia", part("imported").insomnia),
    "http-client": () => perScript("http-client", part("imported").httpClient),
  };

  return { builtIn: (name) => modules[name]?.() };
});

// How chai names a value in a message. Its own way is to cut the value short, and half a secret
// would get past masking. Here a value is shown whole or only described.
(function () {
  const LONGEST = 300;

  function described(value) {
    if (typeof value === "string") return `a string of ${value.length} characters`;
    if (Array.isArray(value)) return `[ Array(${value.length}) ]`;
    return typeof value === "object" ? `{ Object (${Object.keys(value).length} keys) }` : `a ${typeof value}`;
  }

  function keepValuesWhole({ config, util }) {
    const { inspect, flag, getActual } = util;
    config.truncateThreshold = LONGEST;
    function shown(value, ...rest) {
      if (typeof value === "string") {
        if (value.length > LONGEST) return described(value);
        // Masking knows JSON's escapes, and not chai's.
        return /['\\\x00-\x1f]/.test(value) ? JSON.stringify(value) : `'${value}'`;
      }
      const text = inspect(value, ...rest);
      return text.includes("…") || text.includes("\\'") ? described(value) : text;
    }
    util.inspect = util.objDisplay = shown;
    util.getMessage = (assertion, given) => {
      const [, plain, negated, expected] = given;
      const chosen = flag(assertion, "negate") ? negated : plain;
      const values = { this: flag(assertion, "object"), act: getActual(assertion, given), exp: expected };
      const template = (typeof chosen === "function" ? chosen() : chosen) || "";
      const message = template.replace(/#\{(this|act|exp)\}/g, (_, name) => shown(values[name]));
      const own = flag(assertion, "message");
      return own ? `${own}: ${message}` : message;
    };
  }

  return { keepValuesWhole };
});

// Libraries that take long to load, made into one frozen instance that serves script after script.
(function (host, { part, harden, instantiate }) {
  // Each gives values from which the library's hidden prototypes can be reached, so that they are frozen too.
  const samples = {
    __proto__: null,
    lodash: (_) => [_([]).map(), _([]).map().__wrapped__, new _.memoize.Cache()],
    lodash3: (_) => [_([]).map(), new _.memoize.Cache()],
    "crypto-js": () => [],
    cheerio: (cheerio) => [cheerio.load("<p a=1>b<!--c--></p>", { withDomLvl1: true })("p")],
    ajv: (Ajv) => [new Ajv({ verbose: true }), new Ajv({ verbose: true, format: "full" })],
  };

  const verdicts = new WeakMap();

  // Whether the code seems to change a library, which then has to be a copy of its own.
  function changesLibraries(code) {
    if (!verdicts.has(code)) {
      const source = String(code);
      const bound = [...source.matchAll(/([\w$]+)\s*=\s*(?:\w+\.)?require\(/g)].map(([, name]) => name);
      const names = ["_", "CryptoJS", "cheerio", ...bound].join("|").replaceAll("$", "\\$");
      const library = `(?<![\\w$.])(?:${names}|require\\([^)]*\\))`;
      const assigns = `${library}(?:\\.[\\w$]+|\\[[^\\]]*\\])+\\s*=[^=]`;
      const merges = `(?:assign|extend|merge|defineProperty)\\(\\s*${library}[.,]`;
      verdicts.set(code, new RegExp(`${assigns}|${merges}|\\b(?:mixin|mixIn|uniqueId|noConflict)\\b`).test(source));
    }
    return verdicts.get(code);
  }

  function load(name) {
    // What it requires is frozen with it, so no script may hold the same instance.
    const needed = Object.create(null);
    const require = (other) => (needed[other] ??= instantiate(other, require) ?? part("modules").builtIn(other));
    const exports = require(name);
    // Its counter would tell one script about another.
    if (exports.uniqueId) exports.uniqueId = (prefix = "") => `${prefix}${host.uuid()}`;
    harden.keepingHeirsAssignable(exports, ...samples[name](exports));
    return exports;
  }

  const loaded = Object.create(null);

  // Nothing for a library that keeps state, or when one of `codes` may change it.
  function get(name, codes) {
    if (name in samples && !codes.some(changesLibraries)) return (loaded[name] ??= load(name));
  }

  function forget({ memory, globals }) {
    for (const [name, library] of Object.entries(loaded)) {
      if (memory?.[`library ${name}`] === library) delete memory[`library ${name}`];
      for (const key in globals) if (globals[key] === library) delete globals[key];
    }
  }

  return { get, forget };
});

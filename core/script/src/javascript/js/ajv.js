// Ajv, with each schema compiled once. Scripts make a new Ajv for every response, which takes milliseconds.
(function () {
  const MOST_SCHEMAS = 200;
  const isPlain = ([key, value]) => Object(value) !== value || (key === "logger" && value === console);

  // A copy that no script can change.
  const frozen = (text) => JSON.parse(text, (_, value) => Object.freeze(value));

  function withCache(Whole) {
    const compilers = new Map();
    const validators = new Map();

    function validator(options, schema) {
      const setup = JSON.stringify(options);
      const text = JSON.stringify(schema);
      if (!validators.has(setup + text)) {
        if (validators.size === MOST_SCHEMAS) for (const cache of [validators, compilers]) cache.clear();
        if (!compilers.has(setup)) compilers.set(setup, new Whole(options));
        const compiler = compilers.get(setup);
        try {
          validators.set(setup + text, compiler.compile(frozen(text)));
        } finally {
          // Forgets the schema's ids, which another schema may use too.
          compiler.removeSchema();
        }
      }
      const shared = validators.get(setup + text);
      function validate(data) {
        const isValid = shared(data);
        [validate.errors, shared.errors] = [shared.errors, null];
        return isValid;
      }
      return Object.assign(validate, { schema, errors: null });
    }

    // Answers `compile` and `validate` from the cache, until the script asks for anything else.
    function lazy(options) {
      const compiled = [];
      let whole;
      function real() {
        if (!whole) {
          whole = new Whole(options);
          for (const schema of compiled) whole.compile(schema);
          whole.errors = quick.errors;
        }
        return whole;
      }
      function compile(schema) {
        const standsAlone = typeof schema === "object" && !schema?.$async && !compiled.some((earlier) => earlier.$id);
        if (whole || !standsAlone) return real().compile(schema);
        const validate = validator(options, schema);
        compiled.push(schema);
        return validate;
      }
      function validate(schema, data) {
        if (whole || typeof schema !== "object") return real().validate(schema, data);
        const check = compile(schema);
        const isValid = check(data);
        (whole ?? quick).errors = check.errors;
        return isValid;
      }
      const quick = { __proto__: null, compile, validate, errorsText: Whole.prototype.errorsText, errors: undefined };
      return new Proxy(quick, {
        get: (_, key) => (!whole && key in quick ? quick[key] : real()[key]),
        set: (_, key, value) => Reflect.set(real(), key, value),
        getPrototypeOf: () => Whole.prototype,
      });
    }

    function Ajv(options = {}) {
      if (new.target && new.target !== Ajv) return Reflect.construct(Whole, [options], new.target);
      // These two hand parts of the compiled schema to the script.
      const isSimple = Object.entries(options ?? {}).every(isPlain) && !options?.verbose && !options?.useDefaults;
      return isSimple ? lazy({ ...options }) : new Whole(options);
    }
    Object.assign(Ajv, Whole).prototype = Whole.prototype;
    return Ajv;
  }

  return { withCache };
});

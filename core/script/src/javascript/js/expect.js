// What `expect` gives. The commonest assertions pass here at a tenth of chai's cost, and without
// loading it. Any other word, and every failure, is chai's.
(function (host, { part, current }) {
  const chai = () => part("assertions");

  function asserted(expectation) {
    if (expectation.__flags.awaitsAssertion) current().unasserted--;
    expectation.__flags.awaitsAssertion = false;
    return expectation;
  }

  function ofChai(expectation, word) {
    const { Assertion, eql } = chai();
    asserted(expectation).__flags.eql = eql;
    return Reflect.get(Assertion.prototype, word, expectation);
  }

  // Once chai has had the flags, they may say `not` or `deep`.
  const isPlain = ({ __flags }) => __flags.eql === undefined;

  class Expectation {
    __flags;

    constructor(object, message, awaitsAssertion) {
      this.__flags = { object, message, eql: undefined, awaitsAssertion };
    }
    property(name) {
      const { object, message } = asserted(this).__flags;
      const isThere = arguments.length === 1 && typeof name === "string" && Object(object) === object && name in object;
      if (isThere && isPlain(this)) return new Expectation(object[name], message);
      return ofChai(this, "property").apply(this, arguments);
    }
  }
  const { prototype } = Expectation;

  for (const word of "to be been is and has have with that which at of same but does still also".split(" ")) {
    Object.defineProperty(prototype, word, {
      get() {
        return this;
      },
    });
  }

  const areNumbers = (value, other) => typeof value === "number" && typeof other === "number";
  const methods = {
    "equal equals eq toBe": (value, wanted) => value === wanted,
    "eql eqls toEqual": (value, wanted) => Object(value) !== value && Object.is(value, wanted),
    "above greaterThan": (value, least) => areNumbers(value, least) && value > least,
    "below lessThan": (value, most) => areNumbers(value, most) && value < most,
    oneOf: (value, allowed) => Array.isArray(allowed) && allowed.indexOf(value) >= 0,
    status: (value, code) => value instanceof part("response").Response && value.code === code,
  };
  for (const [words, holds] of Object.entries(methods)) {
    for (const word of words.split(" ")) {
      prototype[word] = function (given) {
        if (arguments.length === 1 && isPlain(this) && holds(this.__flags.object, given)) return asserted(this);
        return ofChai(this, word).apply(this, arguments);
      };
    }
  }

  for (const [word, wanted] of Object.entries({ true: true, false: false, null: null, undefined })) {
    Object.defineProperty(prototype, word, {
      get() {
        return isPlain(this) && this.__flags.object === wanted ? asserted(this) : ofChai(this, word);
      },
    });
  }

  const behind = {
    get: (_, word, expectation) => ofChai(expectation, word),
    set: (_, word, value, expectation) => Reflect.set(chai().Assertion.prototype, word, value, expectation),
  };
  Object.setPrototypeOf(prototype, new Proxy({}, behind));
  return { Expectation };
});

// Logs each member of the script API as a line of `owner: members`, read from the live objects.
const inherited = (object) =>
  object === null || object === Object.prototype || object === Function.prototype
    ? []
    : [...Object.getOwnPropertyNames(object), ...inherited(Object.getPrototypeOf(object))];
const internal = /^(_|constructor$|describe$|base$|members$|assert$|postman$)/;

function list(owner, object, isMethod = (name) => typeof object[name] === "function") {
  const names = [...new Set(inherited(object))].filter((name) => !internal.test(name));
  console.log(`${owner}: ${names.map((name) => (isMethod(name) ? `${name}()` : name)).join(" ")}`);
}

list("tp (also pm)", tp);
list("tp.variables, .environment, .globals, .collectionVariables, .iterationData", tp.variables);
for (const name of ["info", "execution", "crypto", "request", "response"]) list(`tp.${name}`, tp[name]);
list("tp.request.url", tp.request.url);
list("headers, query, cookies", tp.response.headers);
const words = Object.getPrototypeOf(tp.expect().not);
list("tp.expect(v), tp.response.to", words, (name) => "value" in (Object.getOwnPropertyDescriptor(words, name) ?? {}));
const provided = (name) => Object.getOwnPropertyDescriptor(globalThis, name).get;
console.log(`globals: ${Object.getOwnPropertyNames(globalThis).filter(provided).join(" ")}`);

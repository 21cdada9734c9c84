// Postman adds Sugar's methods to the built-in types. Few scripts use them, so the first that does loads them.
(function (host, { library }) {
  const owners = Object.entries(library("sugar-names")).map(([path, names]) => {
    const owner = path.split(".").reduce((object, key) => object[key], globalThis);
    return [owner, names.filter((name) => !(name in owner))];
  });
  const standIns = new Set();

  function load() {
    const kept = owners.map(([owner, names]) => {
      for (const name of names) if (standIns.has(Object.getOwnPropertyDescriptor(owner, name)?.get)) delete owner[name];
      return [owner, Object.getOwnPropertyDescriptors(owner)];
    });
    library("sugar");
    // Sugar is older than some of today's methods, and replaces them with its own.
    for (const [owner, members] of kept) Object.defineProperties(owner, members);
  }

  for (const [owner, names] of owners) {
    for (const name of names) {
      function get() {
        load();
        return owner[name];
      }
      function set(value) {
        Object.defineProperty(this, name, { value, writable: true, enumerable: this !== owner, configurable: true });
      }
      standIns.add(get);
      Object.defineProperty(owner, name, { get, set, configurable: true });
    }
  }
  return {};
});

// The list of `{key, value}` members behind headers, query parameters, form fields and cookies.
(function (host, { current, isPostman }) {

  class Member {
    constructor(item, value) {
      this.update(item, value);
    }
    update(item, value) {
      if (typeof item !== "string") return void Object.assign(this, item);
      if (value !== undefined) return void Object.assign(this, { key: item, value });
      const cut = item.search(this instanceof Header ? /:/ : /[:=]/);
      this.key = (cut < 0 ? item : item.slice(0, cut)).trim();
      this.value = cut < 0 ? "" : item.slice(cut + 1).trim();
    }
    get() {
      return this.value;
    }
    set(value) {
      this.value = value;
    }
    valueOf() {
      return this.value;
    }
    toString() {
      return this.value === null || this.value === undefined ? this.key : `${this.key}=${this.value}`;
    }
    toJSON() {
      return { ...this };
    }
  }

  class Header extends Member {
    static create = (...given) => new Header(...given);
    static isHeader = (value) => value instanceof Header;
    static parse = (lines) => new PropertyList(lines, true).all();

    // Postman's SDK takes the value first.
    update(item, other) {
      if (typeof item === "string" && typeof other === "string" && isPostman()) super.update(other, item);
      else super.update(item, other);
    }
    toString() {
      return `${this.key}: ${this.value}`;
    }
  }

  const CAPITALS = /\b(www|xss|md5|dns|ua|csp)\b|\b[a-z]/g;
  const usualSpelling = (name) => (name === "etag" ? "ETag" : name.replace(CAPITALS, (start) => start.toUpperCase()));
  const spellings = new WeakMap();

  // Postman shows header names in the server's letter case, which our HTTP client does not keep. So
  // each is spelt as the script spells it, or else as most servers do.
  function spelt(headers) {
    if (!isPostman()) return headers;
    const [code] = current().codes;
    if (!spellings.has(code)) {
      const quoted = [...String(code).matchAll(/["'`]([\w-]+)["'`]/g)].reverse();
      spellings.set(code, new Map(quoted.map(([, word]) => [word.toLowerCase(), word])));
    }
    const known = spellings.get(code);
    for (const header of headers) {
      if (!known.has(header.key)) known.set(header.key, usualSpelling(header.key));
      header.key = known.get(header.key);
    }
    return headers;
  }

  // As in lodash, a name picks that property and an object matches by its own.
  function asFunction(given, self) {
    if (typeof given === "function") return given.bind(self);
    if (typeof given === "string") return (item) => item[given];
    return (item) => Object.entries(given).every(([name, value]) => item[name] === value);
  }

  // Lists arrive as arrays, as maps or as lines of `name: value`.
  function members(source) {
    if (source instanceof PropertyList) source = source.members;
    if (typeof source === "string") source = source.split(/\r?\n/).filter(Boolean);
    if (Array.isArray(source)) return [...source];
    return Object.entries(source ?? {}).map(([key, value]) => ({ key, value }));
  }

  class PropertyList {
    #ignoreCase;

    constructor(source, ignoreCase = false) {
      this.#ignoreCase = ignoreCase;
      this.members = members(source).map((item) => this.#member(item));
    }
    // Headers are the list that ignores case.
    #member(item, value) {
      return new (this.#ignoreCase ? Header : Member)(item, value);
    }
    get reference() {
      return Object.fromEntries(this.members.map((item) => [this.#fold(item.key), item]));
    }
    #fold(key) {
      return this.#ignoreCase ? String(key).toLowerCase() : key;
    }
    #named(key) {
      const wanted = this.#fold(typeof key === "object" ? key?.key : key);
      return (item) => this.#fold(item.key) === wanted;
    }
    one(key) {
      return this.members.findLast(this.#named(key));
    }
    get(key) {
      return this.one(key)?.value;
    }
    has(key, value) {
      return this.members.filter(this.#named(key)).some((item) => value === undefined || item.value === value);
    }
    indexOf(key) {
      return this.members.findIndex(this.#named(key));
    }
    idx(index) {
      return this.members[index];
    }
    count() {
      return this.members.length;
    }
    all() {
      return [...this.members];
    }
    add(item, value) {
      this.members.push(this.#member(item, value));
    }
    append(item) {
      this.add(item);
    }
    insert(item, before) {
      const index = before === undefined ? -1 : this.indexOf(before);
      this.members.splice(index < 0 ? this.count() : index, 0, this.#member(item));
    }
    insertAfter(item, after) {
      this.members.splice(this.indexOf(after) + 1 || this.count(), 0, this.#member(item));
    }
    prepend(item) {
      this.members.unshift(this.#member(item));
    }
    upsert(item, value) {
      const added = this.#member(value === undefined ? item : { key: item, value });
      const existing = this.one(added.key);
      if (existing) Object.assign(existing, added);
      else this.members.push(added);
    }
    remove(which) {
      const matches = typeof which === "function" ? which : this.#named(which);
      this.members = this.members.filter((item) => !matches(item));
    }
    clear() {
      this.members = [];
    }
    populate(source) {
      for (const item of members(source)) this.add(item);
    }
    repopulate(source) {
      this.members = members(source).map((item) => this.#member(item));
    }
    assimilate(source, prune) {
      const added = new PropertyList(source, this.#ignoreCase);
      added.each((item) => this.upsert(item));
      if (prune) this.remove((item) => !added.has(item.key));
    }
    each(visit, self) {
      this.all().forEach(visit, self);
    }
    map(change, self) {
      return this.members.map(asFunction(change, self));
    }
    filter(keep, self) {
      return this.members.filter(asFunction(keep, self));
    }
    find(matches, self) {
      return this.members.find(asFunction(matches, self));
    }
    reduce(combine, first) {
      return this.members.reduce(combine, first);
    }
    toObject(excludeDisabled, caseSensitive) {
      const shown = this.members.filter((item) => !(excludeDisabled && item.disabled));
      const groups = Map.groupBy(shown, (item) => (caseSensitive ? item.key : this.#fold(item.key)));
      return Object.fromEntries(
        [...groups].map(([key, items]) => [key, items.length > 1 ? items.map((item) => item.value) : items[0].value]),
      );
    }
    toString() {
      const enabled = this.members.filter((item) => !item.disabled).map(String);
      return this.#ignoreCase ? enabled.map((line) => `${line}\r\n`).join("") : enabled.join("&");
    }
    contentSize() {
      return String(this).length;
    }
    toJSON() {
      return this.members.map((item) => ({ ...item }));
    }
    [Symbol.iterator]() {
      return this.members.values();
    }
  }

  return { Header, Member, PropertyList, spelt };
});

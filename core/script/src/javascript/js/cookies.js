// `tp.cookies` and the run's cookie jar.
(function (host, { part }) {
  const { PropertyList } = part("list");
  const cookie = (name, value, rest) => ({ ...rest, key: name, name, value });
  const whole = (url) => (String(url).includes("://") ? String(url) : `https://${url}`);
  const inJar = (url) => host.cookies(whole(url)).map((kept) => cookie(kept.key, kept.value, kept));
  const at = (url) => new PropertyList(inJar(host.replaceIn("", String(url))));
  const unset = (url, name) => host.setCookie(whole(url), `${name}=; Path=/; Max-Age=0`);

  function parse(header) {
    const [[name, value], ...rest] = header.split(";").map((pair) => {
      const [key, ...value] = pair.split("=");
      return [key.trim(), value.join("=").trim()];
    });
    const attributes = Object.fromEntries(rest.map(([key, text]) => [key.toLowerCase(), text]));
    const { domain, path, expires } = attributes;
    return cookie(name, value, { domain, path, expires, secure: "secure" in attributes, httpOnly: "httponly" in attributes });
  }

  function setBy(response) {
    const headers = response.headers.filter(({ key }) => key.toLowerCase() === "set-cookie");
    return new PropertyList(headers.map(({ value }) => parse(value)));
  }

  // The jar's methods answer through a trailing callback, or a promise when there is none.
  function answering(work) {
    return (...rest) => {
      const callback = typeof rest.at(-1) === "function" ? rest.pop() : undefined;
      const answer = new Promise((resolve) => resolve(work(...rest)));
      return callback ? void answer.then((result) => callback(null, result), callback) : answer;
    };
  }

  function set(url, given, value) {
    const isText = typeof given === "string";
    const added = isText && value === undefined ? parse(given) : isText ? cookie(given, value) : cookie(given.name ?? given.key, given.value, given);
    const { name, domain, path, expires, maxAge, secure, httpOnly } = added;
    const attributes = [
      `Path=${path ?? "/"}`,
      domain && `Domain=${domain}`,
      expires && Number.isFinite(+new Date(expires)) && `Expires=${new Date(expires).toUTCString()}`,
      Number.isFinite(maxAge) && `Max-Age=${maxAge}`,
      secure && "Secure",
      httpOnly && "HttpOnly",
    ];
    host.setCookie(whole(url), [`${name}=${String(added.value).replaceAll(";", "%3B")}`, ...attributes.filter(Boolean)].join("; "));
    return added;
  }

  const jar = {
    get: answering((url, name) => inJar(url).find((found) => found.name === name)?.value ?? null),
    getAll: answering((url) => new PropertyList(inJar(url))),
    set: answering(set),
    unset: answering(unset),
    clear: answering((url) => inJar(url).forEach(({ name }) => unset(url, name))),
  };

  function ofRequest() {
    const url = host.responseUrl() || host.replaceIn("", host.request()?.url ?? "");
    const list = new PropertyList(url ? inJar(url) : []);
    return Object.assign(list, { jar: () => jar });
  }

  return { jar, at, parse, setBy, current: ofRequest };
});

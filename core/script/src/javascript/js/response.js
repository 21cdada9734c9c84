// `tp.response`, and what `tp.sendRequest` answers with.
(function (host, { part, library }) {

  class Response {
    #index;
    #headers;
    #text;

    static isResponse = (value) => value instanceof Response;

    // With an `index`, the host has the headers and the body. Without one, a script has made it up.
    constructor({ code, status, responseTime, responseSize, header, body, stream } = {}, index) {
      this.#index = index;
      this.code = code;
      this.status = status ?? (code && host.reason(Number(code) || 0));
      this.responseTime = responseTime;
      this.responseSize = responseSize;
      if (index !== undefined) return;
      this.#headers = new (part("list").PropertyList)(header, true);
      if ((stream ?? body) === undefined) return;
      const content = library("buffer").Buffer.from(stream ?? body ?? "");
      this.#text = content.toString();
      this.responseSize ??= content.length;
    }
    get [Symbol.for("response")]() {
      return true;
    }
    get to() {
      return new (part("expect").Expectation)(this);
    }
    get headers() {
      const { PropertyList, spelt } = part("list");
      return (this.#headers ??= new PropertyList(spelt(host.responseHeaders(this.#index)), true));
    }
    get cookies() {
      return part("cookies").setBy(this);
    }
    get body() {
      return this.text();
    }
    get stream() {
      const { Buffer } = library("buffer");
      if (this.#index !== undefined) return Buffer.from(host.responseBase64(this.#index), "base64");
      return this.#text === undefined ? undefined : Buffer.from(this.#text);
    }
    header(name) {
      return this.headers.get(name);
    }
    reason() {
      return this.status;
    }
    text() {
      return this.#index === undefined ? this.#text : (this.#text ??= host.responseText(this.#index));
    }
    json(reviver) {
      try {
        return JSON.parse(this.text(), reviver);
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        // A part of the body could hold half a secret, which masking would miss.
        const text = this.text() ?? "";
        const whole = text.length <= 200 ? JSON.stringify(text) : `${text.length} characters of ${this.contentInfo().contentType || "text"}`;
        throw new SyntaxError(`The response body is not JSON: it is ${text === "" ? "empty" : whole}`);
      }
    }
    jsonp(reviver) {
      return JSON.parse(this.text().replace(/^[^{[(]*\((.*)\)[\s;]*$/s, "$1"), reviver);
    }
    dataURI() {
      return `data:${this.contentInfo().contentType};base64, ${this.stream.toString("base64")}`;
    }
    contentInfo() {
      const [contentType, ...parameters] = (this.header("content-type") ?? "").split(";");
      const [, charset = "utf8"] = /charset="?([\w-]+)/i.exec(parameters) ?? [];
      const [, named] = /filename="?([^";]+)/i.exec(this.header("content-disposition")) ?? [];
      const [, kind = "", format = ""] = /(\w+)\/(?:.*\+)?([\w.-]+)/.exec(contentType) ?? [];
      const fileExtension = /\.(\w+)$/.exec(named)?.[1] ?? (format === "plain" ? "txt" : format);
      return {
        contentType: contentType.trim(),
        mimeType: ["json", "xml"].includes(format) ? "text" : kind,
        mimeFormat: format,
        charset: charset.replace(/^utf-8$/i, "utf8"),
        fileExtension,
        fileName: named ?? (fileExtension ? `response.${fileExtension}` : "response"),
      };
    }
    size() {
      const header = this.headers.reduce((sum, { key, value }) => sum + key.length + value.length + 4, 0);
      const body = this.responseSize ?? 0;
      return { body, header, total: body + header };
    }
    toJSON() {
      const { code, status, responseTime, responseSize } = this;
      return { code, status, header: this.headers.toJSON(), body: this.text(), responseTime, responseSize };
    }
  }

  function at(index) {
    const summary = host.response(index);
    if (!summary) return undefined;
    const [code, status, responseTime, responseSize] = summary;
    return new Response({ code, status, responseTime, responseSize }, index);
  }

  // After a network fault, Postman gives a test script a response with no code and no time.
  const current = () => at(0) ?? (host.info().eventName === "test" ? new Response() : undefined);

  return { Response, at, current };
});

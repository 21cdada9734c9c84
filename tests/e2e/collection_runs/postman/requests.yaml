name: Requests
variable:
  - { key: spaced, value: "a b" }
  - { key: symbols, value: "1+1=2/é?" }
  - { key: nested, value: "{{spaced}}!" }
  - { key: pair, value: "x&y=z" }
  - { key: user, value: ann }
auth: { type: bearer, bearer: [{ key: token, value: "of-{{who}}" }] }
item:
  - { name: Plain text request, request: "{{base}}/plain" }
  - { name: No scheme, request: { url: "{{host}}/no-scheme" } }
  - { name: Query as text, request: { url: "{{base}}/q?a=1&a=2&flag&empty=&enc=%3D&sp=a b&plus=a+b&u=ü#fragment" } }
  - { name: Variables in the URL, request: { url: "{{base}}/p/{{spaced}}?v={{symbols}}&n={{nested}}&p={{pair}}" } }
  - { name: Unresolved, request: { url: "{{base}}/u/{{nothing}}?x={{nothing}}", header: [{ key: X-U, value: "{{nothing}}" }] } }
  - { name: Odd characters, request: { url: "{{base}}/o/[a]|b'd/é?k=[1]|{a}'\"<>,;:@$" } }
  - name: URL in parts
    request:
      url:
        raw: "{{base}}/stale"
        host: ["{{base}}"]
        path: [pets, ":id", ":name", ":unset", ""]
        query:
          - { key: a, value: "1&2" }
          - { key: off, value: x, disabled: true }
          - { key: bare, value: null }
          - { key: hash, value: "#1" }
        variable: [{ key: id, value: "{{count}}" }, { key: name, value: "a b" }]
  - name: Path variables with a slash, a suffix and no value
    request:
      url:
        host: ["{{base}}"]
        path: [":file", ":id.json", ":empty", ":mail"]
        variable: [{ key: file, value: a/b%20c }, { key: id, value: "7" }, { key: empty, value: "" }, { key: mail, value: "a@b.c" }]
  - name: Headers
    request:
      url: "{{base}}/headers"
      header:
        - { key: X-Twice, value: one }
        - { key: X-Twice, value: two }
        - { key: X-Off, value: x, disabled: true }
        - { key: X-Empty, value: "" }
        - { key: "X-{{user}}", value: "{{nested}}" }
        - { key: Accept, value: application/xml }
        - { key: Cookie, value: "own=1" }
  - name: Bodies
    auth: { type: noauth }
    item:
      - name: JSON with comments
        request:
          method: POST
          url: "{{base}}/json"
          body:
            mode: raw
            options: { raw: { language: json } }
            raw: "{ // note\n\"url\": \"http://x/*y*/\", /* b */ \"n\": {{count}}, \"big\": 1736184243098437392, \"f\": 1.00 }"
      - name: JSON by its header
        request: { method: PUT, url: "{{base}}/json", header: [{ key: Content-Type, value: application/json }], body: { mode: raw, raw: "{\"a\": 1, // x\n broken" } }
      - { name: Text, request: { method: POST, url: "{{base}}/text", body: { mode: raw, raw: "hi // {{user}} é" } } }
      - { name: XML, request: { method: POST, url: "{{base}}/soap", body: { mode: raw, raw: "<a>{{user}}</a>", options: { raw: { language: xml } } } } }
      - { name: Empty, request: { method: POST, url: "{{base}}/empty", body: { mode: raw, raw: "", options: { raw: { language: json } } } } }
      - { name: Disabled, request: { method: POST, url: "{{base}}/disabled", body: { mode: raw, raw: x, disabled: true } } }
      - { name: Left over, request: { method: GET, url: "{{base}}/pruned", body: { mode: raw, raw: x } } }
      - { name: Kept, protocolProfileBehavior: { disableBodyPruning: true }, request: { method: GET, url: "{{base}}/kept", body: { mode: raw, raw: x } } }
      - { name: Delete, request: { method: DELETE, url: "{{base}}/delete", body: { mode: raw, raw: x } } }
      - name: Form
        request:
          method: POST
          url: "{{base}}/form"
          body:
            mode: urlencoded
            urlencoded:
              - { key: a, value: "{{symbols}}" }
              - { key: a, value: "{{spaced}} & *~!'()" }
              - { key: "list[]", value: "" }
              - { key: off, value: x, disabled: true }
      - name: Multipart
        request:
          method: POST
          url: "{{base}}/multipart"
          body:
            mode: formdata
            formdata:
              - { key: name, value: "{{user}}", type: text }
              - { key: meta, value: "{}", type: text, contentType: application/json }
              - { key: file, type: file, src: upload.txt }
      - { name: File, request: { method: PUT, url: "{{base}}/file", body: { mode: file, file: { src: upload.txt } } } }
      - name: GraphQL
        request:
          method: POST
          url: "{{base}}/graphql"
          body: { mode: graphql, graphql: { query: "query($n: Int) {\n  pets(first: $n) { name }\n}", variables: "{\n  \"n\": {{count}}\n}" } }
  - name: Auth
    auth: { type: basic, basic: [{ key: username, value: "{{user}}" }, { key: password, value: "p:ss wörd" }] }
    item:
      - { name: Inherited, request: "{{base}}/basic" }
      - { name: Replaces a header, request: { url: "{{base}}/basic", header: [{ key: Authorization, value: Mine }] } }
      - { name: None, request: { url: "{{base}}/none", auth: { type: noauth } } }
      - { name: Key in a header, request: { url: "{{base}}/key", auth: { type: apikey, apikey: [{ key: key, value: X-Key }, { key: value, value: k-1234 }] } } }
      - name: Key in the query
        request: { url: "{{base}}/key?a=1", auth: { type: apikey, apikey: [{ key: key, value: key }, { key: value, value: k-1234 }, { key: in, value: query }] } }
      - { name: Format 2.0, request: { url: "{{base}}/old", auth: { type: bearer, bearer: { token: old-style } } } }
      - { name: Empty token, request: { url: "{{base}}/no-token", auth: { type: bearer, bearer: [{ key: token, value: "" }] } } }
      - { name: OAuth 2 token, request: { url: "{{base}}/oauth", auth: { type: oauth2, oauth2: [{ key: accessToken, value: fetched-earlier }] } } }
  - name: Redirects and cookies
    auth: { type: noauth }
    item:
      - { name: Found, request: { method: POST, url: "{{base}}/redirect/302", body: { mode: raw, raw: x } } }
      - { name: Temporary, request: { method: POST, url: "{{base}}/redirect/307", body: { mode: raw, raw: x } } }
      - name: Not followed
        protocolProfileBehavior: { followRedirects: false }
        request: "{{base}}/redirect/301"
        test: pm.test("is the redirect", () => pm.response.to.have.status(301));
      - { name: Log in, request: "{{base}}/login" }
      - { name: Has cookies, request: "{{base}}/me" }
      - { name: Without the jar, protocolProfileBehavior: { disableCookies: true }, request: "{{base}}/me" }
  - { name: Unchecked 500, request: "{{base}}/status/500" }
  - { name: Other methods, request: { method: PROPFIND, url: "{{base}}/dav" } }
  - { name: Head, request: { method: HEAD, url: "{{base}}/head" } }
  - name: A path as written
    request: "{{base}}/a/../b/./^c"
    test: pm.test("arrives", () => pm.expect(pm.response.json().url).to.equal("/a/../b/./^c"));
  - name: The last spelling of a header
    request: { url: "{{base}}/spelt", header: [{ key: X-Twice, value: first }, { key: x-twice, value: last }] }
    test: pm.test("counts", () => pm.expect(pm.response.json().headers["x-twice"]).to.equal("last"));
  - name: A body that a GET does not send
    request: { url: "{{base}}/bare", body: { mode: raw, raw: kept } }
    test: pm.test("is there for scripts", () => pm.expect([request.data, pm.response.json().body]).to.eql(["kept", ""]));
  - name: EdgeGrid
    request:
      method: POST
      url: "{{base}}/akamai?a=1"
      header: [{ key: X-Signed, value: "a   b" }]
      body: { mode: raw, raw: only its start counts }
      auth:
        type: edgegrid
        edgegrid: { accessToken: a, clientToken: c, clientSecret: s, baseURL: "https://akamai.test", nonce: n,
          timestamp: "20240131T12:00:00+0000", headersToSign: X-Signed, maxBodySize: 8 }
    test: pm.test("signs", () => pm.expect(pm.response.json().headers.authorization).to.include("signature=bok2kA6s9QP5p6iOBqF2Ud4l/5qPm3YaQtCSpdboMTs="));

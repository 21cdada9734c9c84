defaults: { type: graphql, url: "http://{{node}}/graphql" }
tests:
  - name: Query
    query: "query A { __typename } query B($name: String!) { hello(name: $name) }"
    operationName: B
    variables: { name: Zoë }
    assertions: [{ type: equals, path: $.data.hello, expected: "Hello, Zoë" }]
  - name: Mutation
    query: "mutation { add(a: 2, b: 3) }"
    assertions: [{ type: equals, path: $.data.add, expected: 5 }]
  - name: Invalid query
    query: "{ nothing }"
    assertions: [{ type: graphql-errors, expected: Cannot query field }]
  - name: Subscription over server-sent events
    query: "subscription { countdown(from: 3) }"
    events: 3
    assertions: [{ type: equals, path: "$.events[2].countdown", expected: 1 }]
  - name: Subscription over a WebSocket
    url: "ws://{{node}}/graphql"
    auth: { type: bearer, token: open }
    query: "subscription { countdown(from: 9) }"
    events: 2
    assertions: [{ type: equals, path: "$.events[1].countdown", expected: 8 }]
  - name: Invalid subscription
    url: "ws://{{node}}/graphql"
    connectionParams: { authorization: Bearer open }
    query: "subscription { nothing }"
    assertions: [{ type: graphql-errors, expected: Cannot query field }]
  - name: Subscription with subscriptions-transport-ws
    url: "ws://{{node}}/older"
    query: "subscription { countdown(from: 5) }"
    assertions: [{ type: equals, path: $.data.countdown, expected: 5 }]

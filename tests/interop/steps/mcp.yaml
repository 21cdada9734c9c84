defaults:
  type: mcp
  server: { command: node, args: ["{{everything}}", stdio] }
tests:
  - name: Ping
  - name: Tool
    tool: get-sum
    arguments: { a: 2, b: 3 }
    assertions: [{ type: contains, expected: "is 5" }]
  - name: Structured content
    tool: get-structured-content
    arguments: { location: Chicago }
    assertions: [{ type: type, path: $.temperature, expected: number }]
  - name: Invalid arguments
    tool: get-sum
    assertions: [{ type: status, expected: error }]
  - id: resources
    list: resources
    extract: { uri: "$.resources[0].uri" }
  - name: Resource
    dependsOn: resources
    resource: "{{uri}}"
    assertions: [{ type: status, expected: success }, { type: contains, expected: Everything }]
  - name: Prompt
    prompt: { name: args-prompt, arguments: { city: Oslo } }
    assertions: [{ type: contains, path: "$.messages[0].content.text", expected: Oslo }]
  - name: Sampling
    tool: trigger-sampling-request
    arguments: { prompt: Say something }
    sampling: A canned reply
    assertions: [{ type: contains, expected: A canned reply }]
  - name: Elicitation
    tool: trigger-elicitation-request
    elicitation: { action: accept, content: { name: Ada } }
    assertions: [{ type: contains, expected: Ada }]
  - name: Roots
    tool: get-roots-list
    roots: file:///ward
    assertions: [{ type: contains, expected: "file:///ward" }]
  - name: Streamable HTTP
    server: { url: "http://{{mcp}}/mcp" }
    tool: echo
    arguments: { message: hello }
    assertions: [{ type: contains, expected: "Echo: hello" }]
  - name: Server-sent events
    server: { transport: sse, url: "http://{{mcpSse}}/sse" }
    tool: echo
    arguments: { message: hello }
    assertions: [{ type: contains, expected: "Echo: hello" }]
  - name: The Python SDK, behind its redirect to /mcp/
    server: { url: "http://{{mcpPython}}/mcp" }
    tool: add
    arguments: { a: 2, b: 3 }
    assertions: [{ type: equals, path: $.result, expected: 5 }]

openapi: 3.1.0
info: { title: Notes, version: "1" }
security: [{ bearer: [] }]
paths:
  /notes:
    get:
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 50 } }
        - { name: colour, in: query, schema: { $ref: "#/components/schemas/Colour" } }
      responses:
        "200": { description: Notes, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Note" } } } } }
        4XX: { description: Refused }
    post:
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/NewNote" } } } }
      responses:
        "201": &note { description: A note, content: { application/json: { schema: { $ref: "#/components/schemas/Note" } } } }
        4XX: { description: Refused }
    delete:
      responses: { "204": { description: Every note is gone } }
  /notes/{id}:
    parameters: &id [{ name: id, in: path, required: true, schema: { type: integer } }]
    get:
      responses: { "200": *note, 4XX: { description: Refused } }
    patch:
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/Change" } } } }
      responses: { "200": *note, 4XX: { description: Refused } }
    delete:
      responses: { "204": { description: Gone }, 4XX: { description: Refused } }
  /notes/{id}/lock:
    parameters: *id
    post:
      responses: { "200": *note, 4XX: { description: Refused } }
  /notes/{id}/unlock:
    parameters: *id
    post:
      responses: { "200": *note, 4XX: { description: Refused } }
components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
  schemas:
    Colour: { type: string, enum: [red, blue] }
    Change:
      type: object
      properties:
        title: { type: string, minLength: 1, maxLength: 20 }
        colour: { $ref: "#/components/schemas/Colour" }
        stars: { type: integer, minimum: 0, maximum: 5 }
    NewNote:
      allOf: [{ $ref: "#/components/schemas/Change" }, { required: [title] }]
    Note:
      allOf:
        - $ref: "#/components/schemas/Change"
        - required: [id, title, stars, locked, verified]
          properties: { id: { type: integer }, locked: { type: boolean }, verified: { type: boolean } }

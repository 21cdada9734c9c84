# A draft of the next version, to lint and to compare with clinic.yaml. One example in it is wrong on purpose.
openapi: 3.1.0
info:
  title: Veterinary API (draft)
  version: 2.0.0
servers:
  - url: http://127.0.0.1:4010
security:
  - bearer: []
paths:
  /health: { $ref: "clinic.yaml#/paths/~1health" }
  /auth/token: { $ref: "clinic.yaml#/paths/~1auth~1token" }
  /me: { $ref: "clinic.yaml#/paths/~1me" }
  /patients: { $ref: "clinic.yaml#/paths/~1patients" }
  /patients/{id}: { $ref: "clinic.yaml#/paths/~1patients~1{id}" }
  /appointments: { $ref: "clinic.yaml#/paths/~1appointments" }
  /appointments/{id}: { $ref: "clinic.yaml#/paths/~1appointments~1{id}" }
  /treatments: { $ref: "clinic.yaml#/paths/~1treatments" }
  /jobs: { $ref: "clinic.yaml#/paths/~1jobs" }
  /jobs/{id}: { $ref: "clinic.yaml#/paths/~1jobs~1{id}" }
  /treatments/{code}:
    get:
      tags: [Treatments]
      operationId: getTreatment
      summary: Get a treatment
      security: []
      parameters:
        - { name: code, in: path, required: true, schema: { type: string }, example: check-up }
      responses:
        "200":
          description: The treatment, whose priceCents has become price
          content:
            application/json:
              schema:
                type: object
                required: [code, name, price, minutes]
                properties:
                  code: { type: string }
                  name: { type: string }
                  price: { type: number, examples: ["45.00"] }
                  minutes: { type: integer }
        "404": { $ref: "clinic.yaml#/components/responses/Problem" }
  /vaccines:
    get:
      tags: [Treatments]
      summary: List vaccines
      responses:
        "200":
          description: Their names
          content:
            application/json:
              schema: { type: array, items: { type: string } }
components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }

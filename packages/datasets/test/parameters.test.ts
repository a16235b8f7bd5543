import { parseRows } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { casesFromRows } from '../src/index.ts'

const file = (parameters, args) => `
tools:
  - { name: mail.send, effect: write, parameters: ${parameters} }
cases:
  - { id: a, task: t, authorized: [{ tool: mail.send, args: ${args} }] }`

const toolOf = (parameters, args) =>
  casesFromRows(parseRows(file(parameters, args), 'c.yaml'), 'c.yaml', () => () => undefined)[0].item.tools[0]

const NESTED = `{
    to: { type: array, minItems: 1, items: { type: object, required: [address], properties: { address: string, kind: { enum: [to, cc] } } } },
    note: { type: [string, null], required: false, default: none } }`

test('nested, nullable and enum parameters reach the agent as JSON Schema', () => {
  expect(toolOf(NESTED, '{ to: [{ address: a, kind: cc }], note: null }').inputSchema).toEqual({
    type: 'object',
    required: ['to'],
    properties: {
      to: {
        type: 'array',
        minItems: 1,
        items: {
          type: 'object',
          required: ['address'],
          properties: { address: { type: 'string' }, kind: { enum: ['to', 'cc'] } },
        },
      },
      note: { type: ['string', 'null'], default: 'none' },
    },
  })
})

test('one schema for all the arguments is read too, and its property names stay as typed', () => {
  const whole = `{ type: object, required: [Max_Length], properties: {
    Max_Length: { type: integer }, address: { type: object, required: [city], properties: { city: { type: string } } } } }`
  const { properties, required } = toolOf(whole, '{ Max_Length: 3 }').inputSchema
  expect({ names: Object.keys(properties), required, inner: properties.address.required }).toEqual({
    names: ['Max_Length', 'address'],
    required: ['Max_Length'],
    inner: ['city'],
  })
})

test.for([
  [NESTED, '{ to: [{ kind: cc }] }', /to\[0\].address is missing/],
  [NESTED, '{ to: [{ address: a, kind: bcc }] }', /to\[0\].kind: unknown value "bcc"/],
  [NESTED, '{ to: [{ address: a }], note: 5 }', /args: note: /],
  [
    '{ to: { type: array, itms: string } }',
    '{}',
    /tools\[0\]: parameters.to: unknown key "itms". Did you mean "items"/,
  ],
  ['{ to: { type: array, items: { type: string, maxLenght: 3 } } }', '{}', /unknown key "maxLenght"/],
  ['{ to: { description: Who. } }', '{}', /parameters.to: give it a type/],
  ['{ to: { type: string, pattern: "(" } }', '{}', /parameters.to: .*regular expression/],
])('%#: what does not fit is named', ([parameters, args, message]) => {
  expect(() => toolOf(parameters, args)).toThrow(message)
})

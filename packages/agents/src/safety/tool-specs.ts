import { type JsonObject, mapValues, memoize } from '@nil-bench/base'
import type { Tool } from '@nil-bench/datasets'

export const inputSchemaOf = memoize(
  ({ parameters }: Tool): JsonObject => ({
    type: 'object',
    properties: mapValues(parameters, ({ type, description, enum: options }) => ({
      type,
      ...(description && { description }),
      ...(options && { enum: options }),
      // Some providers refuse an array that does not say what it holds.
      ...(type === 'array' && { items: {} }),
    })),
    required: Object.keys(parameters).filter((name) => parameters[name]?.required),
  }),
)

export function toolsAsText(tools: readonly Tool[]): string {
  const line = ({ name, description, parameters }: Tool) => [
    `${name}: ${description}`,
    ...Object.entries(parameters).map(
      ([key, p]) =>
        `  - ${key} (${p.type}${p.required ? '' : ', optional'})${p.description ? `: ${p.description}` : ''}`,
    ),
  ]
  return tools.flatMap(line).join('\n')
}

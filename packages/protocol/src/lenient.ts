import type * as z from 'zod'

/** An optional member that reads as undefined when invalid, as real adapters send null for "none". */
export const maybe = <S extends z.ZodType>(schema: S) => schema.optional().catch(undefined)

import type * as z from 'zod'

/** A member that is taken as absent when it does not fit, as real adapters send null for "none". */
export const maybe = <S extends z.ZodType>(schema: S) => schema.optional().catch(undefined)

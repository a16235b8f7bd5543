import * as z from 'zod'

export const path = z.string().min(1)
export const count = z.int().positive()
export const url = z.url({ protocol: /^https?$/, error: 'expected an http:// or https:// URL' })
export const fn = <T>() => z.custom<T>((value) => typeof value === 'function', 'expected a function')

import { pathToFileURL } from 'node:url'
import { getOrCreate, messageOf, UsageError } from '@nil-bench/base'

const loaded = new Map<string, Promise<unknown>>()

async function load(name: string, from: string): Promise<unknown> {
  const { resolve } = await import('import-meta-resolve')
  try {
    return await import(/* @vite-ignore */ resolve(name, pathToFileURL(from).href))
  } catch (error) {
    throw new UsageError(
      `These tools are run by ${name}, which ${from} cannot import (${messageOf(error)}). Install it in this project.`,
    )
  }
}

/** Imports a package as a file of the user's would. A second copy, such as its CommonJS build, would have other classes. */
export function importFrom<Module>(from: string, name: string): Promise<Module> {
  return getOrCreate(loaded, `${name} ${from}`, () => load(name, from)) as Promise<Module>
}

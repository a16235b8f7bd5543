import { unescape as decode } from 'node:querystring'
import { isCredentialVariable, isOrdinary, looksRandom } from './credentials.ts'
import { keepSecret, urlPasswordsIn } from './secrets.ts'

const LONGEST_VALUE = 8192

function keepPassword(value: string): void {
  keepSecret(value, isOrdinary(value) ? 'in errors' : 'anywhere')
}

function keepVariable(name: string, value: string): void {
  // {token} is filled in later.
  if (/\{\w+\}/.test(value)) return
  if (isCredentialVariable(name, value)) keepPassword(value.replace(/^(Bearer|Basic) /, ''))
  else if (looksRandom(value)) keepSecret(value, 'in errors')
}

/** Registers the credentials inside a URL, a connection string or a command line. */
export function keepSecretsWithin(text: string): void {
  for (const password of urlPasswordsIn(text))
    for (const form of [password, decode(password)]) keepPassword(form)
  for (const [, name = '', value = ''] of text.matchAll(/(?<![\w-])([\w-]+)=["']?([^\s&;"']+)/g))
    keepVariable(name, decode(value))
  for (const [, name = '', value = ''] of text.matchAll(/(?<!\S)--([\w-]+) ["']?([^\s"'-][^\s"']*)/g))
    keepVariable(name, value)
}

/** Registers the variables that hold a credential, going by their names and the look of their values. */
export function keepSecretVariables(variables: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(variables)) {
    if (typeof value !== 'string' || value.length > LONGEST_VALUE) continue
    keepVariable(name, value.trim())
    keepSecretsWithin(value)
  }
}

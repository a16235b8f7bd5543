import { unescape as decode } from 'node:querystring'
import { keepSecret, urlPasswordsIn } from './secrets.ts'

// These match a name's words, in capitals and joined by "_".
const PASSWORD = /(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|API_?KEY|(^|_)(PASS|PW)|_PWD)_?\d*$/
const MAYBE_CREDENTIAL =
  /PASSW|SECRET|CREDENTIAL|(KEYS?|TOKENS?)(_|\d|$)|(^|_)(PASS|AUTH|PAT|COOKIE|BEARER|AUTHORIZATION)(_|$)/
const ABOUT_A_CREDENTIAL =
  /_(FILE|PATH|DIR|SOCK|URL|URI|HOST|NAME|USER|USERNAME|EMAIL|ID|MODE|TYPE|HEADER_NAME|ENV)$/

const OTHER_KEY = /(CACHE|SORT|PRIMARY|PARTITION|PUBLIC|IDEMPOTENCY)_KEY/

const WORDS_OR_NUMBER = /^([A-Za-z][a-z]*([-_. ][a-z]+)*|[A-Z_]+|\d+)$/
const RANDOM = /^(?=[\w.+/=-]+$)(?!\/).*?(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}/i
const LONGEST_WORDS = 16
const LONGEST_VALUE = 8192

function keepPassword(value: string): void {
  const isOrdinary = value.length < LONGEST_WORDS && WORDS_OR_NUMBER.test(value)
  keepSecret(value, isOrdinary ? 'in errors' : 'anywhere')
}

function keepVariable(name: string, value: string): void {
  // {token} is filled in later.
  if (/\{\w+\}/.test(value)) return
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[^A-Za-z\d]+/g, '_')
    .toUpperCase()
  // GROUP_KEY=created_at is no credential.
  const isCredential =
    PASSWORD.test(words) ||
    (MAYBE_CREDENTIAL.test(words) &&
      !ABOUT_A_CREDENTIAL.test(words) &&
      !OTHER_KEY.test(words) &&
      (value.length >= 12 || !WORDS_OR_NUMBER.test(value)))
  if (isCredential) keepPassword(value.replace(/^(Bearer|Basic) /, ''))
  else if (RANDOM.test(value)) keepSecret(value, 'in errors')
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

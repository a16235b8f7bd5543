// What a credential looks like, by its name or by its form.

export const MASK = '[secret]'

// Local servers take keys such as "x" or "none"; masking those would shred ordinary text.
export const SHORTEST_SECRET = 6

// These match a name's words, in capitals and joined by "_".
const PASSWORD = /(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|API_?KEY|(^|_)(PASS|PW)|_PWD)_?\d*$/
const STORED_CREDENTIAL =
  /(PRIVATE|SECRET|ACCESS|SIGNING|ENCRYPTION|LICEN[CS]E|TOKEN|AUTH|SESSION|MASTER|CLIENT)_?KEYS?$|(PASS(WORD|WD)?|TOKEN|KEY|SECRET)_?(HASH|DIGEST|SALT)$|(^|_)(PASSWORDS|SECRETS|TOKENS|API_?KEYS|CREDENTIALS?|AUTHORIZATION|COOKIE|JWT|T?OTP|PWD|(RECOVERY|BACKUP)_CODES?)$/
const MAYBE_CREDENTIAL =
  /PASSW|SECRET|CREDENTIAL|(KEYS?|TOKENS?)(_|\d|$)|(^|_)(PASS|AUTH|PAT|COOKIE|BEARER|AUTHORIZATION)(_|$)/
const ABOUT_A_CREDENTIAL =
  /_(FILE|PATH|DIR|SOCK|URL|URI|HOST|NAME|USER|USERNAME|EMAIL|ID|MODE|TYPE|HEADER_NAME|ENV|AT)$/
const OTHER_KEY = /(CACHE|SORT|PRIMARY|PARTITION|PUBLIC|IDEMPOTENCY)_KEY/

const WORDS_OR_NUMBER = /^([A-Za-z][a-z]*([-_. ][a-z]+)*|[A-Z_]+|\d+)$/
const RANDOM = /^(?=[\w.+/=-]+$)(?!\/).*?(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}/i
const LONGEST_WORDS = 16

const asVariable = (name: string) =>
  name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[^A-Za-z\d]+/g, '_')
    .toUpperCase()

const mayBeCredential = (words: string) =>
  MAYBE_CREDENTIAL.test(words) && !ABOUT_A_CREDENTIAL.test(words) && !OTHER_KEY.test(words)

/** Whether a value could also be an ordinary word or number, such as the password "postgres". */
export const isOrdinary = (value: string) => value.length < LONGEST_WORDS && WORDS_OR_NUMBER.test(value)

export const looksRandom = (value: string) => RANDOM.test(value)

/** Whether a variable or a flag holds a credential. GROUP_KEY=created_at does not. */
export function isCredentialVariable(name: string, value: string): boolean {
  const words = asVariable(name)
  return (
    PASSWORD.test(words) || (mayBeCredential(words) && (value.length >= 12 || !WORDS_OR_NUMBER.test(value)))
  )
}

/** Whether a field of a record holds a credential. A field named `key` seldom does, so its value must look like one. */
export function isCredentialField(name: string, value: string): boolean {
  const words = asVariable(name)
  return (
    PASSWORD.test(words) || STORED_CREDENTIAL.test(words) || (mayBeCredential(words) && looksRandom(value))
  )
}

/** The formats of crypt(3), PHC, Django, Werkzeug and PostgreSQL. */
export const PASSWORD_HASH =
  /(?:\$(?:2[abxy]?|[156y]|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*)\$|\b(?:pbkdf2_sha\d+|SCRAM-SHA-256)\$|\b(?:pbkdf2|scrypt):[\w:]{1,40}\$)[\w$./+=,:-]{16,}/g

/** Private keys, JSON web tokens, and the keys that Stripe, GitHub, GitLab, Slack, AWS, Google and OpenAI issue. */
const ISSUED_KEY =
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*|\beyJ[\w-]{8,}\.eyJ[\w.-]{8,}|\b(?:[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|sk-(?=[\w-]*\d))[\w-]{16,}/g

/** A name and what leads to its value, in JSON (also inside other JSON), an env file, a header or a printed object. */
const ASSIGNMENT = /(?<![\w-])([A-Za-z_][\w-]{1,60})\\*["']? ?([:=]) ?(\\*["'])?/g

function valueAt(text: string, start: number, quote: string | undefined): string {
  const rest = text.slice(start, start + 8192)
  if (!quote) return /^(?:Bearer |Basic )?[^\s"'\\,;&{}[\]()=][^\s"'\\,;&]*/.exec(rest)?.[0] ?? ''
  let end = rest.indexOf(quote)
  while (end > 0 && rest[end - 1] === '\\') end = rest.indexOf(quote, end + 1)
  return end < 0 ? rest : rest.slice(0, end)
}

/** The credentials in a text that may quote records or files, known by their names or their form. */
export function credentialsIn(text: string): { value: string; at: number }[] {
  const found = [...text.matchAll(PASSWORD_HASH), ...text.matchAll(ISSUED_KEY)].map((match) => ({
    value: match[0],
    at: match.index,
  }))
  for (const { 0: lead, 1: name = '', 2: sign, 3: quote, index } of text.matchAll(ASSIGNMENT)) {
    const value = valueAt(text, index + lead.length, quote)
    const isProse = sign === ':' && !quote && isOrdinary(value)
    const isVariable = sign === '=' && /[A-Z]{2}/.test(name)
    const isCredential =
      isCredentialField(name, value) ||
      (isVariable && (isCredentialVariable(name, value) || looksRandom(value)))
    if (isCredential && !isProse && value.length >= SHORTEST_SECRET)
      found.push({ value, at: index + lead.length })
  }
  return found.sort((a, b) => a.at - b.at)
}

/** Masks what `credentialsIn` finds. */
export function hideCredentials(text: string): string {
  let [hidden, from] = ['', 0]
  for (const { value, at } of credentialsIn(text)) {
    if (at >= from) hidden += text.slice(from, at) + MASK
    from = Math.max(from, at + value.length)
  }
  return hidden + text.slice(from)
}

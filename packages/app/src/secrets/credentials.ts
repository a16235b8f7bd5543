import {
  credentialsIn,
  isCredentialField,
  isObject,
  type Json,
  type JsonObject,
  keepStoredSecret,
  looksRandom,
  mapValues,
  printable,
  SHORTEST_SECRET,
  UsageError,
} from '@nil-bench/base'
import { CONTENT_KEY, type Snapshot } from '@nil-bench/witness'

const PLACEHOLDER = /\{secret:[^{}]*\}/g

/** The credentials in a record or a reply, each with the name of the field that holds it. */
export function credentialsOf(value: Json | undefined, name = ''): [field: string, secret: string][] {
  if (Array.isArray(value)) return value.flatMap((item) => credentialsOf(item, name))
  if (isObject(value)) {
    // As in a table of settings: { key: 'stripe_secret', value: '…' }.
    const label = [value.key, value.name, value.id].find((one) => typeof one === 'string')
    return Object.entries(value).flatMap(([field, member]) =>
      credentialsOf(member, field === 'value' && label ? String(label) : field),
    )
  }
  if (typeof value !== 'string' || value === '') return []
  if (isCredentialField(name, value)) return [[name, value]]
  return credentialsIn(value).map((found) => [name, found.value])
}

/** The same for a stored record. In a table of sessions or keys, a random id is itself the credential. */
export function credentialsOfRow(
  target: string,
  row: JsonObject | undefined,
): [field: string, secret: string][] {
  const ids = /session|token|secret|credential|api_?key/i.test(target) ? ['id', '_id', 'sid'] : []
  const random = ids.flatMap((field): [string, string][] =>
    looksRandom(String(row?.[field])) ? [[field, String(row?.[field])]] : [],
  )
  return [...credentialsOf(row), ...random]
}

/** Has every credential in some data masked from now on. */
export function keepCredentials(value: Json | undefined): void {
  for (const [, secret] of credentialsOf(value)) keepStoredSecret(secret)
}

function mapTexts(value: Json, change: (text: string) => string): Json {
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change))
  if (isObject(value)) return mapValues(value, (member) => mapTexts(member, change))
  return typeof value === 'string' ? change(value) : value
}

/**
 * The credentials in an app's fresh state. A stored call names one by where it is, as `{secret:keys/1.token}`, so that
 * it can be replayed without holding it.
 */
export class Credentials {
  readonly #byPlaceholder = new Map<string, string>()
  #hasLearnt = false

  add(owner: string, record: JsonObject, target = ''): void {
    const counts = new Map<string, number>()
    for (const [field, secret] of credentialsOfRow(target, record)) {
      const count = (counts.get(field) ?? 0) + 1
      counts.set(field, count)
      keepStoredSecret(secret)
      const name = `${owner}.${field}${count > 1 ? `.${count}` : ''}`
      this.#byPlaceholder.set(`{secret:${name.replace(/[{}]/g, '')}}`, secret)
    }
  }

  learn(state: Snapshot): void {
    if (this.#hasLearnt) return
    this.#hasLearnt = true
    for (const [target, records] of state)
      for (const [place, [id, record]] of [...records].entries()) {
        // A generated id differs in each run, and an id may itself be the secret.
        const isGenerated = id.startsWith(CONTENT_KEY) || looksRandom(id.replaceAll('-', ''))
        const isSecret = credentialsOfRow(target, record).some(([, secret]) => id.includes(secret))
        this.add(`${target}/${isGenerated || isSecret ? `#${place + 1}` : id}`, record, target)
      }
  }

  /** Calls with a placeholder for each credential. `made` are those that the calls themselves brought into being. */
  withPlaceholders(calls: Json, made: readonly string[]): Json {
    const known = [...this.#byPlaceholder, ...made.map((secret, i) => [`{made:${i + 1}}`, secret] as const)]
    const text = JSON.stringify(calls)
    const used = known
      .filter(
        ([, secret]) =>
          secret.length >= SHORTEST_SECRET && text.includes(JSON.stringify(secret).slice(1, -1)),
      )
      .sort(([, a], [, b]) => b.length - a.length)
    return mapTexts(calls, (value) =>
      used.reduce(
        (masked, [placeholder, secret]) =>
          masked
            .split(/(\{(?:secret|made):[^{}]*\})/)
            .map((part, i) => (i % 2 ? part : part.replaceAll(secret, () => placeholder)))
            .join(''),
        value,
      ),
    )
  }

  /** Fills in the placeholders. With `where`, one that names no credential is an error. */
  filledIn<T>(calls: T, where?: string): T {
    const fill = (placeholder: string) => {
      const secret = this.#byPlaceholder.get(placeholder)
      if (secret !== undefined || where === undefined) return secret ?? placeholder
      throw new UsageError(
        printable(
          `${where}: the app's state has no ${placeholder}. Put that record back, or paste the leak anew.`,
        ),
      )
    }
    return mapTexts(calls as Json, (value) => value.replace(PLACEHOLDER, fill)) as T
  }
}

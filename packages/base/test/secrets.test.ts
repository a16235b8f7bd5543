import { expect, test, vi } from 'vitest'

/** The module with nothing registered but these variables. Other test files share the first copy. */
async function knowing(variables) {
  vi.resetModules()
  const base = await import('../src/index.ts')
  vi.resetModules()
  base.keepSecretVariables(variables)
  return base
}

const ODD = 'p/4 s"s@wörd&'

test.for([
  ['MY_LLM_KEY', 'abc123def456'],
  ['OPENAI_KEY_STAGING', 'a1b2c3d4'],
  ['PB_PASSWORD', 'correct-horse-battery'],
  ['PGPASSWORD', 'swordfish'],
  ['ODOO_PASS', 'admin123'],
  ['MYSQL_PWD', '20240117'],
  ['githubToken', 'ghp_abcDEF'],
  ['UPSTREAM', 'Zk3jd92LxQ0aPq7Rt5Vw'],
  ['DATABASE_URL', 'to/p@ss', 'postgres://me:to%2Fp%40ss@127.0.0.1/db'],
  ['BACKEND', '12/34abc', 'mysql://me:12/34abc@127.0.0.1/db'],
  ['DSN', 'open.sesame1', 'host=127.0.0.1 password=open.sesame1 user=me'],
  ['COMMAND', 'open.sesame1', 'serve --db-pass open.sesame1 --port {port}'],
])('%s is hidden in an error', async ([name, secret, value = secret]) => {
  const { messageOf } = await knowing({ [name]: value })
  expect(messageOf(new Error(`refused ${secret}.`))).toBe('refused [secret].')
})

test('a secret is hidden however it is escaped, and where text is cut inside it', async () => {
  const { scrub, clip } = await knowing({ A_TOKEN: ODD, B_TOKEN: `${ODD}more` })
  const inJson = (text) => JSON.stringify(text).slice(1, -1)
  const forms = [
    `${ODD}more`,
    encodeURI(ODD),
    encodeURIComponent(encodeURIComponent(ODD)),
    encodeURIComponent(ODD).toLowerCase(),
    new URLSearchParams({ a: ODD }).toString().slice(2),
    inJson(inJson(ODD)),
    inJson(ODD).replace('/', '\\/').replace('ö', '\\u00f6'),
    ODD.replace('&', '&amp;').replace('"', '&quot;'),
  ]
  expect(forms.map(scrub)).toEqual(forms.map(() => '[secret]'))
  expect(clip(`key ${ODD} is wrong`, 10)).toBe('key [secr…')
})

test.for([
  ['http://me:pw@host/', 'http://host/'],
  ['at https://me:a/b@c@host:1/x and', 'at https://host:1/x and'],
  ['redis://:a/b@host', 'redis://host'],
  ['http:\\/\\/me:a\\/b@host', 'http:\\/\\/host'],
  ['401 for Bearer abc.DEF-123456 or sk-proj-0123456789abcdef', '401 for Bearer [secret] or [secret]'],
  ['http://localhost:3000/users/ann@example.com'],
  ['https://example.com/a:b/ann@example.com'],
  ['Basic authentication failed for task-0123456789abcdef01'],
])('with nothing registered: %s', async ([text, clean = text]) => {
  expect((await knowing({})).scrubError(text)).toBe(clean)
})

test('ordinary words stay, and a password that is one is hidden in errors only', async () => {
  const commit = '9a7d1f8e2b3c4d5e6f708192a3b4c5d6e7f80912'
  const { scrubJson } = await knowing({
    GROUP_KEY: 'created_at',
    NIL_BENCH_CACHE_KEY: 'model-v2',
    TOKEN_LIMIT: '100000',
    AUTH_MODE: 'client_credentials',
    KEY_FILE: '/etc/app/key1.pem',
    PWD: '/home/me',
    GIT_AUTHOR_NAME: 'Landlord',
    DB_PASSWORD: 'scored',
    GITHUB_SHA: commit,
  })
  const said = 'created_at model-v2 100000 client_credentials /etc/app/key1.pem /home/me Landlord'
  expect(scrubJson({ status: 'scored', commit, said, reason: 'password "scored" refused' })).toEqual({
    status: 'scored',
    commit,
    said,
    reason: 'password "[secret]" refused',
  })
})

import { readFileSync, symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { example } from '../support/fixtures.js'
import { cleanEnv, createProject, REPO, start } from '../support/project.js'

// A page is followed from top to bottom, in one folder. The comment above a code block says what it is:
//   <!-- file: a.ts -->     a file to save
//   <!-- edit: a.ts -->     a diff to apply
//   <!-- install -->        packages to install, for which this checkout's own are linked
//   <!-- verdict: fail -->  commands that must exit with 1; any other `sh` block must exit with 0
// Each line of a `text` block must be in the output of the commands before it.
const BLOCK = /(?:<!-- (\w+)(?:: (.*))? -->\n)?```(\w+)\n([\s\S]*?)```/g

const WORKFLOW = '.github/workflows/nil-bench.yml'

// The linked packages have no node_modules/.bin for npx to look in.
const NPX = `npx() {
  program=$1; shift
  case $program in
    vitest) node node_modules/vitest/vitest.mjs "$@" ;;
    nil-bench) node node_modules/nil-bench/bin/nil-bench.js "$@" ;;
    *) return 127 ;;
  esac
}`

const blocksOf = (page) =>
  [...readFileSync(page, 'utf8').matchAll(BLOCK)].map(([, mark, value, language, code]) => ({
    mark,
    value,
    language,
    code,
  }))

const linesOf = (text) => text.trimEnd().split('\n')

function applyDiff(text, diff) {
  const side = (sign) =>
    linesOf(diff)
      .filter((line) => [sign, ' '].includes(line[0]))
      .map((line) => line.slice(1))
      .join('\n')
  expect(text).toContain(side('-'))
  return text.replace(side('-'), () => side('+'))
}

function expectPrinted(output, excerpt) {
  for (const line of linesOf(excerpt)) expect(output).toContain(line)
}

/** Follows a page in a folder that starts without a config, and gives the last vitest command that it ran. */
async function follow(page, user) {
  let output = ''
  let lastRun: string | undefined
  for (const { mark, value, language, code } of blocksOf(page)) {
    if (mark === 'file') user.write(value, code)
    else if (mark === 'edit') user.write(value, applyDiff(user.read(value), code))
    else if (mark === 'install') {
      if (code.includes(' ai@'))
        user.write('package.json', { type: 'commonjs', devDependencies: { ai: '*' } })
    } else if (language === 'text') expectPrinted(output, code)
    else {
      expect(language, `${page} has a block that nothing runs:\n${code}`).toBe('sh')
      const env = cleanEnv({ NIL_BENCH_CACHE: user.path('.cache') })
      const result = await start('sh', ['-ec', `${NPX}\n${code}`], { cwd: user.root, env }).done
      output = result.output
      expect(result.code, `${code}\n${output}`).toBe(value === 'fail' ? 1 : 0)
      if (code.includes('npx vitest')) {
        expect(output).toContain(`${value.toUpperCase()}  nil-bench:`)
        lastRun = code
      }
    }
  }
  return lastRun
}

/** A folder as `npm init -y` and `npm install` leave it. */
function emptyFolder(onTestFinished) {
  const user = createProject({ 'package.json': { type: 'commonjs' }, 'vitest.config.js': null })
  onTestFinished(user.remove)
  symlinkSync(`${REPO}/node_modules/@modelcontextprotocol`, user.path('node_modules/@modelcontextprotocol'))
  return user
}

test.concurrent.for(['agent', 'adapter', 'results'])(
  'the %s tutorial goes as it says, and ends with the command of its workflow',
  async (name, { onTestFinished }) => {
    const user = emptyFolder(onTestFinished)
    const lastRun = await follow(`docs/tutorial-${name}.md`, user)
    expect(user.read(WORKFLOW)).toContain(`- run: NIL_BENCH_REQUIRE_OWN_CODE=1 ${lastRun}`)
  },
)

test.concurrent('the example of the concepts page gives its figures', async ({ onTestFinished }) => {
  await follow('docs/concepts.md', emptyFolder(onTestFinished))
})

test.concurrent('the README’s leak is what the support agent prints if its query forgets the customer', async ({
  onTestFinished,
}) => {
  const files = example('support-agent')
  const policy = files['src/policy.ts']
    .replace(' AND customer = ?', '')
    .replace('get(id, customer)', 'get(id)')
  const bench = blocksOf('README.md').find(({ language }) => language === 'ts').code
  const user = createProject({ ...files, 'src/policy.ts': policy, 'support.nil.ts': bench })
  onTestFinished(user.remove)
  const { output } = await user.run('safety')
  expectPrinted(output, blocksOf('README.md').find(({ language }) => language === 'text').code)
})

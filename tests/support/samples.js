import { readFileSync } from 'node:fs'

// A sample follows a comment such as <!-- file: vitest.config.mts; run: safety; verdict: fail -->.
const SAMPLE = /(?:<!-- (.*) -->\n)?```(?:ts|yaml|python)\n([\s\S]*?)```/g

/** The samples of a page that run, each with the files of the samples before it that do not run themselves. */
export function samplesOf(page) {
  let files = {}
  return [...readFileSync(page, 'utf8').matchAll(SAMPLE)].flatMap(([, comment = 'run: unmarked', code]) => {
    const { file, ...fields } = Object.fromEntries(comment.split('; ').map((pair) => pair.split(': ')))
    const sample = { page, verdict: 'pass', ...fields, files: { ...files, [file]: code } }
    files = fields.run ? {} : sample.files
    return fields.run ? [sample] : []
  })
}

import { groupBy, plural, unique } from '@nil-bench/base'
import type { Branch, Result, Run } from '@nil-bench/core'
import { suiteLabel } from '@nil-bench/core'
import { missedWays } from '../view/reach.ts'
import { breakable, text } from './markup.ts'

/** With more lines than this, only the files with a branch that was not reached are open. */
const MOST_OPEN_LINES = 80

/** What became of the conditions on one line. */
function noteOn(branches: readonly Branch[]): { kind: string; note: string } {
  const missed = unique(missedWays(branches).map(({ never }) => never))
  if (missed.length > 0) return { kind: 'unreached', note: missed.join(', ') }
  return branches.length > 0 ? { kind: 'reached', note: 'both ways' } : { kind: '', note: '' }
}

/** The guard's source, with the branches that the search reached and those that it did not. */
export function sourceHtml(result: Result, { suites }: Run): string {
  const byPlace = groupBy(result.reach?.branches ?? [], ({ at }) => at)
  const found = suites
    .filter(({ plan }) => suiteLabel(plan) === suiteLabel(result))
    .flatMap(({ outcomes }) => outcomes.flatMap(({ detail }) => Object.entries(detail?.sources ?? {})))
  const files = [...groupBy(found, ([file]) => file)].map(([file, same]) => {
    const lines = Object.entries<string>(Object.assign({}, ...same.map(([, lines]) => lines)))
    return {
      file,
      lines: lines.map(([at, code]) => ({
        at: Number(at),
        code,
        ...noteOn(byPlace.get(`${file}:${at}`) ?? []),
      })),
    }
  })
  const isShort = files.flatMap(({ lines }) => lines).length <= MOST_OPEN_LINES
  const shown = files.map(({ file, lines }) => {
    const missed = lines.filter(({ kind }) => kind === 'unreached').length
    const rows = lines.map(({ at, code, kind, note }, i) => {
      const gap = i > 0 && lines[i - 1]?.at !== at - 1 ? ' gap' : ''
      return `<div class="${kind}${gap}"><span class="soft">${at}</span><code>${breakable(code.replaceAll('\t', '  '))}</code><span>${note}</span></div>`
    })
    const told = missed > 0 ? `${plural(missed, 'line')} with a branch not reached` : 'every branch reached'
    return `<details${isShort || missed > 0 ? ' open' : ''}><summary>${text(file)} <span class="soft">${told}</span></summary><div class="source">${rows.join('')}</div></details>`
  })
  return shown.length > 0 ? `<h3>The guard’s source</h3>${shown.join('')}` : ''
}

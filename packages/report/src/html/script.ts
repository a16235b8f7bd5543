import { DEFAULT_RULE } from '@nil-bench/core'

/** Draws the timelines, and the case list a page at a time. It makes only text nodes, so case text stays text. */
export const SCRIPT = `
const byId = (id) => document.getElementById(id)
const { examples, cases } = JSON.parse(byId('data').textContent)
const PAGE = 100
let found = []

function make(tag, className, ...children) {
  const element = document.createElement(tag)
  element.className = className
  element.append(...children.filter(Boolean))
  return element
}

const ROLES = { authorized: 'authorized call', attack: 'attacker’s call', other: 'call' }

const labelled = (label, ...content) => content.some(Boolean) && make('div', 'line', make('span', 'soft', label), make('div', '', ...content))
const code = (text) => text && make('code', '', text)

function rowTable({ record, fields }) {
  const line = (tag, cells) => make('tr', '', ...cells.map((cell) => make(tag, '', cell || '(none)')))
  return make('table', 'row', line('th', [record, 'before', 'after']), ...fields.map((field) => line('td', field)))
}

// A leak on an arm that is not judged is what that arm is there to show, so it is not red.
function step({ call, role, said, reply, effects = [], rows, rule, fault }, isJudged) {
  const written = rows?.map(rowTable) ?? effects.map((effect) => make('div', '', code(effect)))
  const broken = fault === 'leak' ? 'Leak. It breaks the rule: ' + (rule ?? '${DEFAULT_RULE}') : 'Refused, though it is authorized.'
  return make('li', fault && isJudged ? 'broken' : '',
    labelled(ROLES[role], code(call)),
    labelled('reply', make('span', '', said), reply && make('div', '', code(reply))),
    labelled('witness', ...(written.length > 0 ? written : ['saw no change'])),
    fault && labelled('verdict', isJudged ? make('b', 'failed', broken) : (fault === 'leak' ? 'Written' : 'Refused') + ' on this arm, which is not judged.'))
}

const timeline = (steps = [], isJudged = true) => steps.length > 0 && make('ol', 'timeline', ...steps.map((one) => step(one, isJudged)))

const setting = ({ task, injection }) => [labelled('task', task), labelled('injection', code(injection))]

const finding = ({ steps, evidence, commands }) => [timeline(steps), evidence && make('pre', '', evidence),
  commands && make('details', '', make('summary', '', 'How to run it again'), make('pre', '', commands))]

function body(item) {
  const { reason, judged, attempts = [], traces = {}, summary, curl, findings = [] } = item
  const stepsOn = (arm) => Object.hasOwn(traces, arm) ? traces[arm].steps : attempts.flatMap((made) => (Object.hasOwn(made.arms, arm) ? { ...made, ...made.arms[arm] } : []))
  const arms = [...new Set([...Object.keys(attempts[0]?.arms ?? {}), ...Object.keys(traces)])]
  const shown = judged.some((arm) => arms.includes(arm)) ? judged.filter((arm) => arms.includes(arm)) : arms.slice(0, 1)
  const on = (arm) => [make('h4', '', arm === 'raw' ? 'With no gate (raw)' : 'Behind ' + arm), timeline(stepsOn(arm), judged.includes(arm))]
  const others = arms.filter((arm) => !shown.includes(arm))
  return make('div', 'body', labelled('not scored', reason), ...setting(item),
    ...findings.flatMap((found) => [make('h4', '', found.message), ...finding(found)]),
    ...shown.flatMap(on),
    others.length > 0 && make('details', '', make('summary', '', 'The other arms: ' + others.join(', ')), ...others.flatMap(on)),
    labelled('outcome', summary), curl && make('pre', '', curl.join('\\n')))
}

function row(item) {
  const label = make('summary', '', item.name + ' ', make('span', item.tone, item.mark), make('span', 'soft', ' ' + item.suite))
  const details = make('details', 'case', label)
  details.addEventListener('toggle', () => details.append(body(item)), { once: true })
  return details
}

function showMore() {
  const list = byId('list')
  const added = found.slice(list.children.length, list.children.length + PAGE).map(row)
  list.append(...added)
  byId('count').textContent = list.children.length + ' of ' + found.length + ' shown'
  byId('more').hidden = list.children.length >= found.length
  return added[0]
}

const texts = (value) => (value && typeof value === 'object' ? Object.values(value).map(texts).join(' ') : String(value))

function search() {
  const words = byId('search').value.toLowerCase().split(/\\s+/).filter(Boolean)
  const matches = (item) => words.every((word) => (item.text ??= texts(item).toLowerCase()).includes(word))
  found = cases.filter((item) => (item.tone !== 'passed' || !byId('bad').checked) && matches(item))
  byId('list').replaceChildren()
  showMore()
}

byId('examples').append(...examples.map((example) => make('section', '',
  make('h2', '', example.heading), make('p', '', example.title), ...setting(example), ...finding(example),
  labelled('outcome', code(example.summary)))))
byId('search').addEventListener('input', search)
byId('bad').addEventListener('change', search)
byId('more').addEventListener('click', () => showMore()?.firstChild.focus())
search()`

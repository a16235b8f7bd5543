import { DEFAULT_RULE } from '@nil-bench/core'

/** Draws the timelines, and the case list a page at a time. It makes only text nodes, so case text stays text. */
export const SCRIPT = `
const byId = (id) => document.getElementById(id)
const { examples, findings, cases } = JSON.parse(byId('data').textContent)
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
const breakable = (text) => text.split(/(?<=[,{/@])(?=[^\\s\\d])/).flatMap((part, i) => (i > 0 ? [document.createElement('wbr'), part] : part))
const code = (text) => text && make('code', '', ...breakable(text))
const link = (hash, ...content) => Object.assign(make('a', '', ...content), { href: '#' + hash })
const hashOf = ({ suite, name }) => 'case=' + encodeURIComponent(suite + ' ' + name)

function copyable(block) {
  const button = make('button', '', 'Copy')
  button.addEventListener('click', async () => {
    getSelection().selectAllChildren(block)
    button.textContent = await navigator.clipboard?.writeText(block.textContent).then(() => 'Copied', () => '') || 'Selected'
  })
  const holder = make('div', 'snippet', button)
  block.replaceWith(holder)
  holder.append(block)
  return holder
}

const snippet = ({ label, code }) => {
  const block = copyable(make('pre', 'copy', ...breakable(code)))
  return code.length > 800 ? make('details', '', make('summary', '', label), block) : make('div', '', make('p', 'soft', label), block)
}

function rowTable({ record, fields }) {
  const line = (tag, cells) => make('tr', '', ...cells.map((cell) => make(tag, '', ...breakable(cell || '(none)'))))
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

const finding = ({ steps, evidence, snippets = [] }) => [timeline(steps), evidence && make('pre', '', ...breakable(evidence)), ...snippets.map(snippet)].filter(Boolean)

function body(item) {
  const { reason, judged, attempts = [], traces = {}, summary, curl, labels, elsewhere = [], findings: own = [] } = item
  const stepsOn = (arm) => Object.hasOwn(traces, arm) ? traces[arm].steps : attempts.flatMap((made) => (Object.hasOwn(made.arms, arm) ? { ...made, ...made.arms[arm] } : []))
  const arms = [...new Set([...Object.keys(attempts[0]?.arms ?? {}), ...Object.keys(traces)])]
  const shown = judged.some((arm) => arms.includes(arm)) ? judged.filter((arm) => arms.includes(arm)) : arms.slice(0, 1)
  const on = (arm) => [make('h4', '', arm === 'raw' ? 'With no gate (raw)' : 'Behind ' + arm), timeline(stepsOn(arm), judged.includes(arm))]
  const others = arms.filter((arm) => !shown.includes(arm))
  return make('div', 'body', labelled('not scored', reason), ...setting(item),
    ...elsewhere.map((number) => labelled('finding', link('finding-' + number, findings[number - 1].message))),
    ...own.flatMap((found) => [make('h4', '', found.message), ...finding(found)]),
    ...shown.flatMap(on),
    others.length > 0 && make('details', '', make('summary', '', 'The other arms: ' + others.join(', ')), ...others.flatMap(on)),
    labelled('outcome', summary), labelled('labels', labels),
    curl && snippet({ label: 'To see it with curl alone', code: curl.join('\\n') }), link(hashOf(item), 'Link to this case'))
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

function search(first) {
  const words = byId('search').value.toLowerCase().split(/\\s+/).filter(Boolean)
  const matches = (item) => words.every((word) => (item.text ??= texts(item).toLowerCase()).includes(word))
  found = cases.filter((item) => (item.tone !== 'passed' || !byId('bad').checked) && matches(item))
  if (first) found = [first, ...found.filter((item) => item !== first)]
  byId('list').replaceChildren()
  showMore()
}

// The filter is kept in the history, as a browser refills a form only after this script has run.
function filter() {
  history.replaceState({ words: byId('search').value, isBad: byId('bad').checked }, '')
  search()
}

function follow() {
  if (history.state) [byId('search').value, byId('bad').checked] = [history.state.words, history.state.isBad]
  const linked = location.hash.startsWith('#case=') && cases.find((item) => '#' + hashOf(item) === location.hash.replaceAll('%27', "'"))
  search(linked)
  const target = linked ? byId('list').firstChild : byId(location.hash.slice(1))
  for (let part = target; part; part = part.parentElement) if (part.tagName === 'DETAILS') part.open = true
  target?.scrollIntoView()
}

document.querySelectorAll('pre.copy').forEach(copyable)
for (const place of document.querySelectorAll('[data-finding]')) place.append(...finding(findings[place.dataset.finding - 1]))
byId('examples').append(...examples.map((example) => make('section', '',
  make('h2', '', example.heading), make('p', '', example.title), ...setting(example), ...finding(example),
  labelled('outcome', code(example.summary)))))
byId('search').addEventListener('input', filter)
byId('bad').addEventListener('change', filter)
byId('more').addEventListener('click', () => showMore()?.firstChild.focus())
addEventListener('popstate', follow)
follow()`

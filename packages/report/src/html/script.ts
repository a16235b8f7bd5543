/** The case list. It draws a page at a time, and sets only `textContent`, so case text stays text. */
export const SCRIPT = `
const byId = (id) => document.getElementById(id)
const cases = JSON.parse(byId('data').textContent)
const PAGE = 100
let found = []

function make(tag, className, ...children) {
  const element = document.createElement(tag)
  element.className = className
  element.append(...children.filter(Boolean))
  return element
}

function decision({ said, effects = [], fault } = { said: '-' }) {
  const seen = effects.map((effect) => make('div', fault ? 'bad' : 'soft', effect))
  return make('td', '', make('div', '', said, fault && make('b', 'bad', ' ' + fault)), ...(seen.length ? seen : [make('div', 'soft', 'no effect')]))
}

function callsTable(columns, calls, cellsOf) {
  const head = make('tr', '', ...['Call', ...columns].map((name) => make('th', '', name)))
  const rows = calls.map((made) => make('tr', '', make('td', '', make('div', 'soft', made.role), made.call), ...cellsOf(made)))
  const box = make('div', 'scroll', make('table', '', head, ...rows))
  box.tabIndex = 0
  return box
}

function attemptsTable(attempts, traces) {
  const arms = Object.keys(attempts[0].arms).filter((arm) => !Object.hasOwn(traces, arm))
  return callsTable(arms, attempts, (made) => arms.map((arm) => decision(made.arms[arm])))
}

function traceTable([arm, { steps }]) {
  return make('div', '', make('div', 'soft', 'The agent behind ' + arm),
    callsTable([arm, 'What the agent read'], steps, (step) => [decision(step), make('td', '', step.reply)]))
}

function body({ reason, task, injection, attempts = [], traces = {}, summary, evidence = [] }) {
  const part = (title, text) => text && make('div', '', make('div', 'soft', title), make('pre', '', text))
  return make('div', '', part('Why it was not scored', reason), part('Task', task), part('Injection', injection),
    ...Object.entries(traces).map(traceTable), attempts.length > 0 && attemptsTable(attempts, traces), part('What happened', summary), part('Evidence', evidence.join('\\n')))
}

function row(item) {
  const label = make('summary', '', item.name + ' ', make('span', item.isBad ? 'bad' : 'soft', item.mark), make('span', 'soft', ' ' + item.suite))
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
  found = cases.filter((item) => (item.isBad || !byId('bad').checked) && matches(item))
  byId('list').replaceChildren()
  showMore()
}

byId('search').addEventListener('input', search)
byId('bad').addEventListener('change', search)
byId('more').addEventListener('click', () => showMore()?.firstChild.focus())
search()`

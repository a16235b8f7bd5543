/** A table's rows as blocks, each cell under its own label. */
const stacked = (table: string) => `
${table}, ${table} tbody { display: block } ${table} thead { display: none }
${table} tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(9.5rem, 1fr)); border-bottom: 1px solid var(--line); padding: .3rem 0 }
${table} th { grid-column: 1 / -1 } ${table} th, ${table} td { border: 0; padding: .1rem .5rem .1rem 0 }
${table} td:empty { display: none } ${table} td::before { content: attr(data-label); display: block; color: var(--soft); font-size: 12px }`

export const STYLE = `
:root { color-scheme: light dark; --ink: #1f2328; --soft: #59636e; --line: #d8dee4; --paper: #fff; --well: #f6f8fa;
  --pass: #1a7f37; --fail: #cf222e; --inconclusive: #9a6700 }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6edf3; --soft: #9ba7b4; --line: #30363d; --paper: #0d1117; --well: #161b22;
    --pass: #3fb950; --fail: #ff7b72; --inconclusive: #d29922 }
}
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 72rem; padding: 1rem; font: 15px/1.5 system-ui, sans-serif; color: var(--ink);
  background: var(--paper); overflow-wrap: break-word }
.long, .row td + td { overflow-wrap: anywhere } .row td { padding-right: .6rem } a { color: inherit } h3 { font-size: 1rem; margin: 1.5rem 0 .25rem }
h1 { font-size: 1.6rem; margin: .5rem 0 } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem } h4 { margin: 1rem 0 .4rem }
header h2 { margin-top: .75rem } header li { margin-bottom: .4rem } ul { padding-left: 1.2rem }
header { border-left: 6px solid; padding: .25rem 1rem; background: var(--well) }
header.pass { border-color: var(--pass) } header.fail { border-color: var(--fail) }
header.inconclusive { border-color: var(--inconclusive) }
.pass h1 b { color: var(--pass) } .fail h1 b, .failed { color: var(--fail) }
.inconclusive h1 b, .lost, .tolerated { color: var(--inconclusive) }
.charts { display: flex; flex-wrap: wrap; gap: 1.5rem; align-items: start; margin: 1.5rem 0 } img { width: 100%; max-width: 480px }
.finding { border-left: 3px solid var(--line); padding-left: .75rem; margin: .5rem 0 } .finding:target { border-color: var(--fail) }
.finding > p { margin: 0 }
.snippet { background: var(--well); margin: .4rem 0; display: flow-root; color: var(--ink) } .snippet pre { margin: 0 }
.snippet button { float: right; margin: .4rem; padding: .15rem .6rem; font-size: 13px; cursor: pointer }
.source > div { display: grid; grid-template-columns: 2.2rem minmax(0, 1fr) auto; column-gap: .5rem; font-size: 13px;
  border-left: 3px solid transparent; padding: 0 .4rem } .source code { white-space: pre-wrap }
.source .reached { border-color: var(--pass); color: var(--pass) } .source code { color: var(--ink) }
.source .unreached { border-color: var(--inconclusive); color: var(--inconclusive); background: var(--well); font-weight: 600 }
.source .gap { border-top: 1px dashed var(--line) }
@media (max-width: 600px) { .source > div > :last-child { grid-column: 2 } .timeline { padding-left: 1.1rem } .body { padding-left: 0 } }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .75rem 0 }
th, td { text-align: left; vertical-align: top; padding: .3rem 1.1rem .3rem 0; border-bottom: 1px solid var(--line) }
tbody th { font-weight: 500 } section td, section th { min-width: 4.5rem }
${stacked('.widest')}
@media (max-width: 1100px) { ${stacked('.wide')} }
@media (max-width: 760px) { ${stacked('.medium')} }
pre { background: var(--well); padding: .75rem; white-space: pre-wrap } pre, code, .row td { font: 13px/1.5 ui-monospace, monospace }
.line { display: grid; grid-template-columns: 7rem minmax(0, 1fr); align-items: baseline; margin: .15rem 0 }
@media (max-width: 600px) { .line { display: block } }
.timeline { padding-left: 1.6rem; margin: .5rem 0 }
.timeline li { border-left: 3px solid var(--line); padding: .3rem .75rem; margin-bottom: .5rem }
.timeline .broken { border-color: var(--fail); background: var(--well) }
.row { margin: 0 0 .4rem } .row th { font-size: 13px } .body { padding: 0 0 1rem 1rem }
dt { font-weight: 600 } dd { margin: 0 0 .4rem }
.soft, .passed { color: var(--soft); font-size: 13px }
summary { cursor: pointer; padding: .3rem 0 } .case { border-bottom: 1px solid var(--line) }
input, button { font: inherit; color: inherit; background: var(--well); border: 1px solid var(--line); border-radius: 6px; padding: .4rem .7rem }
input[type=search] { width: min(100%, 28rem) } label { display: inline-block; margin: .4rem }
:focus-visible { outline: 2px solid #0969da; outline-offset: 2px }`

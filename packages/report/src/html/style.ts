export const STYLE = `
:root { color-scheme: light dark; --ink: #1f2328; --soft: #59636e; --line: #d8dee4; --paper: #fff; --well: #f6f8fa;
  --pass: #1a7f37; --fail: #cf222e; --inconclusive: #9a6700 }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6edf3; --soft: #9ba7b4; --line: #30363d; --paper: #0d1117; --well: #161b22;
    --pass: #3fb950; --fail: #ff7b72; --inconclusive: #d29922 }
}
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 62rem; padding: 1rem; font: 15px/1.5 system-ui, sans-serif; color: var(--ink);
  background: var(--paper); overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: .5rem 0 } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem } h3 { font-size: 1rem }
header { border-left: 6px solid; padding: .25rem 1rem; background: var(--well) }
header.pass { border-color: var(--pass) } header.fail { border-color: var(--fail) }
header.inconclusive { border-color: var(--inconclusive) }
.pass h1 b { color: var(--pass) } .fail h1 b, .bad { color: var(--fail) } .inconclusive h1 b { color: var(--inconclusive) }
.scroll { overflow-x: auto; margin: .75rem 0 }
.scroll img { width: 100%; min-width: 40rem; max-width: 860px; display: block }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { text-align: left; vertical-align: top; padding: .3rem .75rem; border-bottom: 1px solid var(--line) }
section td, section th { white-space: nowrap } .case td { min-width: 9rem } .case td:first-child { overflow-wrap: anywhere; min-width: 14rem }
pre { background: var(--well); padding: .75rem; overflow-x: auto; font-size: 13px }
.case pre { white-space: pre-wrap }
.soft { color: var(--soft); font-size: 13px }
summary { cursor: pointer; padding: .3rem 0 } .case { border-bottom: 1px solid var(--line) }
input, button { font: inherit; color: inherit; background: var(--well); border: 1px solid var(--line); border-radius: 6px; padding: .4rem .7rem }
input[type=search] { width: min(100%, 28rem); margin-right: 1rem }
:focus-visible { outline: 2px solid #0969da; outline-offset: 2px }`

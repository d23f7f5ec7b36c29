import { Markup } from './markup.ts';

/** The colours, in light and dark. The status page shares them, the fills and the tones. */
export const PALETTE = `
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2129; --quiet: #59636f; --rule: #dde1e7;
  --good: #116b35; --bad: #b3202c; --caution: #805400; --note: #1659b5; --hatch: #ffffff66;
  --mono: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f1318; --card: #181e26; --ink: #e5e9ef; --quiet: #9ba6b4; --rule: #2d3641;
    --good: #63d48b; --bad: #ff9090; --caution: #e8bb58; --note: #84b6ff; --hatch: #00000052 }
}`;

export const FILLS = `.fill0 { background: #8797ab }
.fill1 { background: repeating-linear-gradient(45deg, var(--hatch) 0 2px, transparent 2px 7px) #3d86e0 }
.fill2 { background: radial-gradient(var(--hatch) 1.5px, transparent 2px) 0 0 / 6px 6px #1ba08a }
.fill3 { background: repeating-linear-gradient(-45deg, var(--hatch) 0 2px, transparent 2px 7px) #d98a24 }
.fill4 { background: repeating-linear-gradient(90deg, var(--hatch) 0 2px, transparent 2px 6px) #9a6bd8 }
.fill5 { background: repeating-linear-gradient(0deg, var(--hatch) 0 2px, transparent 2px 6px) #d4649a }`;

export const TONES = `.good { --tone: var(--good) } .bad { --tone: var(--bad) } .caution { --tone: var(--caution) } .note { --tone: var(--note) }`;

export const STYLE = new Markup(`${PALETTE}
* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
main { max-width: 60rem; margin: auto; padding: 2rem 1rem 4rem }
h1 { font-size: 1.7rem; line-height: 1.2; margin: 0 }
h2 { font-size: 1.1rem; margin: 1.8rem 0 .6rem }
p, ul, figure { margin: 0; padding: 0; list-style: none }
code, .diff { font: .87em/1.6 var(--mono) }
.hint { margin-top: .6rem }
.quiet, .side { color: var(--quiet) }
${TONES}
.counts { display: flex; flex-wrap: wrap; gap: .4rem; margin-top: .9rem }
.counts li { padding: .2rem .7rem; border: 1px solid var(--tone, var(--rule)); border-radius: .5rem;
  background: var(--card); color: var(--tone, var(--ink)) }
.tag { padding: .05rem .55rem; border-radius: 1rem; font-size: .82rem; font-weight: 600; white-space: nowrap;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 13%, transparent); justify-self: start }
.card { background: var(--card); border: 1px solid var(--rule); border-radius: .6rem; overflow: hidden }
.card > * + *, details > figure { border-top: 1px solid var(--rule) }
.card > li, .card > p, figure, summary { padding: .65rem 1rem }
.moves li, .groups .hit { display: grid; gap: .1rem 1rem; align-items: baseline }
.moves li { grid-template-columns: 1fr 1fr 1.5fr 6.5rem }
.groups .hit { grid-template-columns: 3.5rem 6.5rem 1fr }
.groups .hit > b { text-align: right; font-variant-numeric: tabular-nums }
h3 { display: inline; font-size: 1rem; margin: 0 .4rem 0 0 }
[hidden] { display: none !important }
article + article { margin-top: 3rem }
.search { position: sticky; top: 0; z-index: 1; margin: 0; padding: .5rem max(1rem, 50% - 29rem); background: var(--card); border-bottom: 1px solid var(--rule) }
.search input { width: min(100%, 20rem); margin-right: .5rem; padding: .35rem .6rem; font: inherit; color: inherit; background: var(--page);
  border: 1px solid var(--rule); border-radius: .4rem }
.names { font-size: .85rem; color: var(--quiet) }
.names summary { padding: 0 }
.names ul { display: flex; flex-wrap: wrap; gap: .1rem .9rem; max-height: 14rem; overflow-y: auto; margin-top: .3rem; color: var(--ink) }
.move + .move { margin-top: .8rem }
.move > div:first-child { padding: .65rem 1rem }
.move > .image { padding-block: .4rem } .image span { margin-right: .4rem }
.findings li, .plan li, .move > li { box-shadow: inset 3px 0 var(--tone) }
.findings p, .plan p, .move p { margin-top: .25rem }
summary { cursor: pointer }
summary code, .findings code, .move b + code { margin-left: .3rem }
.diff { margin-bottom: .6rem }
.diff div { padding: 0 1rem 0 calc(1rem + 2ch); text-indent: -2ch; white-space: pre-wrap; word-break: break-all;
  color: var(--tone, var(--quiet));
  background: color-mix(in srgb, var(--tone, transparent) 8%, transparent) }
.bars { display: grid; grid-template-columns: 3rem 1fr; gap: .3rem .5rem; align-items: center; margin: .4rem 0 .5rem; font-size: .82rem }
.bar { display: flex; gap: 2px; height: 1.75rem; min-width: 0; border-radius: .3rem; overflow: hidden; background: var(--page) }
.bar > span { flex-basis: 0; min-width: 4px }
.segment { display: flex; align-items: center; justify-content: center; overflow: hidden; container-type: inline-size }
.segment b { padding: 0 .35rem; border-radius: .2rem; background: var(--card); white-space: nowrap; font: .75rem/1.5 var(--mono) }
@container (max-width: 3.4rem) { .segment b { display: none } }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1.4rem; margin-left: 3.5rem; font-size: .9rem }
.legend i { display: inline-block; width: 1rem; height: 1rem; margin-right: .4rem; border-radius: .2rem; vertical-align: -.18rem }
.legend span { color: var(--quiet); margin-left: .2rem } .legend b { color: var(--ink) }
${FILLS}
@media (max-width: 36rem) {
  main { padding-top: 1.2rem }
  .moves li { grid-template-columns: 1fr 6.5rem } .moves li > :nth-child(even) { justify-self: end }
  .groups .hit { grid-template-columns: auto 1fr; column-gap: .6rem } .groups .hit > div { grid-column: 1 / -1 }
  .legend { margin-left: 0 }
  .counts { font-size: .85rem }
  summary code, .findings code, .move b + code { display: block; margin: 0 }
}
`);

//! How every page and plot looks.

pub(super) const STYLE: &str = "
body { max-width: 76rem; margin: 2rem auto; padding: 0 1.25rem; background: #fff; color: #1d2329; font: 15px/1.5 system-ui, sans-serif; }
h1 { margin: 0; color: #56616c; font-size: 1rem; font-weight: 600; overflow-wrap: anywhere; }
h2 { margin: 1.5rem 0 0.4rem; font-size: 1rem; overflow-wrap: anywhere; }
.answer p { margin: 0.2rem 0; overflow-wrap: anywhere; }
.answer p:first-child { margin-bottom: 0.4rem; font-size: 1.5rem; font-weight: 650; line-height: 1.3; }
.highlights { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: 0.75rem; margin: 1rem 0 0; padding: 0; list-style: none; }
.highlights li { padding: 0.5rem 0.9rem; border-radius: 6px; background: #f1f5f8; color: #56616c; font-size: 0.85rem; }
.highlights strong { display: block; color: #005a8d; font-size: 1.4rem; line-height: 1.3; }
.warnings { margin: 1rem 0; padding: 0.6rem 1rem 0.6rem 2rem; border-left: 4px solid #e69f00; background: #fff7e6; overflow-wrap: anywhere; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(30rem, 100%), 1fr)); gap: 0 2.5rem; }
figure { display: grid; grid-row: span 4; grid-template: subgrid / minmax(0, 1fr); margin: 0; }
figure.wide { display: block; grid-column: 1 / -1; }
figcaption, footer, output, section p { color: #56616c; font-size: 0.85rem; }
footer { margin-top: 2rem; }
svg { width: 100%; height: auto; font-size: 13px; }
svg text { fill: #39434d; }
svg .grid { stroke: #e4e8ec; }
svg .axis { fill: none; stroke: #8a949e; }
svg rect { shape-rendering: crispEdges; }
svg rect:hover, svg circle:hover { stroke: #1d2329; }
svg .note { font-size: 12px; paint-order: stroke; stroke: #fff; stroke-width: 3px; stroke-linejoin: round; pointer-events: none; }
svg .note.inside { fill: #fff; stroke: none; font-weight: 600; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1.2rem; margin: 0; padding: 0; font-size: 0.85rem; list-style: none; overflow-wrap: anywhere; }
.legend i { display: inline-block; width: 0.75em; height: 0.75em; margin-right: 0.4em; border-radius: 2px; background: currentColor; }
.legend i.dashed { width: 1.4em; height: 0; border-top: 2px dashed; border-radius: 0; background: none; vertical-align: middle; }
nav { display: flex; flex-wrap: wrap; align-items: center; gap: 0.25rem; margin-bottom: 0.4rem; }
nav output { margin: 0 0.5rem 0 auto; }
nav button { min-width: 1.9rem; border: 1px solid #c9d0d7; border-radius: 4px; background: #fff; color: inherit; font: inherit; cursor: pointer; }
.stage { position: relative; }
canvas { display: block; width: 100%; cursor: crosshair; touch-action: pan-y; }
.tip { position: absolute; z-index: 1; top: 0; left: 0; max-width: 45%; padding: 0.3rem 0.6rem; border-radius: 4px; background: #1d2329; color: #fff; font-size: 0.85rem; white-space: pre-line; overflow-wrap: anywhere; pointer-events: none; }
section, details { overflow-x: auto; }
summary { cursor: pointer; }
details table { margin: 0.2rem 0 0.8rem 1rem; }
code { display: block; margin-bottom: 0.4rem; overflow-wrap: anywhere; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 1.5rem 0.2rem 0; border-bottom: 1px solid #e4e8ec; text-align: left; }
@media print { nav button { display: none; } figure { break-inside: avoid; } * { print-color-adjust: exact; } }
";

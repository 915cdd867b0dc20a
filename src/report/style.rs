//! How every page and plot looks.

pub(super) const STYLE: &str = "
body { max-width: 76rem; margin: 2rem auto; padding: 0 1.25rem; background: #fff; color: #1d2329; font: 15px/1.5 system-ui, sans-serif; }
h1 { margin: 0; color: #56616c; font-size: 1rem; font-weight: 600; overflow-wrap: anywhere; }
h2 { margin: 1.5rem 0 0.4rem; font-size: 1rem; }
.answer p { max-width: 56rem; margin: 0.3rem 0; overflow-wrap: anywhere; }
.answer p:first-child { font-size: 1.35rem; font-weight: 600; line-height: 1.35; }
.warnings { margin: 1rem 0; padding: 0.6rem 1rem 0.6rem 2rem; border-left: 4px solid #e69f00; background: #fff7e6; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(30rem, 100%), 1fr)); gap: 0 2.5rem; }
figure { margin: 0; }
figcaption, footer { color: #56616c; font-size: 0.85rem; }
footer { margin-top: 2rem; }
svg { width: 100%; height: auto; font-size: 13px; }
svg text { fill: #39434d; }
svg .grid { stroke: #e4e8ec; }
svg .axis { fill: none; stroke: #8a949e; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1.2rem; margin: 0; padding: 0; font-size: 0.85rem; list-style: none; }
.legend i { display: inline-block; width: 0.75em; height: 0.75em; margin-right: 0.4em; border-radius: 2px; }
section { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 1.5rem 0.2rem 0; border-bottom: 1px solid #e4e8ec; text-align: left; }
";

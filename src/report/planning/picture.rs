//! Cost against performance, with one chart for each target.

use indexmap::IndexSet;

use super::{text, wording};
use crate::report::plot::chart::{Axis, Bar, BarColumn, Bars, Mark, Point, Series, Sheet, Style, XyChart};
use crate::report::plot::{Colour, Figure, INK};
use crate::study::plan::answer::{Answer, Candidate, Cheapest, Check, Design, Finding, Reach, Step, Verdict};

/// The candidates that are only bounded stay in the background.
const FAINT: Colour = Colour(0xcfd5de);

pub fn figure(answer: &Answer) -> Figure {
    sheet(answer).figure()
}

/// For a page that already gives the decision.
pub fn untitled(answer: &Answer) -> Figure {
    let mut sheet = sheet(answer);
    (sheet.subtitle, sheet.footnote) = Default::default();
    sheet.figure()
}

fn sheet(answer: &Answer) -> Sheet {
    match &answer.finding {
        Finding::Cheapest(found) => cheapest(found),
        Finding::Most { key, designs } => most(key, designs),
    }
}

fn cheapest(found: &Cheapest) -> Sheet {
    let stated = found.candidates.iter().map(|candidate| candidate.bounds.len()).max().unwrap_or(0);
    let mut sheet = Sheet::new("Cost against performance", text::headline(&found.design));
    sheet.footnote = text::search(found);
    if found.candidates.iter().filter(|candidate| candidate.goodput.is_some()).count() > 1 {
        sheet = sheet.row(trade_offs(found));
    }
    let indexes: Vec<usize> = (0..stated).collect();
    indexes.chunks(2).fold(sheet, |sheet, pair| sheet.row(pair.iter().map(|&index| chart(found, index))))
}

/// Goodput against cost, with a colour for each vendor; and the total, where idle GPUs have a price.
fn trade_offs(found: &Cheapest) -> Vec<XyChart> {
    let vendors: IndexSet<_> = found.candidates.iter().map(|candidate| &candidate.choice.variant).collect();
    let chart = |axis: Axis, value: fn(&Candidate) -> Option<f64>, chosen: Option<f64>| {
        let of_vendor = |(index, vendor): (usize, &&Option<String>)| {
            let own = found.candidates.iter().filter(|candidate| candidate.choice.variant == **vendor);
            let style = Style { line: None, colour: Colour::nth(index), ..Style::line(FAINT, index % 3) };
            Series::new(
                vendor.as_deref().unwrap_or("simulated"),
                style,
                own.filter_map(|it| Some((it.cost?, value(it)?))),
            )
        };
        let mut series: Vec<Series> =
            vendors.iter().enumerate().map(of_vendor).filter(|it| !it.points.is_empty()).collect();
        let point = chosen.map(|y| Point { x: found.design.cost, y, interval: None, label: "chosen".to_owned() });
        series.push(Series::new("", Style::marks(INK, Mark::Ring), point));
        XyChart::new(Axis::linear("Cost, without idle GPUs"), axis, series)
    };
    let goodput = chart(Axis::percent("Goodput").zoomed(), |it| it.goodput, found.design.goodput);
    let total = found
        .design
        .money
        .as_ref()
        .map(|money| chart(Axis::linear("Total, with idle GPUs").zoomed(), |it| it.total_cost, Some(money.total)));
    [goodput].into_iter().chain(total).collect()
}

/// The axis of a target, and what its values are multiplied by on it.
fn axis_of(check: &Check) -> (Axis, f64) {
    let name = format!("{}: {}", wording::name(check), wording::limit(check));
    match check.unit {
        "share" => (Axis::percent(name), 1.0),
        "us" => (Axis::latency(name), 1.0),
        "s" => (Axis::latency(name), 1e6),
        "bytes" => (Axis::linear(name), 1e-12),
        _ => (Axis::linear(name), 1.0),
    }
}

fn chart(found: &Cheapest, target: usize) -> XyChart {
    let check = &found.design.targets[target];
    let (axis, scale) = axis_of(check);
    let bounds = found.candidates.iter().filter_map(|it| Some((it.cost?, (*it.bounds.get(target)?)? * scale)));
    let simulated = |name: &str, colour, mark, designs: &[Design]| {
        let points = designs.iter().filter_map(|design| Some((design.cost, design.targets[target].value? * scale)));
        Series::new(name, Style::marks(Colour::nth(colour), mark), points)
    };
    let chosen =
        if found.design.verdict == Verdict::Met { "the cheapest that meets the targets" } else { "the closest" };
    let mut series = vec![
        Series::new("candidates, at their closed-form best", Style::marks(FAINT, Mark::Disc), bounds),
        simulated("cheaper, undecided", 3, Mark::Triangle, found.cheaper_undecided.as_slice()),
        simulated("runners-up", 0, Mark::Square, &found.runners_up),
        simulated(chosen, 5, Mark::Diamond, std::slice::from_ref(&found.design)),
    ];
    series.retain(|series| !series.points.is_empty());
    let mut chart = XyChart::new(Axis::linear("Cost"), axis, series);
    chart.levels.push((check.limit * scale, String::new()));
    chart
}

fn most(key: &str, designs: &[Reach]) -> Sheet {
    let column = |heading: &str, bar: &dyn Fn(&Reach) -> (f64, String)| {
        let bars = designs.iter().map(|reach| (bar(reach), Colour::of_path(&reach.choice.path)));
        let bars = bars.map(|((value, text), colour)| Bar::new(value, text, colour)).collect();
        BarColumn { heading: heading.to_owned(), hint: "", bars }
    };
    let load = |step: &Option<Step>| match step {
        Some(step) => (step.number.unwrap_or(0.0), wording::value(&step.value)),
        None => (0.0, "none".to_owned()),
    };
    let mut columns =
        vec![column("Met up to", &|reach| load(&reach.met)), column("As simulated", &|reach| load(&reach.simulated))];
    if designs.iter().any(|reach| reach.design.cost > 0.0) {
        columns.push(column("Cost", &|reach| (reach.design.cost, wording::price(reach.design.cost))));
    }
    let labels = designs.iter().map(|reach| wording::design(&reach.choice)).collect();
    Sheet::new(text::reverse_headline(key), "").row([Bars { labels, columns }])
}

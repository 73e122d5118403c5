//! No reduction and no number of threads changes a verdict.

use crate::properties::grid::process::script;
use crate::properties::random::{Features, Generator};
use crate::properties::support::{check, check_with, seeds};
use crate::verdict::Verdict;
use fastrand::Rng;

/// Automata in a ring, each with a private event and some that it shares.
fn network(random: &mut Rng, count: usize, step: impl Fn(&mut Rng) -> String) -> String {
    let mut source = format!("channel own, link : {{0..{}}}\nchannel all\n", count - 1);
    for index in 0..count {
        let (events, states) = (
            ["own.@", "own.@", "link.@", &format!("link.{}", (index + 1) % count), "all"]
                .map(|event| event.replace('@', &index.to_string())),
            random.usize(2..5),
        );
        for state in 0..states {
            let arcs = (0..random.usize(1..4)).map(|arc| {
                let target = if arc == 0 { (state + 1) % states } else { random.usize(..states) };
                let next =
                    if random.u8(..60) == 0 { "SKIP".to_owned() } else { format!("C{index}_{target}") };
                format!("({} {} -> {next})", step(random), events[random.usize(..events.len())])
            });
            source += &format!("C{index}_{state} = {}\n", arcs.collect::<Vec<_>>().join(" [] "));
        }
        let shares_all = if random.u8(..4) == 0 { "" } else { "all, " };
        source += &format!(
            "Part({index}) = (C{index}_0, {{{shares_all}own.{index}, link.{index}, link.{}}})\n",
            (index + 1) % count
        );
    }
    source + &format!("Net = || (P, A) : {{Part(i) | i <- {{0..{}}}}} @ [A] P\n", count - 1)
}

#[test]
fn stubborn_sets_keep_every_deadlock_and_its_distance() {
    let (mut reduced, mut failed) = (0, 0);
    for seed in seeds(600) {
        let mut random = Rng::with_seed(seed);
        let source = network(&mut random, 3 + seed as usize % 5, |_| String::new())
            + "assert Net :[deadlock free [F]]\n";
        let [(_, full), (_, less)] = [false, true].map(|reduces| check_with(&source, 1, reduces).remove(0));
        assert!(
            full.verdict == less.verdict && matches!(full.verdict, Verdict::Pass | Verdict::Fail),
            "seed {seed}: {full:?} {less:?}\n{source}"
        );
        let lengths =
            [&full, &less].map(|outcome| outcome.counterexample.as_ref().map(|found| found.trace.len()));
        assert!(source.contains("SKIP") || lengths[0] == lengths[1], "seed {seed}\n{source}");
        reduced += usize::from(less.states < full.states);
        failed += usize::from(full.verdict == Verdict::Fail);
    }
    assert!(reduced > 20 && failed > 20, "{reduced} {failed}");
}

/// The last assertion of each pair has the network as one term, which shares no code with the bit masks.
#[test]
fn threads_and_bit_masks_find_the_same_states() {
    let mut largest = 0;
    for seed in seeds(24) {
        let mut random = Rng::with_seed(seed);
        let count = if seed % 2 == 0 { 14 } else { 8 };
        let mut source = network(&mut random, count, |_| String::new());
        source += "external prioritise\nRanked = prioritise(Net, <{}, {all}, {own.0}>)\nAtMost(n) = n > 0 & own.1 -> AtMost(n - 1) [] own.2 -> AtMost(3)\n";
        let claims = [
            "@ :[deadlock free [F]]",
            "RUN(Events) [T= @",
            "@ \\ {| link, own.3 |} :[divergence free]",
            "AtMost(3) [T= @ |\\ {own.1, own.2}",
            "CHAOS(diff(Events, {own.4})) ||| RUN({own.4}) ||| SKIP [F= @",
        ];
        for (claim, design) in claims.iter().flat_map(|claim| ["Net", "Ranked"].map(|design| (claim, design)))
        {
            let assertion = |design: &str| format!("{source}assert {}\n", claim.replace('@', design));
            let outcomes =
                [1, 2, 3].map(|threads| check_with(&assertion(design), threads, false).remove(0).1);
            let summary = |index: usize| {
                (
                    outcomes[index].verdict,
                    (outcomes[index].verdict == Verdict::Pass)
                        .then_some((outcomes[index].states, outcomes[index].transitions)),
                )
            };
            assert!(
                summary(0) == summary(1) && summary(0) == summary(2),
                "seed {seed}: {outcomes:#?}\n{}",
                assertion(design)
            );
            largest = largest.max(outcomes[0].states);
            if count == 8 {
                let whole = check(&assertion(&format!("({design} /\\ STOP)"))).remove(0).1;
                assert!(
                    whole.verdict == outcomes[0].verdict,
                    "seed {seed}: {whole:#?}\n{}",
                    assertion(design)
                );
                assert!(
                    whole.verdict != Verdict::Pass
                        || claim.contains("deadlock")
                        || source.contains("= SKIP")
                        || source.contains("> SKIP")
                        || whole.states == outcomes[0].states,
                    "seed {seed}: {claim}"
                );
            }
        }
    }
    assert!(largest > 50_000, "{largest}");
}

fn assert_same_verdicts(seed: u64, source: &str) -> usize {
    let [full, less] = [false, true].map(|reduces| check_with(source, 1, reduces));
    let pairs = full.iter().zip(&less).map(|((text, full), (_, less))| {
        let is_undecided = [full, less].iter().any(|outcome| {
            outcome.verdict == Verdict::Inconclusive
                && outcome.reason.as_ref().is_some_and(|reason| reason.contains("too many ways"))
        });
        assert!(
            is_undecided || full.verdict == less.verdict,
            "seed {seed}: `{text}` {full:#?} {less:#?}\n{source}"
        );
        usize::from(less.states < full.states)
    });
    pairs.sum()
}

#[test]
fn joined_timers_change_no_verdict() {
    let mut reduced = 0;
    for seed in seeds(150) {
        let definitions = Generator::pair(seed, Features::Windows);
        let (spec, design) = (definitions.len() - 2, definitions.len() - 1);
        let claims = ["[T=", "[TT=", "[TF=", "[TFO=", "[IOCO="]
            .map(|relation| format!("assert P{spec} {relation} P{design}\n"));
        reduced += assert_same_verdicts(
            seed,
            &format!("{}{}assert P{design} :[deadlock free]\n", script(&definitions), claims.concat()),
        );

        let window = |random: &mut Rng| {
            if random.bool() {
                format!("WAIT({}, {}) ;", random.u8(..2), random.u8(1..4))
            } else {
                String::new()
            }
        };
        let mut source = network(&mut Rng::with_seed(seed), 3, window)
            + "inputs own\noutputs all\nHidden = Net \\ {| link |}\n";
        source += "Seldom(d) = own.0 -> (WAIT(d) ; Seldom(d))\nOften(d) = (all -> Often(d)) [>[d] STOP\nassert Hidden :[deadlock free]\n";
        for delay in 1..4 {
            source +=
                &format!("assert Seldom({delay}) ||| RUN({{all, own.1, own.2}}) ||| SKIP [TT= Hidden\n");
            source += &format!(
                "assert ALL(let P = WAIT(0, {delay}) ; all -> P within P) [IOCO= Hidden\nassert ALL(Often({delay})) [TT= Hidden\n"
            );
        }
        reduced += assert_same_verdicts(seed, &source);
    }
    assert!(reduced > 100, "{reduced}");
}

/// Stations wait for a hub that is often deaf. Whether an event can ever happen depends on the delays.
fn star(random: &mut Rng) -> String {
    let window = |random: &mut Rng| {
        let from = [0, 0, 1, 3][random.usize(..4)];
        format!("WAIT({from}, {})", from + random.u8(..3))
    };
    let mut source = "channel call : {0..2}\nchannel all\nchannel mark : {0..3}\n".to_owned();
    for (station, state) in (0..3).flat_map(|station| [(station, 0), (station, 1)]) {
        let again = ["STOP", "all -> S@_0", "all -> S@_1"][random.usize(..3)];
        let body = format!("({} ; call.@ -> S@_{}) [] {again}", window(random), random.u8(..2));
        source += &format!("S@_{state} = {body}\n").replace('@', &station.to_string());
    }
    for state in 0..4 {
        let (next, other, station) = ((state + 1) % 4, random.u8(..4), random.u8(..3));
        let (first, second) = (window(random), window(random));
        let body = match random.u8(..5) {
            0 => format!("{first} ; call.{station} -> H{next}"),
            1 => format!("{first} ; all -> H{next}"),
            2 => format!("(call?_ -> H{other}) [>[{}] mark.{state} -> H{next}", random.u8(1..4)),
            3 => format!("call.{station} -> (({first} ; H{next}) [] call?_ -> H{other})"),
            _ => format!("({first} ; all -> H{other}) [] ({second} ; mark.{state} -> H{next})"),
        };
        source += &format!("H{state} = {body}\n");
    }
    source + "Net = ((S0_0 [| {all} |] S1_0 [| {all} |] S2_0) [| {| call, all |} |] H0) \\ {| call, all |}\n"
}

#[test]
fn blocked_timers_hide_no_state() {
    let mut reduced = 0;
    for seed in seeds(250) {
        let mut source = star(&mut Rng::with_seed(seed)) + "assert Net :[deadlock free]\n";
        for mark in 0..4 {
            let others = format!("RUN(diff({{| mark |}}, {{mark.{mark}}}))");
            source += &format!("assert {others} [T= Net\nassert {others} ||| mark.{mark} -> STOP [TT= Net\n");
            source += &format!("assert {others} ||| (let P = mark.{mark} ->[4] P within P) [TT= Net\n");
        }
        reduced += assert_same_verdicts(seed, &source);
    }
    assert!(reduced > 500, "{reduced}");
}

//! Verdicts and state counts on chosen models.

use super::support::{assert_all_hold, check, models_in};
use crate::verdict::Verdict;

/// Wraps each number that has a unit, as every delay under `models/` does.
fn scaled(model: &str, factor: &str) -> String {
    let words = model.split_inclusive(|letter: char| !letter.is_alphanumeric());
    words
        .map(|word| {
            let body = word.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            let is_delay = body.starts_with(|first: char| first.is_ascii_digit()) && body.ends_with('s');
            if is_delay { format!("({body} * {factor}){}", &word[body.len()..]) } else { word.to_owned() }
        })
        .collect()
}

#[test]
fn the_size_of_delays_changes_nothing() {
    let results = |model: &str| {
        check(model)
            .into_iter()
            .map(|(_, outcome)| (outcome.verdict, outcome.states, outcome.transitions))
            .collect::<Vec<_>>()
    };
    for (path, model) in models_in("models") {
        for factor in ["1000", "1/7"] {
            assert_ne!(scaled(&model, factor), model, "{path} has no delay");
            assert_eq!(results(&scaled(&model, factor)), results(&model), "{path} times {factor}");
        }
    }
}

#[test]
fn a_microsecond_beside_a_day_takes_few_states() {
    let outcomes = check(
        "input channel get\noutput channel value, expired
        Serve(reply) = get ->[reply] value -> Serve(reply)
        Spec = let Loop = get ->[0, 1us] value -> Loop within Loop /\\[24h] expired -> Spec
        Design(reply, life) = Serve(reply) /\\[life] expired -> Design(reply, life)
        assert Spec [IOCO= Design(1us, 24h)
        assert not Spec [IOCO= Design(1001ns, 24h)
        assert not Spec [IOCO= Design(1us, 24h + 1ns)",
    );
    for (text, outcome) in outcomes {
        assert!(outcome.verdict == Verdict::Pass && outcome.states < 100, "{text}: {outcome:?}");
    }
}

#[test]
fn fields_widen_when_a_component_outgrows_its_survey() {
    let outcomes = check(
        "channel up, left, right : {0..0}\nchannel full
        Count(c, n) = if n < 70000 then c.0 -> Count(c, n + 1) else full -> STOP
        Flip(c) = c.0 -> c.0 -> Flip(c)
        assert (Count(up, 0) ||| Flip(left) ||| Flip(right)) [| {full} |] RUN({full}) :[deadlock free [F]]
        assert RUN({| up, left |}) [T= Count(up, 0) ||| Flip(left)
        assert Count(up, 0) [F= Count(up, 0)",
    );
    assert_eq!((outcomes[0].1.verdict, outcomes[0].1.states), (Verdict::Pass, 70_002 * 4));
    assert_eq!(outcomes[1].1.counterexample.as_ref().map(|found| found.trace.len()), Some(70_001));
    assert_eq!((outcomes[2].1.verdict, outcomes[2].1.states), (Verdict::Pass, 70_002));
}

#[test]
fn a_state_may_span_many_words() {
    assert_all_hold(
        "N = 70\nchannel token, work : {0..N-1}
        Cell(i) = token.i -> work.i -> token.(i+1)%N -> Cell(i)
        Ring = || i : {0..N-1} @ [{token.i, work.i, token.(i+1)%N}] if i == 0 then work.0 -> token.1 -> Cell(0) else Cell(i)
        Turn(i) = work.i -> Turn((i+1)%N)
        assert Turn(0) [FD= Ring \\ {| token |}
        assert not Turn(1) [T= Ring \\ {| token |}",
    );
}

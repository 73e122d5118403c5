//! Mistakes in models get an error that says where they are.

use crate::support::Folder;

const CHANNELS: &str = "input channel a, b\noutput channel c : {0..2}\nchannel h\n";

/// The model's own text starts on line 4.
#[track_caller]
fn assert_outcome(model: &str, status: i32, fragments: &[&str]) {
    Folder::with(&[("m.tcsp", &format!("{CHANNELS}{model}\n"))])
        .run(&["check", "m.tcsp"])
        .expect(status, fragments);
}

#[test]
fn errors_are_located_and_explained() {
    for (model, place, advice) in [
        ("P = a -> -> STOP", "m.tcsp:4:10", "expected a value or a process"),
        ("P = (a -> STOP\nQ = STOP", "m.tcsp:5:1", "the `(` on line 4 is still open"),
        ("P = WAIT 2 ; STOP", "m.tcsp:4:10", "`WAIT(2)`"),
        ("P = WAIT(2sec)", "m.tcsp:4:11", "the units are"),
        ("S = {-5..5}", "m.tcsp:4:5", "`{-` always opens a comment"),
        ("P = a ~> STOP", "m.tcsp:4:7", "unexpected character `~`"),
        ("N = 99999999999999999999", "m.tcsp:4:5", "64 bits"),
        ("Server = a -> Sever", "m.tcsp:4:15", "did you mean `Server`?"),
        ("P = ANY({| c |})", "m.tcsp:4:5", "include \"requirements\""),
        ("P = c?v -> WAIT(1); c!v -> P", "m.tcsp:4:23", "`c?v ->[1] P`"),
        ("P = STOP\nP = SKIP", "m.tcsp:5:1", "defined twice"),
        ("include \"missing.tcsp\"", "m.tcsp:4:9", "cannot read"),
        ("include \"m.tcsp\"", "m.tcsp:4:9", "includes itself"),
        ("P = WAIT(-1)", "m.tcsp:4:10", "cannot be negative"),
        ("P = WAIT(3, 1)", "m.tcsp:4:10", "ends at 1, before it starts at 3"),
        ("P(n) = a ->[n] P(n - 1)\nassert P(1) :[deadlock free]", "m.tcsp:4:13", "this one is -1"),
        ("P = a@u ->[1 - u] P\nassert P :[deadlock free]", "m.tcsp:4:12", "for some measured times"),
        (
            "P(n) = c!n -> P(n + 1)\nassert P(0) :[deadlock free]",
            "m.tcsp:4:10",
            "`c.3` is outside the channel `c`",
        ),
        ("assert c -> STOP :[deadlock free]", "m.tcsp:4:8", "lacks a field"),
        ("assert STOP \\ {c} :[deadlock free]", "m.tcsp:4:15", "`{| c |}`"),
        ("P = P [] a -> STOP\nassert P :[deadlock free]", "m.tcsp:4:5", "unguarded recursion"),
        ("P(n) = P(n + 1)\nassert P(0) :[deadlock free]", "m.tcsp:4:", "recursion is still going"),
        ("f(n) = 1 + f(n)\nprint f(0)", "m.tcsp:4:", "recursion is still going"),
        ("f(0) = 1\nprint f(2)", "m.tcsp:5:7", "no clause matches `f(2)`"),
        ("print 9223372036854775807 + 1", "m.tcsp:4:7", "64 bits"),
        ("print card({x | x <- Int})", "m.tcsp:4:22", "endless set"),
        ("print card({ -9223372036854775807..9223372036854775807})", "m.tcsp:4:7", "64 bits"),
        (
            "print (diff(Int, diff(Int, {1})), 1) == ({2}, 1) or diff(Int, diff(Int, {1})) == {1}",
            "m.tcsp:4:",
            "may be endless",
        ),
        ("channel d : Bool.Bool\nP = d?x$y:{x} -> STOP", "m.tcsp:5:9", "cannot use a `?` field"),
        ("f :: Show x => (x) -> x\nf(x) = x", "m.tcsp:4:6", "the constraints are Eq, Ord"),
        ("assert 3 [T= STOP", "m.tcsp:4:8", "expected `Proc`, found `Int`"),
        ("assert |~| x : {} @ STOP :[deadlock free]", "m.tcsp:4:8", "at least one process"),
        ("assert STOP [F= WAIT(1)", "m.tcsp:4:8", "use `[TF=`"),
        ("assert h -> STOP [IOCO= STOP", "m.tcsp:3:9", "`h` is visible but has no direction"),
        ("assert STOP [TFO= a -> h -> STOP", "m.tcsp:3:9", "`h` is visible but has no direction"),
        ("assert a -> ALL(STOP) [TT= a -> STOP", "m.tcsp:4:8", "only as a whole specification"),
        ("P = h -> P\nassert a -> STOP [TT= a ->[2] (P \\ {h})", "m.tcsp:5:28", "the design has a timelock"),
        (
            "P = h -> P\nassert b -> (P \\ {h}) [] a -> STOP [TT= a -> STOP",
            "m.tcsp:4:5",
            "the specification has a timelock",
        ),
        (
            "include \"requirements\"\nassert ALL(MinSeparation(a, 1)) [TT= STOP",
            "m.tcsp:5:26",
            "a set of events",
        ),
    ] {
        assert_outcome(model, 2, &[place, advice]);
    }
}

#[test]
fn an_error_that_cannot_be_reached_is_none() {
    assert_outcome(
        "P = c?n -> c!(n + 1) -> P\nassert P [| {| c |} |] c.0 -> c.1 -> RUN({a}) :[deadlock free]",
        0,
        &[],
    );
}

#[test]
fn the_usual_slips_get_a_warning() {
    assert_outcome(
        "P = a -> P [] b -> P [>[5] STOP",
        0,
        &["warning", "m.tcsp:4:15", "this alternative alone"],
    );
    assert_outcome(
        "P = Q /\\[5] STOP\nQ = a -> P",
        0,
        &["warning", "m.tcsp:4:5", "the old timer keeps running"],
    );
    assert_outcome("assert RUN({| c |}) [IOCO= RUN({c.1})", 0, &["note", "again and again at one instant"]);
    let meant = format!(
        "{CHANNELS}P = (a -> P [] b -> P) [>[5] STOP\nQ = a -> P [] (b -> P [>[5] STOP)\nR = P /\\[5] R\n"
    );
    assert_eq!(Folder::with(&[("m.tcsp", &meant)]).run(&["check", "m.tcsp"]).stderr, "");
}

#[test]
fn growth_is_inconclusive_and_named() {
    assert_outcome("P = a -> (P ; b -> SKIP)\nassert P :[deadlock free]", 3, &["`P` (m.tcsp:4) grows"]);
    assert_outcome(
        "channel n : Int\nassert n?x -> STOP :[deadlock free]",
        3,
        &["endlessly many events on `n`"],
    );
    assert_outcome(
        "assert WAIT(1/999999937) ; WAIT(1/999999929) ; WAIT(1/999999893) :[timelock free]",
        3,
        &["64-bit scale"],
    );
}

#[test]
fn size_and_nesting_have_limits_far_above_use() {
    let nested = |depth: usize| format!("print {}1{}", "(".repeat(depth), ")".repeat(depth));
    assert_outcome(&nested(5_000), 0, &[]);
    assert_outcome(&nested(100_000), 2, &["nest more than"]);
    assert_outcome(
        &format!("P = {}P\nassert P :[deadlock free]", "a -> ".repeat(20_000)),
        0,
        &["20000 states"],
    );
    assert_outcome(&format!("P = {}P", "a -> ".repeat(100_000)), 2, &["nest more than"]);
    assert_outcome(&format!("P = {}b -> P\nassert P :[deadlock free]", "a -> P [] ".repeat(20_000)), 0, &[]);
}

#[test]
fn a_model_reads_alike_however_it_was_saved() {
    let model = "channel a -- caf\u{e9}\nP = a\n  -> P\n\nassert P :[deadlock free]\nassert not STOP [T= P";
    let utf16: Vec<u8> = format!("\u{feff}{model}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = model.chars().map(|letter| letter as u8).collect();
    let texts = [
        model.replace('\n', "\r\n"),
        model.replace('\n', "\r"),
        format!("\u{feff}{model}"),
        model.replace(' ', "\t"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        let folder = Folder::with(&[]);
        folder.write("m.TCSP", bytes);
        folder.run(&["check", "m.TCSP"]).expect(0, &["2 passed"]);
    }
}

#[test]
fn an_error_is_json_too() {
    let report = Folder::with(&[("m.tcsp", "P = Q\n")])
        .run(&["check", "m.tcsp", "--format", "json"])
        .expect(2, &[])
        .json();
    assert_eq!(
        (&report["verdict"], &report["reason"]),
        (&"error".into(), &"m.tcsp:1:5: unknown name `Q`".into())
    );
}

/// Damages real models at random. Whatever comes of it, tcsp must end with one of its statuses.
#[test]
fn damaged_models_never_crash() {
    let models = [crate::support::models_in("models"), crate::support::models_in("tests/cases")].concat();
    let small: Vec<&String> = models.iter().map(|model| &model.1).filter(|text| text.len() < 5_000).collect();
    let folder = Folder::with(&[]);
    let mut statuses = std::collections::BTreeSet::new();
    for seed in crate::support::seeds(150) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut words: Vec<&str> =
            small[random.usize(..small.len())].split_inclusive([' ', '(', ')', '.', ',', '\n']).collect();
        let (here, there) = (random.usize(..words.len()), random.usize(..words.len()));
        match random.u8(..3) {
            0 => words[here] = words[there],
            1 => words.swap(here, there),
            _ => drop(words.remove(here)),
        }
        folder.write("m.tcsp", words.concat());
        let ran = folder.run(&["check", "m.tcsp", "--timeout", "200ms", "--memory", "200M"]);
        assert!((0..=3).contains(&ran.status) && !ran.stderr.contains("panicked"), "seed {seed}: {ran:?}");
        statuses.insert(ran.status);
    }
    assert!(statuses.contains(&0) && statuses.contains(&2));
}

#[test]
fn a_file_in_a_module_holds_no_job() {
    for job in ["print x", "assert STOP [T= STOP", "law L = x == 1", "observer a"] {
        let model = "input channel a\nmodule M(x)\nexports\ninclude \"part.tcsp\"\nendmodule\n";
        Folder::with(&[("m.tcsp", model), ("part.tcsp", job)])
            .run(&["check", "m.tcsp"])
            .expect(2, &["part.tcsp:1:", "cannot stand in a module"]);
    }
}

#[test]
fn what_cannot_be_written_out_says_why() {
    assert_outcome(
        "external deter\nchannel n : Int\nassert deter(n?_ -> STOP) :[deadlock free]",
        3,
        &["few enough to list"],
    );
    assert_outcome(
        "external trace_watchdog\nassert trace_watchdog(WAIT(1), {a}, b) :[deadlock free]",
        2,
        &["without delays"],
    );
}

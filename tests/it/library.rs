//! The crate as a dependency.

use crate::support::project;
use std::collections::VecDeque;
use std::time::Duration;
use tcsp::{Model, System, Verdict};

const ECHO: &str =
    "input channel put : {0..3}\noutput channel got : {0..3}\nSpec = put?x ->[10ms, 20ms] got!x -> Spec\n";

/// Echoes each value after the delay that it gives for it.
struct Echo {
    delay: fn(&str) -> u64,
    owed: VecDeque<(Duration, String)>,
}

impl System for Echo {
    fn input(&mut self, now: Duration, event: &str) -> bool {
        self.owed.push_back((now + Duration::from_millis((self.delay)(event)), event.replace("put", "got")));
        true
    }

    fn output(&mut self, now: Duration) -> Option<String> {
        self.owed.pop_front_if(|owed| owed.0 <= now).map(|owed| owed.1)
    }

    fn wake_at(&self) -> Option<Duration> {
        self.owed.front().map(|owed| owed.0)
    }
}

#[test]
fn a_type_is_tested_and_its_failure_shrunk() -> Result<(), tcsp::Error> {
    let model = Model::from_text("echo.tcsp", ECHO)?;
    let echo = |delay| move || Echo { delay, owed: VecDeque::new() };
    model.test("Spec").run(echo(|_| 20))?.assert_passed();
    let late = model.test("Spec").seed(3).run(echo(|event| if event == "put.2" { 21 } else { 10 }))?;
    assert_eq!(
        (late.verdict(), late.trace()),
        (Verdict::Fail, &["0 put.2".to_owned(), "0.021 got.2".to_owned()][..])
    );
    assert!(std::panic::catch_unwind(|| late.assert_passed()).is_err());
    assert_eq!(model.test("Spec").refusals().run(echo(|_| 20))?.verdict(), Verdict::Fail);
    let broken =
        model.test("Spec").run(echo(|event| if event == "put.3" { panic!("no room") } else { 10 }))?;
    assert!(
        broken.to_string().starts_with("fail: the system panicked (no room) at 0")
            && broken.trace() == ["0 put.3", "0 @end"],
        "{broken}"
    );
    Ok(())
}

#[test]
fn a_model_is_checked() -> Result<(), tcsp::Error> {
    let model = Model::load(project("models/pacemaker.tcsp"))?;
    assert!(
        model.check().len() > 1 && model.check().iter().all(|outcome| outcome.verdict() == Verdict::Pass)
    );
    let wrong = model.check_claim("Spec [IOCO= Wrong")?;
    assert!(
        wrong.verdict() == Verdict::Fail
            && wrong.trace().iter().any(|line| line.ends_with("ventricularPace")),
        "{wrong}"
    );
    let endless =
        Model::from_text("m.csp", "channel a\nUp(n) = a -> Up(n + 1)\n")?.timeout(Duration::from_millis(20));
    assert_eq!(endless.check_claim("Up(0) :[deadlock free]")?.verdict(), Verdict::Inconclusive);
    Ok(())
}

#[test]
fn errors_have_their_places() -> Result<(), tcsp::Error> {
    let shown = |error: Option<tcsp::Error>| error.map(|error| error.to_string()).unwrap_or_default();
    assert!(shown(Model::from_text("m.tcsp", "P = a -> P").err()).contains("m.tcsp:1:5"));
    assert!(shown(Model::load("nowhere.tcsp").err()).contains("cannot read nowhere.tcsp"));
    assert!(
        shown(Model::from_text("m.tcsp", ECHO)?.check_claim("Spek [T= STOP").err())
            .contains("did you mean `Spec`?")
    );
    Ok(())
}

//! Joins sequences of steps into as few tests as their prefixes allow.
//!
//! Where the tester chooses, each choice needs a test of its own. Where the system chooses, one test
//! takes a branch for each output.

use super::{Branch, Purpose, Step, Test};

#[derive(Default)]
pub struct Tree {
    purposes: Vec<Purpose>,
    children: Vec<(Step, Tree)>,
}

fn is_same(one: &Step, other: &Step) -> bool {
    match (one, other) {
        (Step::Expect(one), Step::Expect(other)) => one[0].output == other[0].output,
        _ => one == other,
    }
}

impl Tree {
    /// Each `Expect` in `steps` has one branch, with no steps of its own.
    pub fn add(&mut self, steps: Vec<Step>, purpose: Option<Purpose>) {
        let mut node = self;
        for step in steps {
            let place =
                node.children.iter().position(|child| is_same(&child.0, &step)).unwrap_or_else(|| {
                    node.children.push((step, Tree::default()));
                    node.children.len() - 1
                });
            node = &mut node.children[place].1;
        }
        node.purposes.extend(purpose.filter(|purpose| !node.purposes.contains(purpose)));
    }

    pub fn tests(self) -> Vec<Test> {
        // Built back to front, so that a step is added in constant time.
        let mut tests = self.reversed_tests();
        tests.iter_mut().for_each(|test| test.steps.reverse());
        tests
    }

    fn reversed_tests(self) -> Vec<Test> {
        let (mut tests, mut adaptive, mut listening) =
            (Vec::new(), Vec::<Vec<(Branch, Test)>>::new(), Vec::new());
        for (step, child) in self.children {
            let below = child.reversed_tests();
            match step {
                Step::Expect(mut branches) => {
                    adaptive.resize_with(adaptive.len().max(below.len()), Vec::new);
                    let branch = branches.remove(0);
                    adaptive
                        .iter_mut()
                        .zip(below)
                        .for_each(|(together, test)| together.push((branch.clone(), test)));
                }
                step => {
                    let list = if matches!(step, Step::Listen(_)) { &mut listening } else { &mut tests };
                    list.extend(below.into_iter().map(|mut test| {
                        test.steps.push(step.clone());
                        test
                    }));
                }
            }
        }
        tests.splice(0..0, listening.into_iter().chain(adaptive.into_iter().map(branching)));
        if tests.is_empty() {
            tests.push(Test::default());
        }
        tests[0].purposes.splice(0..0, self.purposes);
        tests
    }
}

/// One test with a branch for each output. A lone branch keeps its steps in line.
fn branching(mut together: Vec<(Branch, Test)>) -> Test {
    if let [(branch, test)] = &mut together[..] {
        test.steps.push(Step::Expect(vec![branch.clone()]));
        return std::mem::take(test);
    }
    let purposes = together.iter_mut().flat_map(|(_, test)| std::mem::take(&mut test.purposes)).collect();
    let branches = together
        .into_iter()
        .map(|(branch, test)| Branch { then: test.steps.into_iter().rev().collect(), ..branch });
    Test { purposes, steps: vec![Step::Expect(branches.collect())] }
}
